import { expect, test } from "@playwright/test";
import { compact, elements, members, pretty } from "../src/json.js";
import { expand, variables } from "../src/uri-template.js";

test("JSON as text agrees with the built-in JSON, wherever that loses nothing", () => {
  const leaves = [null, false, -1.5e-7, "", '\\"', "a\\", '{"x":[1, 2]}', "é\n😀", [], {}];
  for (const first of leaves) {
    for (const second of leaves) {
      const value = { [`k${first}`]: [first, { second }], 'last":': second };
      const spaced = JSON.stringify(value, null, "\t");
      expect(compact(spaced)).toBe(JSON.stringify(value));
      expect(pretty(spaced)).toBe(JSON.stringify(value, null, 2));
      expect([...members(spaced)].map(([key, json]) => [key, JSON.parse(json)])).toEqual(Object.entries(value));
    }
  }
  expect(elements(" [ 1.0 , 1e400,[ ] ] ")).toEqual(["1.0", "1e400", "[ ]"]);
  expect(members('["a", 1]').size).toBe(0);
});

test("URI templates", () => {
  const values = { id: "a/b c", n: "12345" };
  for (const [template, uri] of [
    ["x://{id}", "x://a%2Fb%20c"],
    ["x://{+id}{#n}", "x://a/b%20c#12345"],
    ["x://y{/n:2,absent,n*}{.n}", "x://y/12/12345.12345"],
    ["x://y{?absent,n,id}{&constructor}", "x://y?n=12345&id=a%2Fb%20c"],
  ]) {
    expect(expand(template, values)).toBe(uri);
  }
  expect(variables("x://{id}/{id}{?page}")).toEqual([
    { name: "id", required: true },
    { name: "page", required: false },
  ]);
});
