import { button, details, expect, input, result, row, rows, test, tool } from "./harness.js";

/** Opens a page of another origin that has the element in a 320 px sidebar, and a CSP of its own. */
async function embed({ page, rack, site }, attributes) {
  const host = await site((_, response) => {
    const policy = `default-src 'none'; script-src ${rack.url}; style-src ${rack.url}; connect-src ${rack.url}`;
    response.writeHead(200, { "Content-Type": "text/html", "Content-Security-Policy": policy });
    response.end(`<!doctype html><script type="module" src="${rack.url}/function-browser.js"></script>
      <function-browser ${attributes()}></function-browser>`);
  });
  await rack.serve(
    { mcpServers: { fx: rack.fixture([tool("note", { text: { type: "string" } })]) } },
    "--cors-origin",
    host,
  );
  await page.setViewportSize({ width: 320, height: 640 });
  await page.goto(host);
}

test("by itself the element is two read-only panes, and loads only their code", async ({ page, rack, site }) => {
  const loaded = [];
  page.on("request", (sent) => loaded.push(new URL(sent.url()).pathname));
  await embed({ page, rack, site }, () => `base-url="${rack.url}" token="${rack.admin}"`);
  await page.getByRole("searchbox").fill("fx.");
  await row(page, "fx.note").click();
  await expect(details(page)).toContainText("Parameters");
  await expect(page.getByRole("listbox")).toBeHidden();
  await expect(page.locator("form, [role=switch]")).toHaveCount(0);
  expect(loaded.filter((path) => /try|runner|form|app|shell|manage/.test(path))).toEqual([]);
  expect(new URL(page.url()).hash).toBe("");

  await page.keyboard.press("/");
  await expect(page.getByRole("searchbox")).toBeFocused();
  rack.list([tool("note"), tool("later")]);
  await expect(row(page, "fx.later")).toBeVisible();

  const stream = page.waitForEvent("requestfailed", (sent) => sent.url().endsWith("/events"));
  await page.locator("function-browser").evaluate((element) => element.remove());
  await stream;
});

test("try-it adds the form, and the token can be replaced", async ({ page, rack, site }) => {
  await embed({ page, rack, site }, () => 'token="wrong" try-it');
  await expect(page.getByText("The tools cannot be shown")).toBeVisible();
  await page
    .locator("function-browser")
    .evaluate((element, token) => element.setAttribute("token", token), rack.token("call"));
  await page.getByRole("searchbox").fill("fx.note");
  await expect(rows(page).first()).toContainText("fx.note");
  await page.keyboard.press("Enter");
  await input(page, "text").fill("from afar");
  await button(page, "Run").click();
  await expect(result(page)).toContainText("from afar");
});
