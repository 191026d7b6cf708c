import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { readCommand, readPairs, writeCommand } from "../src/pasted.js";
import { button, expect, test } from "./harness.js";
import { program } from "./rack.js";

const card = (page, name) => page.getByRole("region", { name, exact: true });
const box = (page, name) => page.getByRole("dialog").getByRole("textbox", { name });
const problem = (page) => page.getByRole("dialog").getByRole("alert");

test("command lines and variables are read as people paste them", () => {
  for (const [line, words] of [
    [String.raw`run My\ Files "a b" 'c d' ""`, ["run", "My Files", "a b", "c d", ""]],
    [String.raw`"C:\Program Files\x.exe" C:\data\ -v`, [String.raw`C:\Program Files\x.exe`, "C:\\data\\", "-v"]],
    ['$ run \\\n  --json "{\\"a\\":1}"', ["run", "--json", '{"a":1}']],
    [`run $HOME/a \${B:-c} pa$word`, ["run", "$HOME/a", `\${B:-c}`, `pa\${$}word`]],
  ]) {
    expect(readCommand(line, []).words).toEqual(words);
  }
  const awkward = ["run", `it's "x"`, "a $B", "", "c\\", "x$Y", "two\nlines"];
  expect(readCommand(writeCommand(awkward), awkward).words).toEqual(awkward);
  expect(readPairs(`export A=1 B="2 3"; # why\n"C": "4",\nD="five\nsix"\nE=a #b`, "=", {})).toEqual({
    A: "1",
    B: "2 3",
    C: "4",
    D: "five\nsix",
    E: "a #b",
  });
  expect(readPairs(`-H "Authorization: Bearer $TOKEN" \\`, ":", {})).toEqual({ Authorization: "Bearer $TOKEN" });
});

test("an error comes into sight when the dialog is taller than the window", async ({ page, rack, visit }) => {
  await rack.serve({});
  await page.setViewportSize({ width: 800, height: 400 });
  await visit("servers");
  await button(page, "Add server").click();
  await box(page, "URL").fill("example");
  await box(page, "Name").fill("local");
  await page.keyboard.press("Enter");
  await expect(problem(page)).toContainText("URL:");
  await expect(problem(page)).toBeInViewport();
});

test("what is pasted into Add reaches the server, and errors name their field", async ({ page, rack, visit }) => {
  await rack.serve({});
  await rack.api("PUT", "servers/taken", { url: "http://127.0.0.1/mcp", disabled: true });
  const path = join(rack.folder, "my tools", "server");
  mkdirSync(join(path, ".."));
  symlinkSync(program("mcp-fixture"), path);
  await visit("servers");
  await button(page, "Add server").click();
  async function add(values) {
    for (const [name, value] of Object.entries(values)) await box(page, name).fill(value);
    await button(page, "Add").click();
  }

  await add({ Name: "local", URL: "example" });
  await expect(problem(page)).toContainText("URL: ");
  await page.getByText("More", { exact: true }).click();
  for (const other of ['{"callTimeout": "soon"}', '{"command": "x"}']) {
    await add({ URL: "http://127.0.0.1:1/mcp", "Other settings": other });
    await expect(problem(page)).toContainText("Other settings: ");
  }
  await box(page, "Other settings").fill("");
  await button(page, "Command").click();
  await add({ Command: `FIRST=1 ${path} -page-size 50`, Environment: "A=b\nnot a pair" });
  await expect(problem(page)).toContainText("Environment: Line 2");
  await expect(box(page, "Environment")).toHaveAttribute("aria-invalid", "true");
  await box(page, "Environment").fill(`export A=b\n# a note\nB="c d"\nC=pa$HOME$$\${\nD='\${HOME}'\nE=\${HOME}`);
  await expect(problem(page)).toBeHidden();
  await add({ Name: "taken" });
  await expect(problem(page)).toContainText("Name: There is already a server");
  await add({ Name: "local" });

  await expect(card(page, "local")).toContainText("connected");
  const { args, env } = (await rack.call("local.env")).result.structuredContent;
  expect(args).toEqual(["-page-size", "50"]);
  expect(env).toMatchObject({ FIRST: "1", A: "b", B: "c d", C: "pa$HOME$$${", D: `\${HOME}`, E: rack.folder });
});

test("Edit keeps secrets and unknown keys, and never undoes someone else's work", async ({ page, rack, visit }) => {
  await rack.serve({});
  const entry = { url: "http://127.0.0.1:1/mcp?key=open-sesame", disabled: true, pined: true, callTimeout: "9s" };
  const stored = async () => (await rack.api("GET", "servers/docs")).definition;
  await rack.api("PUT", "servers/docs", entry);
  await visit("servers");
  await button(page, "Edit").click();
  await expect(box(page, "Other settings")).toHaveValue(/"pined": true/);
  await box(page, "URL").fill("http://localhost:2/mcp?key=***");
  await button(page, "Save").click();
  await expect(problem(page)).toContainText(/URL: .*its host has changed/);

  await box(page, "URL").fill("http://127.0.0.1:2/mcp?key=***");
  await rack.api("PUT", "servers/docs", { ...entry, url: "http://127.0.0.1:3/mcp?key=***", pinned: true });
  await button(page, "Save").click();
  await expect(problem(page)).toContainText("someone else has changed docs (URL, Pinned)");
  await expect(page.getByRole("dialog")).toContainText("their version:http://127.0.0.1:3/");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await stored()).toEqual({ ...entry, url: "http://127.0.0.1:2/mcp?key=***", pinned: true });

  await button(page, "Edit").click();
  await fetch(`${rack.url}/api/v2/servers/docs`, {
    method: "DELETE",
    headers: { Authorization: `Bearer ${rack.admin}` },
  });
  await button(page, "Save").click();
  await expect(problem(page)).toContainText("Someone else has removed docs");
  expect(await stored()).toBeUndefined();
});
