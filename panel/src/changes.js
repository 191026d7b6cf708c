/** @import { Client } from "./client.js" */
/** @import { Change, Context, Route, Tool, View } from "./shapes.js" */
import { feed, fill, h } from "./dom.js";
import { approval } from "./manage.js";
import { link, page, when } from "./page.js";
import { alerts, badge, count, disclosure, empty, notice } from "./widgets.js";

const SHOWN = 100;
/** @type {Record<string, string>} */
const TONES = { added: "good", changed: "info", "+": "good", "-": "bad", "@": "muted" };

/** @type {(context: Context, route: Route) => View} */
export function changes(context, { params: { tool } }) {
  const { client } = context;
  const [top, list, foot] = [h("div"), h("div.stack"), h("div")];
  const show = feed(list, (/** @type {Change & { held: boolean }} */ change) => changeCard(client, change));

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {[{ changes: Change[] }, { tools: Tool[] }]} */
    const [{ changes }, { tools }] = await Promise.all([
      client.get("changes", { tool_name: tool, max_results: SHOWN }, signal),
      client.get("tools", { name: tool, is_available: "false", fields: "name,digest,held" }, signal),
    ]);
    const waiting = new Map(tools.filter(({ held }) => held).map(({ name, digest }) => [name, digest]));
    const held = link(count(waiting.size, "tool"), "tools", "", { state: "held" });
    fill(
      top,
      waiting.size > 0 && notice("warn", "Held until approved: ", held, ". ", client.refusal("change", "Approving")),
    );
    // Of the changes that led to a held definition, the newest takes the approval.
    show(
      changes.map((change) => ({
        ...change,
        held: waiting.get(change.tool) === change.digest && waiting.delete(change.tool),
      })),
    );
    fill(
      foot,
      !changes.length && empty("No changes yet", "When a server adds, removes or alters a tool, it shows here."),
      changes.length === SHOWN && h("small", `These are the latest ${SHOWN}. A tool's page leads to its own.`),
    );
  }

  const title = tool ? [link("Changes", "changes"), " / ", tool] : "Changes";
  return page(context, { title, events: ["tools", "server"], load }, top, list, foot);
}

/** @type {(client: Client, change: Change & { held: boolean }) => HTMLElement} */
function changeCard(client, { tool, type, at, breaking, summary, diff, broken_calls, digest, held }) {
  const problem = alerts();
  const lines = () =>
    diff
      .trimEnd()
      .split("\n")
      .map((line) => h("span", { class: TONES[line[0]] }, line));
  return h(
    "article.card.stack",
    h(
      "div.bar",
      h("h3.name", type === "removed" ? tool : link(tool, "tools", tool)),
      badge(type, TONES[type]),
      breaking && badge("breaking", "bad"),
      held && badge("held", "warn"),
      h("span.grow"),
      h("small", when(at)),
      held && approval(client, tool, digest, problem.report),
    ),
    problem.element,
    h("p", summary),
    broken_calls > 0 && notice("bad", `${count(broken_calls, "recent call")} would now be refused.`),
    diff && disclosure("Diff", () => h("pre.diff", { tabindex: 0 }, lines()), held || type === "changed"),
  );
}
