/** @import { Child, Context, Route, Shelf, View } from "./shapes.js" */
import { live } from "./client.js";
import { fill, h } from "./dom.js";
import { virtualList } from "./list.js";
import { alerts, button, count, empty, icon, iconButton, select } from "./widgets.js";

const SEARCH = "M11 11l3 3M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0";
const REFRESH = "M13.5 9A5.6 5.6 0 1 1 12.6 4.8M13.5 2v3.5H10";

/**
 * A searchable list beside the chosen item. The route holds the choice, the search and the filters.
 * @template Item
 * @param {Context} context
 * @param {Shelf<Item>} shelf
 * @param {Child} [top] goes above the search box
 * @returns {Required<View>}
 */
export function panes(context, shelf, top) {
  const plural = `${shelf.noun}s`;
  const filterNames = ["q", ...Object.keys(shelf.facets)];
  /** @type {Route} */
  let route = { view: plural, id: "", params: {} };
  /** @type {Item[] | undefined} */
  let items;
  let searching = new AbortController();
  /** @type {AbortController | undefined} */
  let opened;

  const problem = alerts();
  const list = virtualList(shelf, context.signal, (id, by) => {
    const narrow = detail.offsetLeft === index.offsetLeft;
    // Where the panes take turns, the arrows must not open what they pass.
    if (narrow && by === "arrow") return;
    go(id, {}, by === "arrow" || id === route.id);
    if (narrow || by === "enter") detail.focus();
  });
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    placeholder: `Search ${plural}`,
    "aria-label": `Search ${plural}`,
    "aria-controls": "list",
    "aria-keyshortcuts": "/",
    spellcheck: "false",
    oninput: () => go(route.id, { q: search.value }, true),
    onkeydown: list.steer,
  });
  const facets = h("div.facets");
  const blank = h("div.grow", empty("Loading…"));
  const status = h("small.grow", { role: "status" });
  const index = h(
    "div.index",
    h("div.finder", top, h("div.search", icon(SEARCH), search, h("kbd", "/")), facets, problem.element),
    list.element,
    blank,
    h(
      "div.tally",
      status,
      iconButton("Refresh", REFRESH, () => reload()),
    ),
  );
  const detail = h("section.detail", { tabindex: 0, "aria-label": "Details" });
  const element = h("div.panes", index, detail);
  list.show([]);

  const reload = live(
    context,
    shelf.events,
    async (signal) => {
      const first = !items;
      items = await shelf.load(signal);
      drawFacets();
      await filter();
      if (first) list.mark(route.id);
    },
    (error) => {
      problem.report(error);
      if (!items) fill(blank, empty(`The ${plural} could not be loaded`, button("Try again", reload)));
    },
  );

  /** @type {(id: string, changes: Record<string, string>, replace?: boolean) => void} */
  function go(id, changes, replace) {
    const params = Object.fromEntries(filterNames.map((name) => [name, changes[name] ?? route.params[name]]));
    context.go({ view: plural, id, params }, replace);
  }

  function drawFacets() {
    const selects = Object.entries(shelf.facets).map(([name, valuesOf]) => {
      const chosen = route.params[name];
      const counts = new Map(chosen ? [[chosen, 0]] : []);
      for (const item of items ?? [])
        for (const value of valuesOf(item)) counts.set(value, (counts.get(value) ?? 0) + 1);
      const options = [...counts].map(([value, n]) => [value, `${value} (${n})`]);
      return select(`Filter by ${name}`, [["", `All ${name}s`], ...options], chosen, (value) =>
        go(route.id, { [name]: value }, true),
      );
    });
    // The menus themselves stay, so that one in use keeps the focus.
    if (!facets.firstChild) return fill(facets, selects);
    selects.forEach((next, i) => {
      const menu = /** @type {HTMLSelectElement} */ (facets.children[i]);
      const { value } = next;
      if (menu.textContent !== next.textContent) fill(menu, [...next.options]);
      menu.value = value;
    });
  }

  async function filter() {
    if (!items) return;
    searching.abort();
    searching = new AbortController();
    const signal = AbortSignal.any([context.signal, searching.signal]);
    const all = items;
    const words = route.params.q?.trim();
    let shown = all;
    try {
      if (words) shown = await shelf.search(words, all, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    if (signal.aborted) return;
    for (const [name, valuesOf] of Object.entries(shelf.facets)) {
      if (route.params[name]) shown = shown.filter((item) => valuesOf(item).includes(route.params[name]));
    }
    list.show(shown);
    blank.hidden = shown.length > 0;
    const clear = button("Clear filters", () => context.go({ ...route, params: {} }));
    fill(blank, all.length ? empty(`No ${plural} match`, clear) : empty(`No ${plural} yet`));
    const part = shown.length < all.length && `${shown.length.toLocaleString("en")} of `;
    fill(status, part, count(all.length, shelf.noun), shelf.note?.(shown));
  }

  function open() {
    opened?.abort();
    opened = new AbortController();
    const signal = AbortSignal.any([context.signal, opened.signal]);
    const known = items?.find((item) => shelf.key(item) === route.id);
    const back = () => {
      go("", {});
      list.element.focus();
    };
    element.classList.toggle("open", route.id !== "");
    detail.scrollTop = 0;
    if (route.id) {
      fill(detail, button(`← All ${plural}`, back, "quiet back"), shelf.detail({ ...context, signal }, route, known));
    } else {
      const keys = [h("kbd", "/"), " to search, ", h("kbd", "↑"), h("kbd", "↓"), " to move"];
      fill(detail, empty(`Choose a ${shelf.noun}`, h("span", keys)));
    }
    list.mark(route.id);
  }

  /** @param {Route} next */
  function show(next) {
    const before = route;
    route = next;
    const changed = filterNames.filter((name) => (next.params[name] || "") !== (before.params[name] || ""));
    if (changed.length) {
      if (search.value !== (next.params.q ?? "")) search.value = next.params.q ?? "";
      if (changed.some((name) => name !== "q")) drawFacets();
      list.element.scrollTop = 0;
      filter().then(() => problem.report(), problem.report);
    }
    if (!opened || next.id !== before.id) open();
  }

  return { element, show };
}

/**
 * The keys that work wherever the focus is within `event.currentTarget`.
 * @param {KeyboardEvent} event
 */
export function shortcuts(event) {
  /** @type {(selector: string) => HTMLElement | null} */
  const find = (selector) => /** @type {Element} */ (event.currentTarget).querySelector(selector);
  if (find("dialog[open]")) return;
  if (event.key === "/" && !find(":is(input, textarea, select):focus")) {
    event.preventDefault();
    if (find(".back")?.offsetParent) find(".back")?.click();
    find("[type=search]")?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    find(".runner [type=submit]")?.click();
  }
}
