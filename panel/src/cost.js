/** @import { Context, Profile, Tool, View } from "./shapes.js" */
import { bars, chart, tiles } from "./charts.js";
import { fill, h } from "./dom.js";
import { link, page } from "./page.js";
import { amount, count } from "./widgets.js";

const TOP = 15;

/** @param {Tool[]} tools */
const total = (tools) => tools.reduce((sum, { tokens }) => sum + tokens, 0);

/** @param {Parameters<typeof bars>[0]} rows */
const ranked = (rows) => bars(rows.sort((a, b) => b.value - a.value));

/**
 * What the callable tools cost in a model's context.
 * @type {(context: Context) => View}
 */
export function cost(context) {
  const { client, profile } = context;
  const body = h("div.stack");

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {[{ tools: Tool[] }, { profiles: Profile[] }]} */
    const [all, { profiles }] = await Promise.all([
      client.get("tools", { fields: "name,server,tokens,callable", profile }, signal),
      client.get("profiles", {}, signal),
    ]);
    const tools = all.tools.filter(({ callable }) => callable).sort((a, b) => b.tokens - a.tokens);
    const byServer = [...Map.groupBy(tools, ({ server }) => server || "built-in")].map(([server, own]) => ({
      label: link(server, "tools", "", { server }),
      value: total(own),
      text: `${count(own.length, "tool")} · ${amount(total(own))}`,
    }));
    const byProfile = profiles.map(({ name, tools, tokens }) => ({
      label: client.me.scope === "admin" ? link(name, "tools", "", { profile: name }) : name,
      value: tokens,
      text: `${count(tools, "tool")} · ${amount(tokens)}`,
    }));
    const byTool = tools
      .slice(0, TOP)
      .map(({ name, tokens }) => ({ label: link(name, "tools", name), value: tokens, text: amount(tokens) }));
    const advice = h("p.muted", "None yet. A profile in the config gives a token only the tools that it needs.");
    fill(
      body,
      tiles({
        Tokens: amount(total(tools)),
        "Callable tools": amount(tools.length),
        "Mean per tool": amount(Math.round(total(tools) / tools.length) || 0),
      }),
      h(
        "div.grid",
        h(
          "div.stack",
          chart("By server", "tokens", ranked(byServer)),
          chart("By profile", "tokens", profiles.length ? ranked(byProfile) : advice),
        ),
        chart("Largest tools", "tokens", bars(byTool)),
      ),
    );
  }

  const controls = h("small", "An estimate of what the callable tools take from a model's context");
  return page(context, { title: "Cost", controls, events: ["tools", "server"], load }, body);
}
