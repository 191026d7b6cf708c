/** @import { Child, Context, Extra, Route, Tool, ToolDetail } from "./shapes.js" */
import { live, path, sleep } from "./client.js";
import { feed, fill, h } from "./dom.js";
import { members, pretty } from "./json.js";
import { qualified } from "./list.js";
import { badges } from "./tools.js";
import { alerts, code, disclosure, notice, segments } from "./widgets.js";

/** A tool that is only passed on the way to another is not worth asking its server about. */
const DWELL_MS = 300;
const RAW_PARTS = { input_schema: "Input schema", output_schema: "Output schema", annotations: "Annotations" };

/** @param {Record<string, Child>} entries blank ones are left out */
export const facts = (entries) =>
  h(
    "dl.facts",
    Object.entries(entries).map(([term, value]) => value && h("div", h("dt", term), h("dd", value))),
  );

/**
 * Shows what the list knows, then the whole definition, then what the server says now.
 * @param {Context} context
 * @param {Route} route
 * @param {Tool | undefined} known
 * @param {Extra[]} extras
 */
export function toolPage(context, route, known, extras) {
  const { client, profile } = context;
  const [title, about, reference, actions, side] = [
    h("header"),
    h("div.stack"),
    h("div"),
    h("div.bar.actions"),
    h("div"),
  ];
  const problem = alerts();
  const showReference = feed(reference, definition);
  const updates = extras.map((extra) => extra(context, { actions, side, reload: () => reload() }, route));
  let refreshError = "";

  /** @param {Tool & Partial<ToolDetail>} tool */
  function heading(tool) {
    fill(title, h("div.bar", h("h2.name", qualified(tool)), badges(tool)), tool.title && h("p.muted", tool.title));
    fill(
      about,
      h("p.lead", tool.desc),
      tool.unavailable_reason && notice("warn", tool.unavailable_reason),
      tool.stale && notice("plain", "This definition is remembered; its server has not confirmed it. ", refreshError),
      tool.warning && notice("warn", tool.warning),
      facts({
        Kind: tool.kind,
        Tokens: tool.tokens.toLocaleString("en"),
        "Block types": tool.block_types?.length ? h("code", tool.block_types.join(", ")) : "",
        Alias: tool.alias && tool.alias !== tool.name && h("code", tool.alias),
      }),
    );
  }

  /** @type {(signal: AbortSignal, refresh?: string) => Promise<ToolDetail>} */
  async function load(signal, refresh) {
    const text = await client.text(path("tools", route.id), { refresh, profile }, signal);
    /** @type {ToolDetail} */
    const tool = JSON.parse(text);
    const raw = members(text);
    if (refresh) refreshError = tool.refresh_error ?? "";
    heading(tool);
    const { parameters, instructions, instructions_html } = tool;
    const parts = Object.entries(RAW_PARTS).map(([key, label]) => [label, raw.get(key) ?? "null"]);
    showReference([{ parameters, instructions, instructions_html, parts }]);
    for (const update of updates) update(tool);
    return tool;
  }

  const reload = live(context, ["tools"], load, problem.report);
  sleep(DWELL_MS)
    .then(() => (known?.is_mcp === false ? null : load(context.signal, "true")))
    // The plain load reports whatever is wrong with the tool or the connection.
    .catch(() => {});

  if (known) heading(known);
  else fill(title, h("h2.name", route.id));
  return h("article.stack", title, problem.element, about, actions, h("div.columns", reference, side));
}

/** @param {Pick<ToolDetail, "parameters" | "instructions" | "instructions_html"> & { parts: string[][] }} tool */
function definition({ parameters, instructions, instructions_html, parts }) {
  const rows = parameters.map(({ name, type, required, description }) =>
    h(
      "li",
      h("div.bar", h("span.name", name), h("code.muted", type), required && h("small.required", "required")),
      description && h("p.muted", description),
    ),
  );
  const text = h("div", prose(instructions_html));
  const modes = segments(["Formatted", "Exact"], (exact) =>
    fill(text, exact ? code(instructions) : prose(instructions_html)),
  );
  return h(
    "div.stack.loose",
    h("section", h("h3", "Parameters"), rows.length ? h("ul.parameters", rows) : h("p.muted", "It takes none.")),
    instructions && h("section", h("div.bar", h("h3.grow", "Instructions"), modes), text),
    h(
      "div",
      parts.map(([label, json]) => json !== "null" && disclosure(label, () => code(pretty(json)))),
    ),
  );
}

/** @param {string} html the API's rendering of Markdown, which has no raw HTML and no images */
function prose(html) {
  const element = h("div.prose");
  element.innerHTML = html;
  for (const block of element.querySelectorAll("pre")) block.tabIndex = 0;
  for (const link of element.querySelectorAll("a")) {
    if (/^https?:\/\//i.test(link.getAttribute("href") ?? ""))
      Object.assign(link, { target: "_blank", rel: "noreferrer" });
    else link.removeAttribute("href");
  }
  return element;
}
