/** @import { Runner } from "./runner.js" */
/** @import { Context, Extra, Task, ToolDetail } from "./shapes.js" */
import { path } from "./client.js";
import { members } from "./json.js";
import { runnerFor } from "./runner.js";
import { runnerView } from "./runner-view.js";

/**
 * Says why nothing can be run here, or returns "".
 * @type {(context: Context, action: string) => string}
 */
export const whyNotAllowed = ({ client, profile }, action) =>
  profile ? "Nothing runs in a profile's preview." : client.refusal("call", action);

/** @param {ToolDetail} tool */
function risk({ destructive, read_only, kind }) {
  if (destructive) return "This tool is destructive: it may delete or overwrite data.";
  const unknown = kind === "action" && destructive === null && read_only === null;
  return unknown ? "This tool is an action, and gives no hint of what it may change." : "";
}

/** @type {Extra} */
export function tryIt(context, { side }, { params }) {
  /** @type {Runner | undefined} */
  let runner;
  return (tool) => {
    if (tool.runs_in) {
      runner = undefined;
      return side.replaceChildren();
    }
    /** @type {Task} */
    const task = {
      name: tool.name,
      verb: "Run",
      form: tool.form,
      path: path("tools", tool.name, "call"),
      body: (args, interactive) => `{"arguments":${args}${interactive ? ',"interactive":true' : ""}}`,
      blocked:
        whyNotAllowed(context, "Running a tool") || (tool.callable ? "" : "It cannot run, for the reason given above."),
      risk: risk(tool),
    };
    if (runner) return runner.set({ task });
    runner = runnerFor(context, task);
    side.append(runnerView(context, runner));
    // Back and Forward return to an entry whose call is already loaded, and may have been edited since.
    if (params.replay && !(history.state?.replayed && runner.state.draft)) replay(context, runner, params.replay);
  };
}

/** @type {(context: Context, runner: Runner, id: string) => Promise<void>} */
async function replay({ client, signal }, runner, id) {
  try {
    const args = members(await client.text(path("calls", id), {}, signal)).get("arguments");
    if (args?.[0] !== "{") throw new Error("The history does not have its arguments.");
    const masked = args.includes("***") ? " Secrets were stored as ***; type them again." : "";
    runner.load(args, `The form was filled with the arguments of call ${id}.${masked}`);
    history.replaceState({ ...history.state, replayed: true }, "");
  } catch (error) {
    if (!signal.aborted) runner.set({ note: `Call ${id} cannot be replayed. ${/** @type {Error} */ (error).message}` });
  }
}
