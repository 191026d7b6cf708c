/** @import { Child, Context, Route, Stats, Tally, View } from "./shapes.js" */
import { bars, chart, tiles, timeline } from "./charts.js";
import { fill, h } from "./dom.js";
import { link, page, period, since } from "./page.js";
import { duration } from "./result.js";
import { amount, count, empty } from "./widgets.js";

const TOP = 10;

/** @type {(label: Child, tally: Tally) => Parameters<typeof bars>[0][0]} */
const tallyRow = (label, { calls, failures }) => ({
  label,
  value: calls,
  part: failures,
  text: `${count(calls, "call")}${failures ? ` · ${amount(failures)} failed` : ""}`,
});

/** @type {(context: Context, route: Route) => View} */
export function usage(context, route) {
  const body = h("div.stack");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {Stats} */
    const stats = await context.client.get("stats", { since: since(route.params.period) }, signal);
    fill(body, stats.total_calls ? charts(stats) : empty("No calls in this period", "Run a tool, and it shows here."));
  }
  const controls = period(route.params.period, (hours) => context.go({ ...route, params: { period: hours } }, true));
  return page(context, { title: "Usage", controls, events: ["call"], load }, body);
}

/** @param {Stats} stats */
function charts(stats) {
  const { tools, callers } = stats;
  /** @param {string} tool */
  const calls = (tool) => link(tool, "activity", "", { tool });
  const outcomes = () => [h("span.key", "calls"), h("span.key.failures", "failures")];
  const used = tools.slice(0, TOP).map((tool) => tallyRow(calls(tool.name), tool));
  const slowest = tools
    .toSorted((a, b) => b.p95_ms - a.p95_ms)
    .slice(0, TOP)
    .map(({ name, p50_ms, p95_ms }) => ({
      label: calls(name),
      value: p95_ms,
      part: p50_ms,
      text: `${duration(p50_ms)} · ${duration(p95_ms)}`,
    }));
  const busiest = callers.toSorted((a, b) => b.calls - a.calls).slice(0, TOP);
  const kinds = Object.entries(stats.by_kind).map(([kind, n]) => tallyRow(kind, { calls: n, failures: 0 }));
  return [
    tiles({
      Calls: amount(stats.total_calls),
      Failures: amount(stats.failed_calls),
      "Success rate": `${Math.floor(stats.success_rate * 1000) / 10}%`,
      "Tools used": amount(tools.length),
    }),
    chart("Over time", outcomes(), timeline(stats)),
    h(
      "div.grid",
      chart("Most used", outcomes(), bars(used)),
      chart("Latency", [h("span.key.median", "median"), h("span.key", "95th percentile")], bars(slowest, "median")),
      chart("Callers", "", bars(busiest.map((caller) => tallyRow(caller.name, caller)))),
      chart("Kinds", "", bars(kinds)),
    ),
  ];
}
