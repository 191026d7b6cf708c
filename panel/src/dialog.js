/** @import { Child } from "./shapes.js" */
import { h } from "./dom.js";
import { mount, Store } from "./store.js";
import { notice } from "./widgets.js";

/**
 * Opens a modal dialog, and resolves to whether it was confirmed. If `act` fails, it stays open with the error.
 * Going back, or to another address, cancels it.
 * @param {Element} near where the styles apply
 * @param {{ title: string, verb: string, danger?: boolean, act?: () => Promise<unknown> }} options
 * @param {Child[]} content
 * @returns {Promise<boolean>}
 */
export function ask(near, { title, verb, danger, act }, ...content) {
  const store = new Store({ busy: false, problem: "" });
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (store.state.busy) return;
    store.set({ busy: true, problem: "" });
    try {
      await act?.();
      dialog.close("confirmed");
    } catch (error) {
      store.set({ busy: false, problem: /** @type {Error} */ (error).message });
      end.scrollIntoView({ block: "nearest" });
    }
  }
  const footer = ({ busy, problem } = store.state) => [
    h("div", { role: "alert" }, problem && notice("bad", problem)),
    h(
      "div.bar.end",
      h("button", { type: "button", autofocus: danger, onclick: () => dialog.close() }, "Cancel"),
      // Unlike `disabled`, this leaves it the focus.
      h("button", { class: danger ? "danger" : "primary", "aria-disabled": busy || null }, verb),
    ),
  ];
  const end = mount(h("div.stack"), [store], footer);
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("form.stack", { onsubmit, oninput: () => store.set({ problem: "" }) }, h("h2", title), content, end),
  );
  near.closest(".frame")?.append(dialog);
  dialog.showModal();
  const leave = () => dialog.close();
  addEventListener("popstate", leave);
  return new Promise((resolve) => {
    dialog.onclose = () => {
      removeEventListener("popstate", leave);
      dialog.remove();
      resolve(dialog.returnValue === "confirmed");
    };
  });
}
