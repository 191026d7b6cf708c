/** @import { Context, Route, Servers, View } from "./shapes.js" */
import { serverConnections } from "./connections.js";
import { h } from "./dom.js";
import { serverLog } from "./log.js";
import { link, page } from "./page.js";
import { keep } from "./patch.js";
import { serverCard, urgency } from "./server-card.js";
import { serverForm } from "./server-form.js";
import { mount, Store } from "./store.js";
import { code, disclosure, empty, notice } from "./widgets.js";

/** @type {(context: Context, route: Route) => View} */
export function servers(context, { id }) {
  const { client, profile } = context;
  /** @type {Store<Partial<Servers>>} */
  const list = new Store({});
  const refusal = client.refusal("admin", "Managing servers") || client.refusal("change", "Adding or editing servers");

  function view() {
    const { servers, config_error, warnings } = list.state;
    if (!servers) return [];
    const shown = servers.filter(({ name }) => !id || name === id).sort((a, b) => urgency(a) - urgency(b));
    const only = id ? shown[0] : undefined;
    const advice = [
      "Choose Add server, and give a URL, a command or the JSON from a README. Or start with ",
      h("code", "toolrack serve --config FILE"),
      ".",
    ];
    return [
      config_error &&
        notice("bad", h("strong", "The config could not be loaded, so the last good one is in use. "), config_error),
      warnings?.map((warning) => notice("warn", warning)),
      refusal && h("small", refusal),
      !shown.length && (id ? empty(`There is no server ${id}`) : empty("No servers yet", h("span", advice))),
      shown.map(({ name }) => keep(`server ${name}`, () => serverCard(context, list, name))),
      only && only.connection !== "shared" && keep("connections", () => serverConnections(context, id)),
      only && keep("log", () => serverLog(context, id)),
      only?.definition && disclosure("Definition", () => code(JSON.stringify(only.definition, null, 2))),
    ];
  }

  const content = mount(h("div.stack"), [list], view);
  const onclick = () => serverForm(client, content);
  const add = h("button.primary", { type: "button", disabled: !!refusal, title: refusal, onclick }, "Add server");
  /** @param {AbortSignal} signal */
  const load = async (signal) => list.set(await client.get("servers", { profile }, signal));
  const title = id ? [link("Servers", "servers"), " / ", id] : "Servers";
  return page(context, { title, controls: !id && add, events: ["server", "tools"], load }, content);
}
