import { request } from "node:http";
import { button, details, expect, input, link, result, row, rows, test } from "./harness.js";

test("the link signs in, and its token goes nowhere but into a header", async ({ page, rack }) => {
  await rack.serve({});
  const urls = [];
  page.on("request", (sent) => urls.push(sent.url()));
  await page.goto(`${rack.url}/#token=${rack.admin}`);
  await expect(row(page, "grep")).toBeVisible();
  await page.reload();
  await expect(row(page, "grep")).toBeVisible();
  expect([page.url(), ...urls].join()).not.toContain(rack.admin);

  await button(page, "Sign out of Toolrack").click();
  await page.reload();
  await expect(input(page, "Token")).toBeVisible();
});

test("a pasted token leads to the page that was asked for", async ({ page, rack, context }) => {
  await rack.serve({});
  await page.goto(`${rack.url}/#/tools/grep`);
  for (const [token, reason] of [
    ["wrong", "refused"],
    ["två ord", "not a token"],
  ]) {
    await input(page, "Token").fill(token);
    await button(page, "Sign in").click();
    await expect(page.getByRole("alert")).toContainText(reason);
  }
  await input(page, "Token").fill(` ${rack.admin} `);
  await page.getByLabel("Stay signed in").check();
  await button(page, "Sign in").click();
  await expect(details(page).getByRole("heading", { name: "grep" })).toBeVisible();

  const other = await context.newPage();
  await other.goto(rack.url);
  await expect(row(other, "grep")).toBeVisible();
});

test("what a token cannot do is explained", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() } }, "--locked");
  await visit("tools/fx.echo", rack.token("read"));
  await expect(button(page, "Run")).toBeDisabled();
  await expect(page.getByText("Running a tool needs a token with the call scope")).toBeVisible();
  await expect(page.getByRole("switch")).toBeDisabled();
  await link(page, "Server").click();
  await expect(button(page, "Restart")).toBeDisabled();
  await expect(page.getByText("Reading the log needs a token with the admin scope")).toBeVisible();
  await link(page, "Activity").click();
  await expect(page.getByText("Activity needs a token with the call scope")).toBeVisible();

  await visit("servers");
  await expect(page.getByText("Toolrack runs with --locked")).toBeVisible();
  await expect(button(page, "Add server")).toBeDisabled();
});

test("a lost connection is announced, and the panel catches up with its form intact", async ({ page, rack, visit }) => {
  await rack.serve({});
  await visit("tools/read");
  await input(page, "path").fill("half done");
  await rack.halt();
  await expect(page.getByText("Connection lost")).toBeVisible();
  rack.write("config.json", { mcpServers: { late: rack.fixture() } });
  await rack.resume();
  await expect(rows(page).filter({ hasText: "late." }).first()).toBeAttached();
  await expect(page.getByText("Connection lost")).toBeHidden();
  await expect(page.getByText("cannot be reached")).toHaveCount(0);
  await expect(input(page, "path")).toHaveValue("half done");
});

test("it works behind a proxy's path prefix", async ({ page, rack, site }) => {
  await rack.serve({ mcpServers: { fx: rack.fixture() } });
  const strays = [];
  const proxy = await site((incoming, outgoing) => {
    const [, path] = incoming.url.split("/ops/rack");
    if (!path) return strays.push(incoming.url) && outgoing.writeHead(404).end();
    const forward = request(rack.url + path, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => forward.destroy());
  });
  await page.goto(`${proxy}/ops/rack/#token=${rack.admin}`);
  await page.getByRole("searchbox").fill("fx.echo");
  await row(page, "fx.echo").click();
  await input(page, "text").fill("through");
  await button(page, "Run").click();
  await expect(result(page)).toContainText("through");
  await link(page, "Server").click();
  await expect(page.getByRole("log", { name: "Log" })).toContainText("tools/call");
  await page.goBack();
  await page.reload();
  await expect(row(page, "fx.echo")).toHaveAttribute("aria-selected", "true");
  await expect(page.getByRole("searchbox")).toHaveValue("fx.echo");
  expect(strays).toEqual([]);
});
