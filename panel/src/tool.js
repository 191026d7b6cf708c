/** @import { Child, Context, Explanation, Extra, Route, Tool, ToolDetail } from "./shapes.js" */
import { ApiError, live, path, sleep } from "./client.js";
import { h } from "./dom.js";
import { explain, explanation } from "./explanation.js";
import { folded } from "./folded.js";
import { members, pretty } from "./json.js";
import { qualified, titleOf } from "./list.js";
import { keep } from "./patch.js";
import { mount, Store } from "./store.js";
import { badges } from "./tools.js";
import { code, disclosure, notice, switcher } from "./widgets.js";

/** A tool that is only passed on the way to another is not worth asking its server about. */
const DWELL_MS = 300;
const INSTRUCTION_LINES = 6;
const PARAMETER_LINES = 3;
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
  /**
   * `raw` has the answer's members as text, which keeps the digits and the order in its schemas.
   * @type {Store<{ tool?: ToolDetail, raw?: Map<string, string>, refreshError?: string, error?: Error,
   *   why?: Explanation, exact: number }>}
   */
  const page = new Store({ exact: 0 });
  const [actions, side] = [h("div.bar.actions"), h("div")];
  const updates = extras.map((extra) => extra(context, { actions, side, reload: () => reload() }, route));

  /** Counts the definitions received, so that one whose explanation was slow does not replace a newer one. */
  let received = 0;

  /** @type {(signal: AbortSignal, refresh?: string) => Promise<void>} */
  async function load(signal, refresh) {
    const ask = () => explain(context, { tool: route.id }, signal);
    const text = await client.text(path("tools", route.id), { refresh, profile }, signal).catch(async (error) => {
      if (isMissing(error)) page.set({ why: await ask() });
      throw error;
    });
    /** @type {ToolDetail} */
    const tool = JSON.parse(text);
    const turn = ++received;
    if (refresh) page.set({ refreshError: tool.refresh_error });
    // An agent may not have listed a tool that is callable.
    const why = !tool.callable || client.about.agent || client.me.agent ? await ask() : undefined;
    if (turn !== received) return;
    for (const update of updates) update(tool);
    page.set({ tool, why, raw: members(text) });
  }

  const reload = live(context, ["tools", "server", "agent"], load, (error) => page.set({ error }));
  sleep(DWELL_MS)
    .then(() => (known?.is_mcp === false ? null : load(context.signal, "true")))
    // The plain load reports whatever is wrong with the tool or the connection.
    .catch(() => {});

  /** @param {Tool & Partial<ToolDetail>} tool */
  function description({ desc, title, instructions = "", instructions_html = "" }) {
    const { exact } = page.state;
    const formatted = () => keep(instructions_html, () => prose(instructions_html));
    // An MCP tool's summary is the start of its instructions, or else its title.
    const repeated = desc === title || squeeze(instructions).startsWith(squeeze(desc).replace(/…$/, ""));
    return [
      !repeated && h("p.lead", desc),
      instructions &&
        h(
          "section.instructions",
          { "aria-label": "Instructions" },
          switcher(["Formatted", "Exact"], exact, (exact) => page.set({ exact })),
          exact ? code(instructions) : folded(instructions, INSTRUCTION_LINES, {}, formatted),
        ),
    ];
  }

  return mount(h("article.stack"), [page], () => {
    const { tool: detail, raw, why, error, refreshError } = page.state;
    /** @type {(Tool & Partial<ToolDetail>) | undefined} */
    const tool = detail ?? known;
    const reasons = why && !why.usable && explanation(why);
    const missing = isMissing(error) && reasons;
    return [
      h(
        "header",
        h("div.bar", h("h2.name", tool ? qualified(tool) : route.id), tool && badges(tool)),
        h("p.muted", tool?.title),
      ),
      h("div", { role: "alert" }, missing || (error && notice("bad", error.message))),
      h("div.stack", !missing && reasons),
      h("div.stack", tool && [description(tool), status(tool, refreshError)]),
      keep("actions", () => actions),
      h(
        "div.columns",
        keep("side", () => side),
        h("div.stack.loose", detail && raw && reference(detail, raw, !side.firstChild)),
      ),
    ];
  });
}

/** @param {unknown} error */
const isMissing = (error) => error instanceof ApiError && error.code === "not_found";

/** @param {string} text */
const squeeze = (text) => text.replace(/\s+/g, "");

/** @type {(tool: Tool & Partial<ToolDetail>, refreshError?: string) => Child} */
const status = (tool, refreshError) => [
  tool.runs_in && h("p.muted", "This is one of the agent's own tools. Its host runs it, not Toolrack."),
  tool.stale && notice("plain", "This definition is remembered; its server has not confirmed it. ", refreshError),
  tool.warning && notice("warn", tool.warning),
  facts({
    Kind: tool.kind,
    Tokens: tool.tokens.toLocaleString("en"),
    "Block types": tool.block_types?.length ? h("code", tool.block_types.join(", ")) : "",
    Alias: tool.alias && tool.alias !== tool.name && h("code", tool.alias),
  }),
];

/**
 * The parameters and the schemas. A form beside them has the parameters' titles and descriptions, so they need not.
 * @type {(tool: ToolDetail, raw: Map<string, string>, described: boolean) => Child}
 */
function reference({ parameters, form }, raw, described) {
  const titles = new Map(form.fields?.map((field) => [field.name, titleOf(field)]));
  const rows = parameters.map(({ name, type, required, description }) =>
    h(
      "li",
      { key: name },
      h(
        "div.bar",
        h("span.name", name),
        described && h("span", titles.get(name)),
        h("code.muted", type),
        required && h("small.required", "required"),
      ),
      described && description && h("div.muted", folded(description, PARAMETER_LINES)),
    ),
  );
  const parts = Object.entries(RAW_PARTS).map(([key, label]) => {
    const json = raw.get(key) ?? "null";
    return h("div", json !== "null" && disclosure(label, () => code(pretty(json))));
  });
  return [
    h("section", h("h3", "Parameters"), rows.length ? h("ul.parameters", rows) : h("p.muted", "It takes none.")),
    h("div", parts),
  ];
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
