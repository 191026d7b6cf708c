/** @import { Context, LogLine } from "./shapes.js" */
import { path, sleep } from "./client.js";
import { fill, h } from "./dom.js";
import { when } from "./page.js";
import { alerts, notice } from "./widgets.js";

const LOG_LINES = 500;

/** @type {(context: Context, name: string) => HTMLElement} */
export function serverLog({ client, signal }, name) {
  const refusal = client.refusal("admin", "Reading the log");
  if (refusal) return notice("plain", refusal);
  const lines = h("div.log", { role: "log", tabindex: 0, "aria-label": "Log", "aria-live": "off" });
  const problem = alerts();
  let after = 0;
  // A server that was redefined numbers its lines anew.
  let renew = false;
  for (const type of ["server", "hello"])
    client.on(type, signal, () => {
      renew = true;
    });

  async function poll() {
    const whole = renew;
    renew = false;
    /** @type {{ logs: LogLine[] }} */
    const { logs } = await client.get(path("servers", name, "logs"), { after: whole ? 0 : after }, signal);
    const following = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 30;
    if (whole) fill(lines);
    for (const { seq, at, stream, text } of logs.slice(-LOG_LINES)) {
      const message = h("span", { class: /sent|received/.test(stream) && "folded" }, text);
      message.onclick = () => message.classList.remove("folded");
      lines.append(h("div", { "data-stream": stream }, when(at), h("b", stream), message));
      after = seq;
    }
    while (lines.children.length > LOG_LINES) lines.firstChild?.remove();
    if (following) lines.scrollTop = lines.scrollHeight;
  }

  (async () => {
    for (; !signal.aborted; await sleep(1000)) await poll().then(() => problem.report(), problem.report);
  })();

  const traffic = h("input", { type: "checkbox", checked: true, onchange: () => lines.classList.toggle("terse") });
  return h(
    "section.stack",
    h("div.bar", h("h3.grow", "Log"), h("label.bar", traffic, "Protocol traffic")),
    problem.element,
    lines,
  );
}
