import { once } from "node:events";
import { createServer } from "node:http";
import { test as base, expect } from "@playwright/test";
import { Rack } from "./rack.js";

export { expect };

export const test = base.extend({
  /** Every test also fails on an uncaught error, or on a breach of the page's CSP. */
  page: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    await use(page);
    expect(faults).toEqual([]);
  },

  rack: async ({ page }, use) => {
    const rack = new Rack();
    await use(rack);
    await page.close();
    await rack.close();
  },

  /** Signs in by the link on a fresh page, so that a test cannot act on the view before, and goes to a route. */
  visit: async ({ page, rack }, use) => {
    await use(async (route, token = rack.admin) => {
      await page.goto("about:blank");
      await page.goto(`${rack.url}/#token=${token}`);
      await expect(page.getByRole("navigation", { name: "Views" })).toBeVisible();
      await page.goto(`${rack.url}/#/${route}`);
    });
  },

  /** Serves a handler on loopback, and returns its origin. */
  site: async ({ page: _ }, use) => {
    const servers = [];
    await use(async (handler) => {
      const server = createServer(handler).listen(0, "127.0.0.1");
      servers.push(server);
      await once(server, "listening");
      return `http://127.0.0.1:${server.address().port}`;
    });
    for (const server of servers) server.close().closeAllConnections();
  },
});

/** A read-only tool for the fixture to list. */
export const tool = (name, properties = {}, required = [], rest = {}) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: "object", properties, required },
  annotations: { readOnlyHint: true },
  ...rest,
});

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const input = (scope, name) => scope.getByLabel(name, { exact: true });
/** A form's field, with its buttons and its error. */
export const field = (scope, name) => input(scope, name).locator("..");
export const rows = (page) => page.getByRole("listbox").getByRole("option");
export const row = (page, name) => rows(page).filter({ has: page.getByText(name, { exact: true }) });
export const details = (page) => page.getByRole("region", { name: "Details" });
export const result = (page) => page.getByRole("region", { name: "Result" });

/** Runs the form, and returns the arguments as the server got them. */
export async function run(page, rack) {
  const before = rack.journal().length;
  await button(page, "Run").click();
  await expect.poll(() => rack.journal().length).toBe(before + 1);
  await expect(button(page, "Run")).toBeEnabled();
  return /"arguments":(.*)\}$/.exec(rack.journal().at(-1))[1];
}
