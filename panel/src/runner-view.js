/** @import { Runner } from "./runner.js" */
/** @import { Child, Context, Outcome, Run, Task } from "./shapes.js" */
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { fieldView, focusField } from "./form.js";
import { pretty } from "./json.js";
import { keep } from "./patch.js";
import { questionView } from "./question.js";
import { curl } from "./request.js";
import { duration, outcomeView, statusBadge } from "./result.js";
import { mount } from "./store.js";
import { fieldsOf } from "./value.js";
import { button, code, disclosure, notice, switcher } from "./widgets.js";

/**
 * The form of a runner, with its buttons and its result.
 * @param {Context} context
 * @param {Runner} runner
 * @param {Child} [preview] an element that draws itself, for above the buttons
 */
export function runnerView({ client, signal }, runner, preview) {
  const element = h("form.runner.card.stack", {
    "aria-label": "Try it",
    onsubmit,
    onclick: onPress,
    onkeydown: onPress,
  });
  const focusFault = () => focusField(element.querySelector(".field:has(> .fault:not(:empty))"));

  /** @type {(task: Task, args: string) => Promise<boolean>} */
  const confirm = ({ name, risk }, args) =>
    ask(element, { title: `Run ${name}?`, verb: "Run it", danger: true }, h("p", risk), code(pretty(args)));

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const run = await runner.start(client, confirm);
    if (run && !run.edited) element.querySelector(".output > .bar")?.scrollIntoView({ block: "nearest" });
    focusFault();
  }

  /** @param {number} mode */
  function switchMode(mode) {
    if (runner.check(false)) runner.set({ asJson: mode === 1 });
    focusFault();
  }

  async function copyCurl() {
    if (!runner.check(true)) return focusFault();
    const { task } = runner.state;
    try {
      const command = curl(client.url(task.path), await task.body(runner.args));
      // A page that is served over plain HTTP has no clipboard.
      const done = await navigator.clipboard?.writeText(command).then(
        () => true,
        () => false,
      );
      runner.set({ copied: { command, done } });
    } catch (error) {
      runner.set({ faults: [{ path: [], message: /** @type {Error} */ (error).message }] });
    }
  }

  function view() {
    const { task, asJson, note, copied, run } = runner.state;
    const question = run?.question;
    const submit = { type: "submit", title: "Ctrl+Enter", disabled: !!task.blocked };
    return [
      h("div.bar", h("h3.grow", "Try it"), switcher(["Form", "JSON"], Number(asJson), switchMode)),
      note && h("div", notice("info", note)),
      argumentsView(runner),
      preview,
      task.blocked && notice("plain", task.blocked),
      h(
        "div.bar.submit",
        // Unlike `disabled`, aria-disabled leaves the button its focus.
        h("button.primary", { ...submit, "aria-disabled": runner.running || null }, task.verb),
        runner.running && h("button", { key: "cancel", type: "button", onclick: cancel }, "Cancel"),
        h("span.grow"),
        button(copied?.done ? "Copied" : "Copy as curl", copyCurl, "quiet"),
      ),
      copied && !copied.done && code(copied.command),
      question && keep(question.id, () => scrolledTo(questionView(client, question, signal))),
      runView(run, runner.args),
    ];
  }

  function cancel() {
    runner.state.run?.controller.abort();
    /** @type {HTMLElement | null} */ (element.querySelector("[type=submit]"))?.focus();
  }

  // When a new schema gives a field another kind of control, the new control takes over the focus.
  /** @type {Element | null | undefined} */
  let focused;
  const listen = (/** @type {() => void} */ listener) => runner.addEventListener("change", listener, { signal });
  listen(() => (focused = element.querySelector(":focus")?.closest(".field")));
  mount(element, [runner], view, signal);
  listen(() => focused?.isConnected && !element.querySelector(":focus") && focusField(focused));
  return element;
}

/**
 * A fast tool has answered before the second click of a double click, or before a held key repeats. Neither runs it again.
 * @param {UIEvent & { target: Element, key?: string, repeat?: boolean }} event
 */
function onPress(event) {
  const again = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (again && event.target.matches("[type=submit], input")) event.preventDefault();
}

/**
 * The focus stays where it is, so that a key meant for the tool's form cannot answer a question.
 * @param {HTMLElement} element
 */
function scrolledTo(element) {
  requestAnimationFrame(() => element.scrollIntoView({ block: "nearest" }));
  return element;
}

/** @param {Runner} runner */
function argumentsView(runner) {
  const { field, value, state } = runner;
  if (field.type === "object" && !fieldsOf(field, value).length && !state.faults.length) {
    return h("p.muted", "It takes no arguments.");
  }
  const change = runner.edit.bind(runner);
  return fieldView({ field, value, path: [], id: "field", faults: state.faults, change });
}

/**
 * A result is shown only under the arguments that gave it. Once they are edited it is folded away, with a copy of them.
 * @type {(run: Run | undefined, args: string) => Child}
 */
function runView(run, args) {
  const earlier = run?.outcome && run.args !== args && run.outcome;
  const content = () => earlier && [code(pretty(run.args)), resultView(earlier)];
  return [
    h(
      "section.stack.output",
      { "aria-label": "Result", "aria-live": "polite" },
      run && !earlier && (run.outcome ? resultView(run.outcome) : progressView(run)),
    ),
    earlier && disclosure("Earlier result, for other arguments", content, run.edited),
  ];
}

/** @param {Run} run */
function progressView({ progress: report, question }) {
  if (question) return h("small", `Waiting for your answer to ${question.server}.`);
  const { progress, total, message } = report ?? {};
  const step = total ? `${progress} of ${total}` : `Step ${progress}`;
  return [
    h("progress", { "aria-label": "Progress", max: total || null, value: total ? progress : null }),
    h("small", report ? message || step : "Running…"),
  ];
}

/**
 * A run's progress always replaces the result before it, so one key serves for all results.
 * @param {Outcome} outcome
 */
const resultView = (outcome) => [
  h("div.bar", h("h3", "Result"), statusBadge(outcome.status), h("small", outcome.ms && duration(outcome.ms))),
  keep("outcome", () => h("div.stack", outcomeView(outcome))),
];
