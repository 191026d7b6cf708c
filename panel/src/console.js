/** @import { Context, Exchange } from "./shapes.js" */
import { fill, h } from "./dom.js";
import { link, when } from "./page.js";
import { button, code, disclosure } from "./widgets.js";

const KEPT_ENTRIES = 100;

/**
 * A drawer that logs what this tab sends, and what comes back.
 * @param {Context} context
 */
export function activityConsole({ client, signal }) {
  const entries = h("div.entries", { role: "log", "aria-label": "Console entries" });
  const drawer = h("div.drawer", { hidden: true }, entries);
  const latest = h("small.clip", "Nothing sent yet");
  const toggle = button(
    "Console",
    () => {
      drawer.hidden = !drawer.hidden;
      toggle.ariaExpanded = `${!drawer.hidden}`;
      drawer.scrollTop = drawer.scrollHeight;
    },
    "quiet",
  );
  toggle.ariaExpanded = "false";

  /** @type {(entry: HTMLElement, text: string) => void} */
  function log(entry, text) {
    entries.append(entry);
    if (entries.children.length > KEPT_ENTRIES) entries.firstChild?.remove();
    drawer.scrollTop = drawer.scrollHeight;
    fill(latest, text);
  }

  client.on("exchange", signal, async (/** @type {Exchange} */ { name, args, outcome }) => {
    // Whatever sent the call has loaded these, and the first list need not wait for them.
    const { pretty } = await import("./json.js");
    const { duration, outcomeView, statusBadge, summary } = await import("./result.js");
    /** @type {(mark: string, text: string, ms?: number | null) => HTMLElement[]} */
    const line = (mark, text, ms) => [
      h("span.name", `${mark} ${name}`),
      h("span.muted.clip", text.slice(0, 400)),
      h("small", ms && `${duration(ms)} · `, when(Date.now())),
    ];
    log(
      disclosure(line("→", args), () => code(pretty(args))),
      `→ ${name}`,
    );
    const ended = await outcome;
    const text = summary(ended);
    const body = () => [outcomeView(ended), ended.id && link(`Call ${ended.id}`, "activity", `${ended.id}`)];
    const [title, ...rest] = line("←", text, ended.ms);
    log(
      disclosure([title, statusBadge(ended.status), rest], body, !ended.collapsed || ended.status !== "ok"),
      `← ${name}: ${text}`,
    );
  });

  const clear = button(
    "Clear",
    () => {
      fill(entries);
      fill(latest);
    },
    "quiet",
  );
  return h("aside.console", { "aria-label": "Console" }, h("div.tally", toggle, latest, clear), drawer);
}
