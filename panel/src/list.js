/** @import { Child, Shelf } from "./shapes.js" */
import { arrange, h } from "./dom.js";

const ROW_HEIGHT = 54;
const SPARE_ROWS = 6;

/**
 * A list box that holds only the rows in sight.
 * @template Item
 * @param {Shelf<Item>} shelf
 * @param {AbortSignal} signal
 * @param {(key: string, by: "click" | "arrow" | "enter") => void} choose
 */
export function virtualList(shelf, signal, choose) {
  /** @type {Item[]} */
  let items = [];
  /** @type {Map<number, HTMLElement>} */
  let rows = new Map();
  let current = "";
  const canvas = h("div");
  const element = h(
    "div.list",
    { id: "list", role: "listbox", tabindex: 0, "aria-label": `${shelf.noun}s`, onscroll: draw, onkeydown: steer },
    canvas,
  );
  const resizing = new ResizeObserver(draw);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());

  /** @param {number} index */
  function row(index) {
    const key = shelf.key(items[index]);
    return h(
      "div.row",
      {
        id: `row-${index}`,
        role: "option",
        "aria-posinset": index + 1,
        "aria-setsize": items.length,
        style: `top:${index * ROW_HEIGHT}px;height:${ROW_HEIGHT}px`,
        onclick: () => choose(key, "click"),
      },
      shelf.row(items[index]),
    );
  }

  function draw() {
    const first = Math.max(0, Math.floor(element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(items.length, first + element.clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS);
    const before = rows;
    rows = new Map();
    element.removeAttribute("aria-activedescendant");
    for (let index = first; index < end; index++) {
      const node = before.get(index) ?? row(index);
      const selected = shelf.key(items[index]) === current;
      node.ariaSelected = `${selected}`;
      if (selected) element.setAttribute("aria-activedescendant", node.id);
      rows.set(index, node);
    }
    arrange(canvas, [...rows.values()]);
  }

  const position = () => items.findIndex((item) => shelf.key(item) === current);

  /** @param {string} key */
  function mark(key) {
    current = key;
    const top = position() * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - element.clientHeight;
    const nearest = Math.min(top, Math.max(element.scrollTop, lowest));
    const far = Math.abs(nearest - element.scrollTop) > ROW_HEIGHT;
    if (top >= 0)
      element.scrollTop = far ? top - Math.floor(element.clientHeight / ROW_HEIGHT / 2) * ROW_HEIGHT : nearest;
    draw();
  }

  /** @param {KeyboardEvent} event from the list, or from a search box, which keeps Home and End */
  function steer(event) {
    const page = Math.floor(element.clientHeight / ROW_HEIGHT);
    /** @type {Record<string, number>} */
    const steps = { Enter: 0, ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    if (event.target === element) Object.assign(steps, { Home: -Infinity, End: Infinity });
    const step = steps[event.key];
    if (step === undefined || !items.length || event.isComposing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    mark(shelf.key(items[Math.max(0, Math.min(items.length - 1, position() + step))]));
    choose(current, step ? "arrow" : "enter");
  }

  /** @param {Item[]} next */
  function show(next) {
    items = next;
    rows.clear();
    element.hidden = !items.length;
    canvas.style.height = `${items.length * ROW_HEIGHT}px`;
    draw();
  }

  return { element, show, mark, steer };
}

/** @type {(name: Child, aside: Child, description: Child, badges: Child) => Child} */
export const rowLines = (name, aside, description, badges) => [
  h("div", h("span.name.clip", name), h("small", aside)),
  h("div", h("span.muted.clip", description), badges),
];

/**
 * A full name, with its server dimmed.
 * @param {{ name: string, server: string }} item
 */
export const qualified = ({ name, server }) =>
  server ? [h("span.muted", `${server}.`), name.slice(server.length + 1)] : name;
