/** @import { Client } from "./client.js" */
/** @import { Extra } from "./shapes.js" */
import { path } from "./client.js";
import { fill, h } from "./dom.js";
import { action, link } from "./page.js";
import { alerts } from "./widgets.js";

/** @type {(client: Client, tool: string, change: object) => Promise<unknown>} */
const patch = (client, tool, change) =>
  client.send(path("tools", tool), { method: "PATCH", body: JSON.stringify(change) });

/**
 * Approves the very definition that is shown: the API refuses a digest that has moved on.
 * @type {(client: Client, tool: string, digest: string, report: (error?: Error) => void) => HTMLElement}
 */
export const approval = (client, tool, approved, report) =>
  action("Approve", () => patch(client, tool, { approved }), report, client.refusal("change", "Approving"), "primary");

/**
 * A tool's switch and approval, and the ways to its server, calls and changes.
 * @type {Extra}
 */
export function manage({ client, profile }, { actions, reload }) {
  const problem = alerts();
  const refusal = profile ? "A preview changes nothing." : client.refusal("change", "Switching a tool");
  /** @param {Error} [error] */
  const report = (error) => {
    problem.report(error);
    reload();
  };
  let shown = "";
  return ({ name, server, enabled, held, digest }) => {
    // A button that is replaced during a click loses it.
    if (shown === `${enabled} ${held} ${digest}`) return;
    shown = `${enabled} ${held} ${digest}`;
    const toggle = action("Enabled", () => patch(client, name, { enabled: !enabled }), report, refusal, "switch");
    Object.assign(toggle, { role: "switch", ariaChecked: `${enabled}` });
    fill(
      actions,
      toggle,
      held && approval(client, name, digest, report),
      h("span.grow"),
      server && link("Server", "servers", server),
      link("Calls", "activity", "", { tool: name }),
      link("Changes", "changes", "", { tool: name }),
      refusal && h("small", refusal),
      problem.element,
    );
  };
}
