/** @import { Attributes, Child, Tag } from "./shapes.js" */

/**
 * Makes an element: `h("a.button", { href, onclick }, "Open")`. Strings only ever become text.
 * @template {string} Spec
 * @param {Spec} spec
 * @param {(Attributes | Child)[]} parts
 */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (parts[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(/** @type {Attributes} */ (parts.shift()))) {
      if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
      // A strict CSP refuses the attribute.
      else if (name === "style") element.style.cssText = String(value);
      else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, `${value}`);
    }
  }
  for (const node of nodes(/** @type {Child} */ (parts))) element.append(node);
  return /** @type {Tag<Spec>} */ (element);
}

/** @type {(child: Child) => (Node | string)[]} */
const nodes = (child) => {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
};

/**
 * Replaces an element's children. The focus moves to the successor of the control that had it.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.querySelector(":focus");
  parent.replaceChildren(...nodes(children));
  if (!focused) return;
  const peers = /** @type {HTMLElement[]} */ ([...parent.getElementsByTagName(focused.localName)]);
  peers.find((peer) => peer.textContent === focused.textContent)?.focus({ preventScroll: true });
}

/**
 * Gives `parent` these children, and leaves those that it has in place, with their focus and scrolling.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
}

/**
 * Returns a function that shows a list in `parent`, rendering only the items that changed.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => Element} render
 * @returns {(items: Item[]) => void}
 */
export function feed(parent, render) {
  let shown = new Map();
  return (items) => {
    const before = shown;
    shown = new Map();
    for (const item of items) {
      const key = JSON.stringify(item);
      shown.set(key, before.get(key) ?? render(item));
    }
    arrange(parent, [...shown.values()]);
  };
}
