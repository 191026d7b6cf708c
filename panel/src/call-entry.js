/** @import { Call, Child, Outcome } from "./shapes.js" */
import { h } from "./dom.js";
import { members, pretty } from "./json.js";
import { when } from "./page.js";
import { keep } from "./patch.js";
import { duration, outcomeView, statusBadge, summary } from "./result.js";
import { code, disclosure } from "./widgets.js";

/** @typedef {Call & { args: string, outcome: Outcome, gist: string, open: boolean }} Entry */

/** @type {Record<string, string>} */
const NOT_ENDED = { running: "It is still running.", pending: "It waits for an admin's confirmation." };

/**
 * Reads a stored call. Its arguments and result stay JSON text, so that numbers keep their digits.
 * @param {string} json
 * @returns {Entry}
 */
export function readEntry(json) {
  /** @type {Call} */
  const call = JSON.parse(json);
  const { status, error, truncated, collapsed } = call;
  const raw = members(json);
  const [args, result] = ["arguments", "result"].map((key) => raw.get(key)?.replace(/^null$/, ""));
  const outcome = { status, error, result: result || undefined, cut: truncated?.result };
  const open = !collapsed || !["ok", "running"].includes(status);
  return { ...call, args: args || "{}", outcome, gist: summary(outcome), open };
}

/**
 * A call as a row that opens.
 * @param {Entry} entry
 * @param {Child} who ends the row
 * @param {() => Child} footer goes under the arguments and the result
 */
export function callEntry(entry, who, footer) {
  const { id, tool, reported, status, duration_ms, started_at, truncated, args, outcome, gist, open } = entry;
  const line = [
    statusBadge(status),
    h("span.name", tool),
    reported && h("span.badge.info", { title: "The agent's host ran it, and reported it" }, "reported"),
    h("span.muted.clip", gist),
    h("small.timing", duration_ms !== null && `${duration(duration_ms)} · `, when(started_at)),
    who,
  ];
  const result = () => (status in NOT_ENDED ? h("p.muted", NOT_ENDED[status]) : outcomeView(outcome));
  const dropped = () => entry.payload_dropped && h("p.muted", "Dropped to keep the history within its size limit.");
  const given = () => dropped() || code(truncated?.arguments ?? pretty(args));
  const body = () => [
    h(
      "div.columns",
      keep("arguments", () => h("div.stack", h("h3", "Arguments"), given())),
      keep(status, () => h("div.stack", h("h3", "Result"), result() || dropped())),
    ),
    h("div.bar.wide", footer()),
    entry.traceparent && h("small.wide", `Trace ${entry.traceparent}, request ${entry.request_id || "none"}`),
  ];
  return disclosure(line, body, open, id);
}
