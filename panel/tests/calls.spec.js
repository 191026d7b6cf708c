import { button, expect, input, link, result, row, rows, test } from "./harness.js";
import { everything } from "./rack.js";

const entries = (scope) => scope.locator(".entries > details");

test("a running call shows progress, outlives its view, and can be cancelled", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() }, kinds: { "fx.sleep": "read" } });
  await visit("tools/fx.sleep");
  await input(page, "ms").fill("600000");
  await input(page, "steps").fill("6000");
  await button(page, "Run").click();
  await expect(result(page)).toContainText(/step \d+/);
  await link(page, "Activity").click();
  await expect(entries(page.getByRole("main"))).toContainText("running");
  await page.goBack();
  await expect(button(page, "Run")).toBeDisabled();
  await button(page, "Cancel").click();
  await expect(result(page)).toContainText("cancelled");
  await expect.poll(() => rack.journal().at(-1)).toContain("cancelled");
});

test("a failed call says whether the tool ran", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() }, kinds: { "fx.sleep": "read" } });
  await visit("tools/fx.sleep");
  await button(page, "JSON").click();
  await input(page, "Arguments").fill('{"ms":"long"}');
  await button(page, "Run").click();
  await expect(result(page)).toContainText("It did not run.");

  // The call arrives, and its answer is lost.
  await page.route("**/call", (route) => route.fetch().then(() => route.abort()));
  await input(page, "Arguments").fill('{"ms":1}');
  await button(page, "Run").click();
  await expect(result(page)).toContainText("It may have run.");
  expect(rack.journal()).toHaveLength(1);
});

test("it asks before a destructive tool, or an action with no hints", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() }, kinds: { "fx.fail": "action", "fx.error": "read" } });
  const dialog = page.getByRole("dialog");
  await visit("tools/fx.exit");
  await button(page, "Run").click();
  await expect(dialog).toContainText("destructive");
  await page.keyboard.press("Enter");
  await expect(dialog).toBeHidden();

  await visit("tools/fx.fail");
  await button(page, "Run").click();
  await expect(dialog).toContainText("no hint");
  await button(dialog, "Run it").click();
  await expect(result(page)).toContainText(/tool error.*it failed/);
  expect(rack.journal()).toEqual([expect.stringContaining('"fail"')]);

  await visit("tools/fx.error");
  await button(page, "Run").click();
  await expect(result(page)).toContainText(/^Resultfailed.*it broke/);
});

test("the tools, prompts and resources of server-everything", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { everything } });
  await visit("tools/everything.get-tiny-image");
  await button(page, "Run").click();
  await expect
    .poll(() =>
      result(page)
        .getByRole("img")
        .evaluate((image) => image.naturalWidth),
    )
    .toBeGreaterThan(0);
  await page.getByText("Raw answer").click();
  await expect(result(page)).toContainText('"mimeType": "image/png"');

  await row(page, "everything.get-structured-content").click();
  await input(page, "location").selectOption("Chicago");
  await button(page, "Run").click();
  await expect(result(page)).toContainText('"temperature": ');

  await link(page, "Prompts").click();
  await row(page, "everything.args-prompt").click();
  await input(page, "city").fill("Oslo");
  await button(page, "Get").click();
  await expect(result(page)).toContainText(/user.*Oslo/);

  await link(page, "Resources").click();
  await expect(row(page, "architecture.md")).toBeVisible(); // until then, the search box is that of the prompts
  await page.getByRole("searchbox").fill("dynamic/text");
  await expect(rows(page)).toHaveText([/^Dynamic Text Resource/]);
  await rows(page).click();
  await page.reload();
  await input(page, "resourceId").fill("7");
  await button(page, "Read").click();
  await expect(result(page)).toContainText("Resource 7");
  await page.getByRole("searchbox").fill("architecture.md");
  await expect(rows(page)).toHaveText([/^architecture\.md/]);
  await rows(page).click();
  await button(page, "Read").click();
  await expect(result(page)).toContainText("text/markdown");
});

test("audio, files, and results that are odd or huge", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() }, kinds: { "fx.raw": "read", "fx.big": "read" } });
  const content = [
    { type: "audio", mimeType: "audio/wav", data: "UklGRg==" },
    { type: "resource", resource: { uri: "file:///report.pdf", mimeType: "application/pdf", blob: "JVBERg==" } },
    { type: "hologram", text: 5 },
  ];
  await visit("tools/fx.raw");
  await input(page, "result").fill(JSON.stringify({ content }));
  await button(page, "Run").click();
  await expect(result(page).locator("audio")).toHaveAttribute("src", "data:audio/wav;base64,UklGRg==");
  await expect(link(page, "Download")).toHaveAttribute("download", "report.pdf");
  await expect(result(page)).toContainText('"type": "hologram"');

  await visit("tools/fx.big");
  await input(page, "bytes").fill("10000000");
  await button(page, "Run").click();
  await expect(button(page, "Show all 10,000,000 characters")).toBeAttached();
  await link(page, "Activity").click();
  await entries(page.getByRole("main")).first().locator("summary").click();
  await expect(page.getByText("The result was too long to keep")).toBeVisible();
});

test("the console and the history collapse reads, and open actions and errors", async ({ page, rack, visit }) => {
  await rack.serve({
    mcpServers: { fx: rack.fixture() },
    kinds: { "fx.echo": "read", "fx.env": "action", "fx.fail": "read" },
  });
  await visit("tools");
  for (const name of ["echo", "env", "fail"]) {
    await page.goto(`${rack.url}/#/tools/fx.${name}`);
    await expect(page.getByRole("heading", { name: `fx.${name}` })).toBeVisible();
    await button(page, "Run").click();
    await expect(result(page)).toContainText("Raw answer");
  }
  const opened = (scope) => entries(scope).evaluateAll((all) => all.map(({ open }) => open));
  await button(page, "Console").click();
  const drawer = page.getByRole("complementary");
  await expect(entries(drawer)).toContainText([
    "→ fx.echo",
    "← fx.echook{}",
    "→ fx.env",
    "← fx.env",
    "→ fx.fail",
    "← fx.fail",
  ]);
  expect(await opened(drawer)).toEqual([false, false, false, true, false, true]);
  await link(page, "Activity").click();
  await expect.poll(() => opened(page.getByRole("main"))).toEqual([true, true, false]);
});

test("a call whose payload was dropped says so, and cannot be replayed", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() } }, "--max-history-total-bytes", "20000");
  const echo = () => rack.call("fx.echo", { text: "x".repeat(5000) });
  const { id } = await echo();
  for (let i = 0; i < 3; i++) await echo();
  await expect.poll(async () => (await rack.api("GET", `calls/${id}`)).payload_dropped, { timeout: 90_000 }).toBe(true);
  await visit(`activity/${id}`);
  await expect(page.getByText("Dropped to keep the history")).toHaveCount(2);
  await expect(link(page, "Edit and replay")).toHaveCount(0);
});

test("stored calls are paged, filtered, edited, replayed and charted", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() } });
  const { id } = await rack.call("fx.echo", { text: "oldest", n: 1 });
  for (let i = 0; i < 25; i++) await rack.call("fx.echo", { text: `later ${i}` });
  await visit("activity");
  const calls = entries(page.getByRole("main"));
  await expect(calls).toHaveCount(25);
  await rack.call("fx.fail");
  await expect(calls.first()).toContainText("fx.fail");
  await link(page, "Older").click();
  await expect(calls).toContainText(["later 0", "oldest"]);
  await input(page, "Status").selectOption("tool_error");
  await expect(calls).toHaveText([/fx\.fail/]);
  await input(page, "Tool").fill("fx.echo");
  await input(page, "Tool").press("Enter");
  await expect(page.getByText("No calls match")).toBeVisible();

  await link(page, "Usage").click();
  await expect(page.locator(".tiles dd")).toHaveText(["27", "1", "96.2%", "2"]);
  await expect(page.getByRole("img", { name: "Calls over time" }).locator(".failures")).toBeVisible();
  await expect(page.getByRole("region", { name: "Most used" }).getByRole("listitem")).toHaveText([
    "fx.echo26 calls",
    "fx.fail1 call · 1 failed",
  ]);
  await expect(page.getByRole("region", { name: "Latency" }).getByRole("listitem")).toHaveCount(2);

  await visit(`activity/${id}`);
  await link(page, "Edit and replay").click();
  await expect(input(page, "text")).toHaveValue("oldest");
  await input(page, "text").fill("again");
  await button(page, "Run").click();
  await expect.poll(() => rack.journal().at(-1)).toContain('{"text":"again","n":1}');
});
