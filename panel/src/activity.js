/** @import { Call, Context, Route, View } from "./shapes.js" */
import { path } from "./client.js";
import { feed, fill, h } from "./dom.js";
import { elements, members, pretty } from "./json.js";
import { href, link, page, period, since, when } from "./page.js";
import { duration, outcomeView, statusBadge, statusOptions, summary } from "./result.js";
import { code, count, disclosure, empty, select } from "./widgets.js";

const PAGE = 25;

/** @type {(context: Context, route: Route) => View} */
export function activity(context, route) {
  const { client, go } = context;
  const { id, params } = route;
  const skipped = Math.max(0, Math.floor(Number(params.skip)) || 0);
  const [list, foot] = [h("div.entries"), h("div")];
  const show = feed(list, (/** @type {string} */ json) => callEntry(json, id !== ""));

  if (id) {
    /** @param {AbortSignal} signal */
    const load = async (signal) => show([await client.text(path("calls", id), {}, signal)]);
    return page(context, { title: [link("Activity", "activity"), ` / call ${id}`], events: ["call"], load }, list);
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const filters = { tool_name: params.tool, status: params.status, since: since(params.period) };
    const answer = members(
      await client.text("calls", { ...filters, max_results: PAGE, offset: -skipped - PAGE }, signal),
    );
    const total = Number(answer.get("total"));
    // The oldest page overlaps the one after it.
    const calls = elements(answer.get("calls") ?? "[]").slice(0, Math.max(0, total - skipped));
    show(calls.reverse());
    /** @type {(label: string, skip: number) => HTMLElement} */
    const turn = (label, skip) => link(label, "activity", "", { ...params, skip });
    const pager = h(
      "div.bar.wide",
      h("small.grow", `${skipped + 1}–${skipped + calls.length} of ${count(total, "call")}`),
      skipped > 0 && turn("Newer", Math.max(0, skipped - PAGE)),
      skipped + PAGE < total && turn("Older", skipped + PAGE),
    );
    const none = Object.values(filters).some(Boolean) ? "No calls match" : "No calls yet";
    fill(foot, calls.length ? pager : empty(none, "Calls from agents, the command line and this panel show here."));
  }

  /** @type {(name: string) => (value: string) => void} */
  const filter = (name) => (value) => go({ ...route, params: { ...params, skip: "", [name]: value } }, true);
  /** @type {HTMLInputElement} */
  const tool = h("input", {
    type: "search",
    value: params.tool,
    placeholder: "Tool's full name",
    "aria-label": "Tool",
    // The view is replaced, which must not happen while the browser moves the focus.
    onchange: () => setTimeout(filter("tool"), 0, tool.value.trim()),
  });
  const status = select("Status", [["", "Any status"], ...statusOptions], params.status, filter("status"));
  const controls = h("div.bar.filters", tool, status, period(params.period, filter("period")));
  return page(context, { title: "Activity", controls, events: ["call"], load }, list, foot);
}

/** @type {(json: string, open: boolean) => HTMLElement} */
function callEntry(json, open) {
  /** @type {Call} */
  const call = JSON.parse(json);
  const { id, tool, status, error, truncated } = call;
  const raw = members(json);
  const [args, result] = ["arguments", "result"].map((key) => raw.get(key)?.replace(/^null$/, ""));
  const outcome = { status, error, result: result || undefined, cut: truncated?.result };
  const line = [
    statusBadge(status),
    h("span.name", tool),
    h("span.muted.clip", summary(outcome)),
    h("small", call.duration_ms !== null && `${duration(call.duration_ms)} · `, when(call.started_at)),
  ];
  const cut = truncated?.arguments;
  const body = () => [
    h(
      "div.columns",
      h("div.stack", h("h3", "Arguments"), code(cut ?? pretty(args || "{}"))),
      h("div.stack", h("h3", "Result"), outcomeView(outcome)),
    ),
    h(
      "div.bar.wide",
      cut
        ? h("small", "The arguments were too long to keep, so it cannot be replayed.")
        : h("a.button", { href: href("tools", tool, { replay: id }) }, "Edit and replay"),
      link(`Call ${id}`, "activity", `${id}`),
      h("small", `by ${call.caller}`),
    ),
  ];
  return disclosure(line, body, open || !call.collapsed || !["ok", "running"].includes(status));
}
