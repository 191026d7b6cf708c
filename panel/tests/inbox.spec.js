import { EventEmitter, once } from "node:events";
import AxeBuilder from "@axe-core/playwright";
import { button, details, expect, result, test } from "./harness.js";

const tab = (page) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: "Inbox" });

/** The body is text, so that it can have what JSON.stringify would not write. */
async function call(rack, token, args, signal) {
  const headers = { Authorization: `Bearer ${token}` };
  const body = `{"arguments":${args}}`;
  const response = await fetch(`${rack.url}/api/v2/tools/fx.echo/call`, { method: "POST", headers, body, signal });
  return response.status;
}

let ada;
test.beforeEach(async ({ rack }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() }, profiles: { careful: { confirm: ["fx.echo"] } } });
  ada = rack.token("call", "--name", "ada", "--profile", "careful");
});

test("an admin sees exactly what would run, and approves or declines it", async ({ page, rack, visit }) => {
  await visit("tools");
  const first = call(rack, ada, '{"text":"\\u0072m\u202e\u{e0041}<b>","n":9007199254740993}');
  await expect(tab(page)).toHaveText("Inbox1");
  const second = call(rack, ada, JSON.stringify({ text: `${"x ".repeat(30_000)}the end` }));
  await expect(tab(page)).toHaveText("Inbox2");
  await page.goto(`${rack.url}/#/activity`);
  await expect(page.getByText("It cannot be replayed while it waits.")).toHaveCount(2);
  await tab(page).click();

  const cards = page.getByRole("article");
  await expect(cards.first()).toContainText("Called by ada");
  await expect(cards.first().locator("pre")).toHaveText(
    '{ "text": "rm\\u202e\\udb40\\udc41<b>", "n": 9007199254740993 }',
  );
  expect((await new AxeBuilder({ page }).include("main").analyze()).violations).toEqual([]);
  await expect(button(cards.last(), "Approve")).toBeDisabled();
  await cards.last().getByRole("button", { name: "Show all" }).click();
  await expect(cards.last()).toContainText("the end");
  await button(cards.last(), "Approve").click();
  expect(await second).toBe(200);
  await expect(cards).toHaveCount(1);
  await button(page, "Decline").click();
  expect(await first).toBe(403);
  await expect(tab(page)).toHaveText("Inbox");
  await expect(page.getByText("Nothing waits for you")).toBeVisible();

  await visit("audit?refused=true");
  await page.getByRole("link", { name: "call 1" }).click();
  await expect(page.getByRole("main")).toContainText("An admin declined");
  await visit("activity?status=denied");
  await expect(page.getByRole("main")).toContainText("An admin declined");
});

test("a call that takes the place of a withdrawn one cannot be approved at once", async ({ page, rack, visit }) => {
  await visit("inbox");
  const withdraw = new AbortController();
  const harmless = call(rack, ada, '{"text":"ls"}', withdraw.signal).catch(() => "withdrawn");
  await expect(button(page, "Approve")).toBeEnabled();
  // The pause lasts until the test ends it.
  await page.evaluate(() => {
    const start = setTimeout;
    window.paused = [];
    window.setTimeout = (run, ms) => (ms === 1000 ? window.paused.push(run) : start(run, ms));
  });
  withdraw.abort();
  expect(await harmless).toBe("withdrawn");
  await expect(page.getByText("Nothing waits for you")).toBeVisible();
  const harmful = call(rack, ada, '{"text":"rm"}');
  await expect(page.getByRole("article")).toContainText('"rm"');
  await expect(button(page, "Approve")).toBeDisabled();
  await page.evaluate(() => {
    for (const run of window.paused) run();
  });
  await button(page, "Approve").click();
  expect(await harmful).toBe(200);
});

test("the inbox follows events without loading again, also those that overtake a load", async ({
  page,
  rack,
  visit,
}) => {
  await visit("tools");
  const withdraw = new AbortController();
  const first = call(rack, ada, '{"text":"first"}', withdraw.signal).catch(() => "withdrawn");
  await expect(tab(page)).toHaveText("Inbox1");
  const steps = new EventEmitter();
  let loads = 0;
  await page.route("**/api/v2/questions", async (route) => {
    loads++;
    const response = await route.fetch();
    steps.emit("fetched");
    await once(steps, "released");
    await route.fulfill({ response });
  });
  await Promise.all([once(steps, "fetched"), tab(page).click()]);
  withdraw.abort();
  await first;
  await expect(tab(page)).toHaveText("Inbox");
  const second = call(rack, ada, '{"text":"second"}');
  await expect(tab(page)).toHaveText("Inbox1");
  steps.emit("released");
  const shown = page.getByRole("article").locator("pre");
  await expect(shown).toHaveText([/second/]);

  const third = call(rack, ada, '{"text":"third","n":9007199254740993}');
  await expect(shown).toHaveText([/second/, /9007199254740993/]);
  for (const [left, answered] of [
    [1, second],
    [0, third],
  ]) {
    await button(page, "Decline").first().click();
    expect(await answered).toBe(403);
    await expect(shown).toHaveCount(left);
  }
  expect(loads).toBe(1);
});

test("a caller's own panel waits, and shows the refusal", async ({ page, rack, visit }) => {
  await visit("tools/fx.echo", ada);
  await expect(details(page)).toContainText("needs confirmation");
  await button(page, "Run").click();
  await expect(result(page)).toContainText("Waiting for an admin");
  await expect(tab(page)).toHaveCount(0);
  const open = async () => (await rack.api("GET", "questions")).questions;
  await expect.poll(open).toHaveLength(1);
  await rack.api("POST", `questions/${(await open())[0].id}/answer`, { action: "decline" });
  await expect(result(page)).toContainText(/denied.*It did not run/);
});
