/** @import { Context, Route, Server, Servers, View } from "./shapes.js" */
import { path } from "./client.js";
import { ask } from "./dialog.js";
import { arrange, feed, fill, h } from "./dom.js";
import { serverLog } from "./log.js";
import { action, link, page } from "./page.js";
import { addServer, editServer } from "./server-forms.js";
import { alerts, amount, badge, code, disclosure, empty, notice } from "./widgets.js";

/** The tone of each state, most urgent first. */
const STATES = new Map([
  ["failed", "bad"],
  ["unresponsive", "bad"],
  ["needs_auth", "warn"],
  ["connecting", "info"],
  ["connected", "good"],
  ["sleeping", "plain"],
  ["disabled", "plain"],
]);

/** @param {Server} server */
const urgency = ({ state }) => [...STATES.keys()].indexOf(state);

/** @type {(context: Context, route: Route) => View} */
export function servers(context, { id }) {
  const { client, profile } = context;
  const [notices, list, rest] = [h("div.stack"), h("div.stack"), h("div.stack")];
  const refusal = client.refusal("admin", "Managing servers") || client.refusal("change", "Adding or editing servers");
  const add = action(
    "Add server",
    () => addServer(client, list),
    () => {},
    refusal,
    "primary",
  );
  /** @type {Map<string, ReturnType<typeof card>>} */
  const cards = new Map();
  const showDefinition = feed(rest, (/** @type {object} */ definition) =>
    disclosure("Definition", () => code(JSON.stringify(definition, null, 2))),
  );

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {Servers} */
    const answer = await client.get("servers", { profile }, signal);
    const shown = answer.servers.filter(({ name }) => !id || name === id).sort((a, b) => urgency(a) - urgency(b));
    const elements = shown.map((server) => {
      const own = cards.get(server.name) ?? card(context, server.name);
      cards.set(server.name, own);
      own.show(server);
      return own.element;
    });
    arrange(list, elements);
    if (id) showDefinition(shown.flatMap(({ definition }) => definition ?? []));
    const advice = [
      "Choose Add server, and give a URL, a command or the JSON from a README. Or start with ",
      h("code", "toolrack serve --config FILE"),
      ".",
    ];
    fill(
      notices,
      answer.config_error && notice("bad", h("strong", "The config could not be loaded. "), answer.config_error),
      answer.warnings.map((warning) => notice("warn", warning)),
      refusal && h("small", refusal),
      !shown.length && (id ? empty(`There is no server ${id}`) : empty("No servers yet", h("span", advice))),
    );
  }

  const title = id ? [link("Servers", "servers"), " / ", id] : "Servers";
  return page(
    context,
    { title, controls: !id && add, events: ["server", "tools"], load },
    notices,
    list,
    id && serverLog(context, id),
    rest,
  );
}

/**
 * @param {Context} context
 * @param {string} name
 */
function card({ client, go }, name) {
  const [body, next, problem] = [h("div.stack"), h("div"), alerts()];
  const element = h("section.card.stack", { "aria-label": name }, body, next, problem.element);
  const admin = client.refusal("admin", "This");
  const change = client.refusal("change", "This");
  /** @type {(method: string, ...rest: string[]) => Promise<Response>} */
  const send = (method, ...rest) => client.send(path("servers", name, ...rest), { method });
  let shown = "";

  async function signIn() {
    const { url } = await (await send("POST", "login")).json();
    if (!/^https?:\/\//i.test(url)) throw new Error("The sign-in address is not a web page.");
    open(url, "_blank", "noreferrer");
    const again = h("a", { href: url, target: "_blank", rel: "noreferrer" }, "open it here");
    fill(next, notice("info", "Finish signing in in the new tab. If there is none, ", again, "."));
  }

  async function remove() {
    const question = { title: `Remove ${name}?`, verb: "Remove", danger: true, act: () => send("DELETE") };
    if (await ask(element, question, h("p", "Its tools go with it."))) go({ view: "servers", id: "", params: {} });
  }

  /** @param {Server} server */
  function show(server) {
    if (shown === JSON.stringify(server)) return;
    shown = JSON.stringify(server);
    const { state, diagnosis, capabilities, oauth, editable } = server;
    const { report } = problem;
    if (state === "connected") fill(next);
    const lists = ["tools", "resources", "prompts"].map((kind) =>
      link(`${kind} ${capabilities[kind]}`, kind, "", { server: name }),
    );
    const origin = [server.transport, server.protocol_version, server.source].filter(Boolean).join(" · ");
    const buttons = [
      oauth && state === "needs_auth" && action("Sign in", signIn, report, admin, "primary"),
      oauth && state === "connected" && action("Sign out", () => send("DELETE", "login"), report, admin),
      action("Refresh", () => send("POST", "refresh"), report, admin),
      action("Restart", () => send("POST", "restart"), report, admin),
      editable && action("Edit", () => editServer(client, element, server), report, change),
      editable && action("Remove", remove, report, change),
    ];
    fill(
      body,
      h(
        "div.bar",
        h(
          "div.bar.grow",
          h("h3.name", link(name, "servers", name)),
          badge(state.replace("_", " "), STATES.get(state)),
          server.pinned && badge("pinned"),
        ),
        h("div.bar", buttons),
      ),
      diagnosis &&
        notice(STATES.get(state) === "bad" ? "bad" : "warn", h("strong", diagnosis.message), h("p", diagnosis.hint)),
      server.warnings.map((warning) => notice("warn", warning)),
      h(
        "div.bar.wide",
        lists,
        link("log", "servers", name),
        h("span.muted.grow", `${amount(server.tokens)} tokens`),
        h("small", origin),
      ),
    );
  }

  return { element, show };
}
