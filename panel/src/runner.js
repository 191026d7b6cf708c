/** @import { Client } from "./client.js" */
/** @import { Context, Editor, Outcome, Problem, Progress, Reading, Runner, Task } from "./shapes.js" */
import { ApiError } from "./client.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { editor } from "./form.js";
import { members, pretty } from "./json.js";
import { duration, outcomeView, statusBadge } from "./result.js";
import { button, code, notice, segments } from "./widgets.js";

const KEPT_RUNNERS = 30;

/** @param {string} text */
const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @type {(url: string, body: string) => string} */
const curl = (url, body) =>
  `curl ${shellQuote(url)} \\
  -H "Authorization: Bearer $TOOLRACK_TOKEN" \\
  -H 'Content-Type: application/json' \\
  --data-raw ${shellQuote(body)}`;

/**
 * @param {Client} client
 * @param {Task} task
 * @param {string} args
 * @param {AbortSignal} signal
 * @param {(progress: Progress) => void} onProgress
 * @returns {Promise<Outcome & { problems?: Problem[] }>}
 */
async function perform(client, task, args, signal, onProgress) {
  const began = performance.now();
  try {
    for await (const [type, data] of client.stream(task.path, { method: "POST", body: task.body(args), signal })) {
      if (type === "progress") onProgress(JSON.parse(data));
      if (type === "error") throw new ApiError(JSON.parse(data));
      if (type !== "result") continue;
      const { id, collapsed, duration_ms: ms = performance.now() - began, result } = JSON.parse(data);
      return { status: result?.isError ? "tool_error" : "ok", id, collapsed, ms, result: members(data).get("result") };
    }
  } catch (error) {
    if (error instanceof ApiError && !signal.aborted) {
      const problems = error.code === "invalid_arguments" ? error.details : [];
      return { status: "failed", error: error.message, problems };
    }
  }
  if (signal.aborted) return { status: "cancelled", error: "Cancelled. What it had already done is not undone." };
  return { status: "failed", error: "The connection was lost before the answer came. It may have run." };
}

/**
 * The form that runs a task. Once touched it is kept, with its values and any call in flight.
 * @param {Context} context
 * @param {Task} task
 * @returns {Runner}
 */
export function runnerFor({ client, runners }, task) {
  const key = `${task.path} ${task.name}`;
  const kept = runners.get(key);
  kept?.update(task);
  if (kept) return kept;

  /** @type {Editor} */
  let form;
  let drawn = "";
  let raw = false;
  /** @type {AbortController | undefined} */
  let running;
  const [modes, note, fields, reason] = [h("div"), h("div"), h("div.fields"), h("div")];
  const output = h("section.stack.output", { "aria-label": "Result", "aria-live": "polite" });
  const submit = h("button.primary", { type: "submit", title: "Ctrl+Enter" }, task.verb);
  const cancel = button("Cancel", () => running?.abort());
  const copy = button("Copy as curl", copyCurl, "quiet");
  const element = h(
    "form.runner.card.stack",
    { "aria-label": "Try it", onsubmit: run, oninput: keep, onclick: keep },
    h("div.bar", h("h3.grow", "Try it"), modes),
    note,
    fields,
    reason,
    h("div.bar", submit, cancel, h("span.grow"), copy),
    output,
  );

  function keep() {
    runners.delete(key);
    runners.set(key, self);
    if (runners.size > KEPT_RUNNERS) runners.delete([...runners.keys()][0]);
  }

  /** @param {string} [args] */
  function drawForm(args) {
    drawn = JSON.stringify(task.form);
    const asJson = raw || task.form.type === "json";
    form = editor(
      asJson ? { type: "json" } : { ...task.form, description: "", required: true },
      args ?? (asJson ? "{}" : args),
    );
    const bare = !asJson && !form.element.querySelector(".field");
    fill(fields, bare ? h("p.muted", "It takes no arguments.") : form.element);
  }

  function drawState() {
    submit.disabled = !!(running || task.blocked);
    cancel.hidden = !running;
    fill(reason, task.blocked && notice("plain", task.blocked));
  }

  /** @param {boolean} strict */
  function read(strict) {
    /** @type {Reading} */
    const reading = { strict, faults: [] };
    const args = form.read(reading) ?? "{}";
    if (!reading.faults.length && args[0] !== "{") {
      form.fail("The arguments must be a JSON object.");
      reading.faults.push(form);
    }
    reading.faults[0]?.focus();
    return reading.faults.length ? undefined : args;
  }

  /** @param {number} mode */
  function switchMode(mode) {
    const args = read(false);
    if (!args) return false;
    raw = mode === 1;
    drawForm(args);
  }

  async function copyCurl() {
    const args = read(true);
    if (!args) return;
    const command = curl(client.root + task.path, task.body(args));
    try {
      await navigator.clipboard.writeText(command);
      fill(copy, "Copied");
      setTimeout(() => fill(copy, "Copy as curl"), 1500);
    } catch {
      // Pages served over plain HTTP have no clipboard.
      fill(note, code(command));
    }
  }

  /** @param {Problem[]} problems */
  function place(problems) {
    const failed = problems.map(({ path, message }) => {
      const keys = path.split("/").map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
      const field = form.find(keys.slice(1));
      const exact = field !== form && field !== form.find(keys.slice(1, -1));
      field.fail(exact || !path ? message : `${path}: ${message}`);
      return field;
    });
    failed[0]?.focus();
  }

  /** @param {Event} event */
  async function run(event) {
    event.preventDefault();
    const args = read(true);
    if (!args) return;
    const question = { title: `Run ${task.name}?`, verb: "Run it", danger: true };
    if (task.risk && !(await ask(element, question, h("p", task.risk), code(pretty(args))))) return;
    const meter = h("progress", { "aria-label": "Progress" });
    const step = h("small", "Running…");
    const hadFocus = submit.matches(":focus");
    running = new AbortController();
    drawState();
    if (hadFocus) cancel.focus();
    fill(output, meter, step);
    const outcome = perform(client, task, args, running.signal, ({ progress, total, message }) => {
      if (total) Object.assign(meter, { max: total, value: progress });
      fill(step, message || (total ? `${progress} of ${total}` : `Step ${progress}`));
    });
    client.emit("exchange", { name: task.name, args, outcome });
    const ended = await outcome;
    const refocus = cancel.matches(":focus");
    running = undefined;
    drawState();
    if (refocus) submit.focus();
    const heading = h(
      "div.bar",
      h("h3", "Result"),
      statusBadge(ended.status),
      h("small", ended.ms && duration(ended.ms)),
    );
    fill(output, heading, outcomeView(ended));
    heading.scrollIntoView({ block: "nearest" });
    place(ended.problems ?? []);
  }

  /** @type {Runner} */
  const self = {
    element,
    update(next) {
      task = next;
      drawState();
      // Text that is not yet valid cannot be carried over, so then the old form stays.
      const args = drawn !== JSON.stringify(task.form) && read(false);
      if (args) drawForm(args);
    },
    load(args, text) {
      drawForm(args);
      fill(note, notice("info", text));
    },
  };
  fill(modes, segments(["Form", "JSON"], switchMode));
  drawForm();
  drawState();
  return self;
}
