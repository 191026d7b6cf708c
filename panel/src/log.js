/** @import { Context, LogLine } from "./shapes.js" */

import { path, sleep } from "./client.js";
import { h } from "./dom.js";
import { when } from "./page.js";
import { keep } from "./patch.js";
import { callerName } from "./people.js";
import { mount, Store } from "./store.js";
import { notice } from "./widgets.js";

const LOG_LINES = 500;

/**
 * A server's log, which follows it for as long as the element is on the page.
 * @type {(context: Context, name: string) => HTMLElement}
 */
export function serverLog({ client, signal }, name) {
  const refusal = client.refusal("admin", "Reading the log");
  if (refusal) return notice("plain", refusal);
  const log = new Store({ lines: /** @type {LogLine[]} */ ([]), traffic: true, problem: "" });
  // A server that was redefined numbers its lines anew.
  let renew = false;
  for (const type of ["server", "hello"])
    client.on(type, signal, () => {
      renew = true;
    });

  async function poll() {
    const kept = renew ? [] : log.state.lines;
    renew = false;
    /** @type {{ logs: LogLine[] }} */
    const { logs } = await client.get(path("servers", name, "logs"), { after: kept.at(-1)?.seq }, signal);
    const box = /** @type {Element} */ (element.querySelector(".log"));
    const following = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
    log.set({ lines: [...kept, ...logs].slice(-LOG_LINES), problem: "" });
    if (following) box.scrollTop = box.scrollHeight;
  }

  const element = mount(h("section.stack"), [log], () => {
    const { lines, traffic, problem } = log.state;
    const toggle = h("input", { type: "checkbox", checked: traffic, onchange: () => log.set({ traffic: !traffic }) });
    return [
      h("div.bar", h("h3.grow", "Log"), h("label.bar", toggle, "Protocol traffic")),
      h("div", { role: "alert" }, problem && notice("bad", problem)),
      h(
        "div",
        { class: traffic ? "log" : "log terse", role: "log", tabindex: 0, "aria-label": "Log", "aria-live": "off" },
        lines.map((line) => keep(`${line.seq} ${line.at}`, () => logLine(line))),
      ),
    ];
  });

  (async () => {
    do {
      await poll().catch((error) => log.set({ problem: error.message }));
      await sleep(1000);
    } while (element.isConnected && !signal.aborted);
  })();
  return element;
}

/** @param {LogLine} line */
function logLine({ at, stream, text, caller, agent }) {
  const owner = caller && h("b", "[", callerName(caller), agent && ` / ${agent}`, "] ");
  const message = h("span", { class: /sent|received/.test(stream) && "one-line" }, owner, text);
  message.onclick = () => message.classList.remove("one-line");
  return h("div", { "data-stream": stream }, when(at), h("b", stream), message);
}
