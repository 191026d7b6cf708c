import { json } from "node:stream/consumers";
import { button, expect, link, rows, test } from "./harness.js";
import { program } from "./rack.js";

const card = (page, name) => page.getByRole("region", { name, exact: true });

test("failing servers come first, with their diagnosis", async ({ page, rack, visit }) => {
  await rack.serve({
    mcpServers: { alpha: rack.fixture(null, "-stderr", "hello log"), zulu: { command: "no-such-program" } },
  });
  const { diagnosis } = await rack.api("GET", "servers/zulu");
  await visit("servers");
  await expect(page.getByRole("heading", { level: 3 })).toHaveText(["zulu", "alpha"]);
  await expect(page.getByText(diagnosis.message)).toBeVisible();
  await expect(page.getByText(diagnosis.hint)).toBeVisible();
  await link(card(page, "alpha"), "prompts 1").click();
  await expect(rows(page)).toHaveText([/alpha\.greet/]);
  await page.goBack();

  await link(page, "alpha").click();
  const log = page.getByRole("log", { name: "Log" });
  await expect(log).toContainText("hello log");
  const pid = async () => (await rack.call("alpha.env")).result?.structuredContent.pid;
  const before = await pid();
  await expect(log).toContainText("tools/call");
  for (const name of ["Refresh", "Restart"]) {
    const [answer] = await Promise.all([
      page.waitForResponse(`**/alpha/${name.toLowerCase()}`),
      button(page, name).click(),
    ]);
    expect(answer.status()).toBe(200);
  }
  expect(await pid()).toBeGreaterThan(0);
  expect(await pid()).not.toBe(before);

  rack.write("config.json", "{ broken");
  await expect(page.getByText("The config could not be loaded")).toBeVisible();
});

test("an admin adds servers by URL, command and pasted JSON, then edits and removes one", async ({
  page,
  rack,
  visit,
}) => {
  await rack.serve({});
  const url = await rack.launch("mcp-fixture", "-transport", "http", "-token", "open-sesame");
  await visit("servers");
  await expect(page.getByText("No servers yet")).toBeVisible();
  const dialog = page.getByRole("dialog");
  async function add(way, values) {
    await button(page, "Add server").click();
    await button(dialog, way).click();
    for (const [name, value] of Object.entries(values)) await dialog.getByRole("textbox", { name }).fill(value);
    await button(dialog, "Add").click();
  }

  await add("URL", { Name: "remote", URL: url, Headers: "Authorization: Bearer open-sesame" });
  await expect(card(page, "remote")).toContainText("connected");
  await add("Command", {
    Name: "local",
    Command: `"${program("mcp-fixture")}" -stderr 'two words'`,
    Environment: "A=b=c",
  });
  await expect(card(page, "local")).toContainText("connected");
  const { args, env } = (await rack.call("local.env")).result.structuredContent;
  expect([args, env.A]).toEqual([["-stderr", "two words"], "b=c"]);

  await add("Paste JSON", { README: "{ not a config" });
  await expect(dialog.getByRole("alert")).toBeVisible();
  await dialog.getByRole("textbox").fill(JSON.stringify({ mcpServers: { pasted: rack.fixture() } }));
  await button(dialog, "Add").click();
  await expect(card(page, "pasted")).toContainText("connected");

  await button(card(page, "remote"), "Edit").click();
  const masked = await dialog.getByRole("textbox", { name: "Headers" }).inputValue();
  expect(masked).not.toContain("open-sesame");
  await dialog.getByRole("checkbox", { name: "Pinned" }).check();
  await button(dialog, "Save").click();
  await expect(card(page, "remote")).toContainText("connectedpinned");
  await button(card(page, "remote"), "Remove").click();
  await button(dialog, "Remove").click();
  await expect(card(page, "remote")).toBeHidden();
});

test("a server that needs it is signed in to, and out of", async ({ page, rack, visit, context }) => {
  await rack.serve({ mcpServers: { hosted: { url: `${await rack.launch("oauth-fixture")}/mcp` } } });
  await visit("servers");
  await expect(card(page, "hosted")).toContainText("needs auth");
  const [denied] = await Promise.all([context.waitForEvent("page"), button(page, "Sign in").click()]);
  await button(denied, "Deny").click();
  await expect(denied.getByRole("heading")).toHaveText("Not signed in");
  await expect(card(page, "hosted")).toContainText("To try again, choose Sign in");
  await expect(card(page, "hosted").locator("a[target]")).toHaveCount(0);

  const [provider] = await Promise.all([context.waitForEvent("page"), button(page, "Sign in").click()]);
  expect(await provider.evaluate(() => window.opener)).toBeNull();
  await button(provider, "Allow").click();
  await expect(card(page, "hosted")).toContainText("connected");
  await expect(link(page, "tools 2")).toBeVisible();
  await button(page, "Sign out").click();
  await expect(card(page, "hosted")).toContainText("needs auth");
  await expect(card(page, "hosted")).not.toContainText("Finish signing in");
});

test("a card offers only what applies, and says what is wrong with a connected server", async ({
  page,
  rack,
  visit,
}) => {
  const open = { url: await rack.launch("mcp-fixture", "-transport", "http") };
  await rack.serve({ mcpServers: { open, shaky: rack.fixture() } });
  await visit("servers");
  await expect(card(page, "open")).toContainText("connected");
  await expect(card(page, "open").getByRole("button")).toHaveText(["Refresh", "Restart", "Edit"]);
  await expect(button(card(page, "open"), "Edit")).toBeDisabled();
  await expect(card(page, "open")).toContainText(/To edit or remove this server, change .*config\.json/);

  for (const restarts of [1, 2]) {
    await rack.call("shaky.exit", { code: 1 });
    await expect.poll(async () => (await rack.api("GET", "servers/shaky")).restarts).toBe(restarts);
  }
  await expect(card(page, "shaky")).toContainText("connectedkeeps crashing");
  await expect(page.getByTitle("Problems")).toHaveText("1");
});

test("a sign-in whose tab is blocked has a link, until that is followed", async ({ page, rack, visit, context }) => {
  await rack.serve({ mcpServers: { hosted: { url: `${await rack.launch("oauth-fixture")}/mcp` } } });
  await page.addInitScript(() => Object.assign(window, { open: () => null }));
  await visit("servers");
  await button(page, "Sign in").click();
  const [provider] = await Promise.all([context.waitForEvent("page"), link(page, "Open the sign-in page").click()]);
  await expect(button(provider, "Deny")).toBeVisible();
  await expect(link(page, "Open the sign-in page")).toBeHidden();
});

test("a button's error goes when the server's state changes", async ({ page, rack, visit, site }) => {
  await rack.serve({});
  const url = await site((_, response) => response.writeHead(401).end());
  await rack.api("PUT", "servers/hosted", { url });
  await visit("servers");
  await button(page, "Sign in").click();
  await expect(card(page, "hosted").getByRole("alert")).toContainText("could not start");
  await rack.api("PUT", "servers/hosted", rack.fixture());
  await expect(card(page, "hosted")).toContainText("connected");
  await expect(card(page, "hosted").getByRole("alert")).toBeHidden();
});

test("a server that is off has nothing to refresh or restart", async ({ page, rack, visit }) => {
  await rack.serve({});
  await rack.api("PUT", "servers/off", { command: "x", disabled: true });
  await visit("servers");
  await expect(page.getByRole("region", { name: "off" }).getByRole("button")).toHaveText(["Edit", "Remove"]);
});

test("a connected server that refuses a call offers Sign in", async ({ page, rack, visit, site }) => {
  const origin = await site(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call") return response.writeHead(401, { "WWW-Authenticate": "Bearer" }).end();
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "x", version: "1" },
      },
      "tools/list": { tools: [{ name: "note", inputSchema: { type: "object" } }] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: "No such method." } };
    response.writeHead(200, { "Content-Type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  await rack.serve({ mcpServers: { hosted: { url: `${origin}/mcp` } } });
  await visit("servers");
  const hosted = page.getByRole("region", { name: "hosted" });
  await expect(hosted).toContainText("connected");
  await expect(button(hosted, "Sign in")).toHaveCount(0);
  await rack.call("hosted.note");
  await expect(button(hosted, "Sign in")).toBeEnabled();
  await expect(hosted).toContainText("connected");
});

test("a server's page shows each agent's connection, and closes one", async ({ page, rack, visit }) => {
  await rack.serve({ mcpServers: { own: { ...rack.fixture(), connection: "per-agent" } } });
  await visit("servers/own");
  const connections = card(page, "Connections");
  await expect(connections).toContainText("None is open");
  await rack.api("PUT", "agents/chat", {});
  await rack.api("POST", "tools/own.env/call?agent=chat", {});
  await expect(link(connections, "chat")).toBeVisible();
  await button(connections, "Close").click();
  await expect(connections).toContainText("None is open");
});

test("a caller signs in as itself, and its link does not work in another browser", async ({
  page,
  rack,
  visit,
  browser,
}) => {
  const provider = await rack.launch("oauth-fixture");
  await rack.serve({ mcpServers: { tracker: { url: `${provider}/mcp`, connection: "per-caller" } } });
  const ada = rack.token("call", "--name", "ada");
  const { url } = await rack.api("POST", "servers/tracker/login", undefined, ada);
  const colleague = await browser.newPage();
  await colleague.goto(url);
  await button(colleague, "Allow").click();
  await expect(colleague.getByRole("heading", { name: "Not signed in yet" })).toBeVisible();
  await colleague.close();

  await visit("servers", ada);
  const tracker = card(page, "tracker");
  await expect(tracker).toContainText("needs auth");
  const [tab] = await Promise.all([page.waitForEvent("popup"), button(tracker, "Sign in").click()]);
  await button(tab, "Allow").click();
  await expect(tab.getByRole("heading", { name: "Signed in" })).toBeVisible();
  await tab.close();
  await expect(link(tracker, "tools 2")).toBeVisible();
  expect((await rack.api("GET", "servers/tracker")).state).toBe("needs_auth");

  await button(tracker, "Sign out").click();
  await expect(tracker).toContainText("needs auth");
  const [second] = await Promise.all([page.waitForEvent("popup"), button(tracker, "Sign in").click()]);
  await page.context().clearCookies();
  await button(second, "Allow").click();
  const code = await second.locator("code").textContent();
  await second.close();
  await button(tracker, "Enter the code").click();
  await page.getByLabel("Code").fill(code);
  await button(page.getByRole("dialog"), "Sign in").click();
  await expect(button(tracker, "Sign out")).toBeVisible();
});

test("a caller sets its credentials, and an admin disconnects it", async ({ page, rack, visit }) => {
  const own = { ...rack.fixture(), connection: "per-caller", env: { A: `\${credential:API_KEY}` } };
  await rack.serve({ mcpServers: { own } });
  const ada = rack.token("call", "--name", "ada");
  await visit("servers/own", ada);
  await button(page, "Set credentials").click();
  await page.getByLabel("API_KEY").fill("key-of-ada");
  await button(page, "Save").click();
  await expect(card(page, "own")).toContainText("sleeping");
  expect((await rack.call("own.env", {}, ada)).result.structuredContent.env.A).toBe("key-of-ada");

  await visit("servers/own");
  const account = page.getByRole("group", { name: "ada" });
  await expect(account).toContainText("has set API_KEY");
  await expect(page.getByRole("log")).toContainText("[ada]");
  const message = page.locator("[data-stream=sent] > span", { hasText: "[ada]" }).filter({ hasText: "initialize" });
  // Its owner's name does not break a long line.
  await page.setViewportSize({ width: 600, height: 800 });
  await expect.poll(async () => (await message.first().boundingBox())?.height).toBeLessThan(30);
  await expect(page.locator("body")).not.toContainText("key-of-ada");
  await button(account, "Disconnect").click();
  await button(page.getByRole("dialog"), "Disconnect").click();
  await expect(account).toBeHidden();
  expect((await rack.call("own.env", {}, ada)).reason).toBe("needs_auth");
});
