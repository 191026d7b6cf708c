/** @import { Entry } from "./call-entry.js" */
/** @import { Call, Context, Params, Route, Stats, View } from "./shapes.js" */

import { callEntry, readEntry } from "./call-entry.js";
import { live, path } from "./client.js";
import { h } from "./dom.js";
import { elements, members } from "./json.js";
import { agentLink, callerFilter, href, link, page, period, since } from "./page.js";
import { callerName } from "./people.js";
import { statusOptions } from "./result.js";
import { mount, Store } from "./store.js";
import { badge, button, count, empty, exact, select } from "./widgets.js";

const PAGE = 25;
const RUNNING_SHOWN = 20;

/** "failures" is no status: it stands for all that Usage counts as failed. */
const STATUSES = [
  ["", "Any status"],
  ["failures", "All failures"],
  ...statusOptions.map(([status, label]) => [status, status === "failed" ? "failed without a result" : label]),
];

/** @param {Route["params"]} params */
const filtersOf = ({ tool, caller, agent, status, period }) => ({
  tool_name: tool,
  caller,
  agent,
  since: since(period),
  ...(status === "failures" ? { failed: "true" } : { status }),
});

/** @param {Entry} entry */
function replayLink({ id, tool, status, reported, truncated, payload_dropped }) {
  // An admin's replay would run at once, and the call again when it is approved.
  if (status === "pending") return h("small", "It cannot be replayed while it waits.");
  if (reported) return h("small", "Its host ran it, so it cannot be replayed.");
  if (payload_dropped) return h("small", "The arguments are no longer kept, so it cannot be replayed.");
  if (truncated?.arguments) return h("small", "The arguments were too long to keep, so it cannot be replayed.");
  return h("a.button", { href: href("tools", tool, { replay: id }) }, "Edit and replay");
}

/** @param {Entry} entry */
function row(entry) {
  const { id, caller, agent } = entry;
  const who = [agent && h("small.by-agent", { title: `Agent ${agent}` }, agent), callerName(caller, "small.caller")];
  return callEntry(entry, who, () => [
    replayLink(entry),
    link(`Call ${id}`, "activity", `${id}`),
    agent && agentLink(agent, caller, `Agent ${agent}`),
    h("small", "by ", callerName(caller)),
  ]);
}

/** @type {(context: Context, route: Route) => View} */
export const activity = (context, route) => (route.id ? oneCall(context, route.id) : callList(context, route));

/** @type {(context: Context, id: string) => View} */
function oneCall(context, id) {
  const store = new Store({ entries: /** @type {Entry[]} */ ([]) });
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const entry = readEntry(await context.client.text(path("calls", id), {}, signal));
    store.set({ entries: [{ ...entry, open: true }] });
  }
  const list = mount(h("div.entries"), [store], () => store.state.entries.map(row));
  return page(context, { title: [link("Activity", "activity"), ` / call ${id}`], events: ["call"], load }, list);
}

/**
 * A page of calls, newest first. The first page follows new calls until someone reads it. From then on, and on every
 * other page, the rows stay as they are and new calls are only counted.
 * @type {(context: Context, route: Route) => View}
 */
function callList(context, route) {
  const { client } = context;
  const store = new Store({
    params: route.params,
    /** Whether `entries` still has to be loaded for `params`. */
    outdated: true,
    entries: /** @type {Entry[]} */ ([]),
    /** How many matching calls lie on either side of the page, and how many of the newer came since it was loaded. */
    older: 0,
    newer: 0,
    arrived: 0,
    running: { calls: /** @type {Call[]} */ ([]), total: 0 },
    /** What the history has seen, for the filters to offer. */
    known: { tools: /** @type {string[]} */ ([]), callers: /** @type {string[]} */ ([]) },
    /** The rows that the reader has opened. */
    opened: /** @type {Element[]} */ ([]),
  });

  function holding({ outdated, entries, params, arrived, opened } = store.state) {
    if (outdated || !entries.length) return false;
    const selection = getSelection();
    return Boolean(
      params.before ||
        params.after ||
        arrived ||
        element.scrollTop ||
        list.matches(":hover, :focus-within") ||
        opened.some((row) => row.isConnected && row.hasAttribute("open")) ||
        (selection?.type === "Range" && list.contains(selection.anchorNode)),
    );
  }

  /** @type {(range: Params, signal: AbortSignal) => Promise<number>} */
  const countCalls = async (range, signal) =>
    (await client.get("calls", { ...filtersOf(store.state.params), ...range, max_results: 1 }, signal)).total;

  /** @param {AbortSignal} signal */
  async function loadPage(signal) {
    const { params } = store.state;
    const { before, after } = params;
    const range = before ? { before_id: before } : after ? { after_id: after } : { offset: -PAGE };
    const answer = members(await client.text("calls", { ...filtersOf(params), ...range, max_results: PAGE }, signal));
    const entries = elements(answer.get("calls") ?? "[]")
      .map(readEntry)
      .reverse();
    const rest = Number(answer.get("total")) - entries.length;
    let [older, newer] = range.after_id ? [0, rest] : [rest, 0];
    if (entries.length && range.after_id) older = await countCalls({ before_id: entries.at(-1)?.id }, signal);
    if (entries.length && range.before_id) newer = await countCalls({ after_id: entries[0].id }, signal);
    // Reading may have begun while the page was on its way.
    if (!holding()) store.set({ entries, older, newer, arrived: 0, outdated: false });
  }

  /**
   * Counts the new calls, and shows how those on the page have ended.
   * @param {AbortSignal} signal
   */
  async function refreshInPlace(signal) {
    const { entries, newer, arrived, running } = store.state;
    /** @param {Entry} entry */
    async function refresh(entry) {
      const mayHaveEnded = entry.status === "running" && !running.calls.some(({ id }) => id === entry.id);
      if (!mayHaveEnded && entry.status !== "pending") return entry;
      const json = await client.text(path("calls", `${entry.id}`), {}, signal).catch(() => "");
      return json ? { ...readEntry(json), open: entry.open } : entry;
    }
    const refreshed = await Promise.all(entries.map(refresh));
    const now = await countCalls({ after_id: entries[0].id }, signal);
    store.set({ entries: refreshed, newer: now, arrived: Math.max(0, arrived + now - newer) });
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const { tool: tool_name, caller, agent } = store.state.params;
    const query = { tool_name, caller, agent, status: "running", max_results: RUNNING_SHOWN };
    try {
      store.set({ running: await client.get("calls", query, signal) });
      if (!holding()) await loadPage(signal);
      if (holding()) await refreshInPlace(signal);
    } catch (error) {
      // The rows of other filters would pass for the answer.
      if (store.state.outdated && !signal.aborted) store.set({ entries: [], older: 0, newer: 0 });
      throw error;
    }
  }

  /** @param {AbortSignal} signal */
  async function loadKnown(signal) {
    /** @type {Stats} */
    const { tools, callers } = await client.get("stats", {}, signal);
    store.set({ known: { tools: tools.map(({ name }) => name), callers: callers.map(({ name }) => name) } });
  }
  // The list reports what is wrong with the history.
  const reloadKnown = live(context, [], loadKnown, () => {});

  /** @type {(changes: Route["params"]) => Route["params"]} */
  const firstPage = (changes) => ({ ...store.state.params, before: "", after: "", ...changes });
  /** @type {(name: string) => (value: string) => void} */
  const filter = (name) => (value) => context.go({ ...route, params: firstPage({ [name]: value.trim() }) }, true);

  function showLatest() {
    const { before, after } = store.state.params;
    element.focus();
    if (before || after) context.go({ ...route, params: firstPage({}) });
    else loadAgain(store.state.params);
  }

  /** @param {Route["params"]} params */
  function loadAgain(params) {
    store.set({ params, outdated: true, opened: [], arrived: 0 });
    element.scrollTop = 0;
    reload();
  }

  function filters({ params, known, entries } = store.state) {
    const tools = new Set([...known.tools, ...entries.map(({ tool }) => tool)]);
    /** @param {{ target: HTMLInputElement }} event */
    const onchange = ({ target }) => filter("tool")(target.value);
    return [
      h("input", {
        type: "search",
        list: "called-tools",
        value: params.tool,
        placeholder: "Tool's full name",
        "aria-label": "Tool",
        onchange,
        // The button that empties a search box sends no change event.
        oninput: (/** @type {{ target: HTMLInputElement }} */ event) => event.target.value || onchange(event),
      }),
      h(
        "datalist",
        { id: "called-tools" },
        [...tools].sort().map((name) => h("option", { key: name, value: name })),
      ),
      callerFilter(client, [...known.callers, ...entries.map(({ caller }) => caller)], params.caller, filter("caller")),
      select("Status", STATUSES, params.status, filter("status")),
      period(params.period, filter("period")),
      params.agent && button(`Stop filtering by agent ${params.agent}`, () => filter("agent")("")),
    ];
  }

  /** Its height never changes, so nothing below it moves. */
  function ticker({ outdated, running, arrived, entries, older, newer } = store.state) {
    const names = running.calls.map(({ id, tool }) => h("a.name", { key: id, href: href("activity", `${id}`) }, tool));
    return [
      h("small", (!outdated || entries.length > 0) && count(older + entries.length + newer, "call")),
      running.total > 0 &&
        h("section", { "aria-label": "Running calls" }, badge(`${exact(running.total)} running`, "info"), names),
      arrived > 0 && button(count(arrived, "new call"), showLatest, "primary"),
    ];
  }

  function footer({ params, outdated, entries, older, newer } = store.state) {
    if (entries.length) {
      const newerPage = firstPage(newer > PAGE ? { after: `${entries[0].id}` } : {});
      const paged = params.before || params.after;
      return h(
        "div.bar.wide.end",
        paged && link("Newer", "activity", "", newerPage),
        older > 0 && link("Older", "activity", "", firstPage({ before: `${entries.at(-1)?.id}` })),
      );
    }
    if (outdated) return null;
    if (![params.before, params.after, ...Object.values(filtersOf(params))].some(Boolean)) {
      return empty("No calls yet", "Calls from agents, the command line and this panel show here.");
    }
    const note = "Usage also counts older calls, which the history no longer keeps.";
    return empty("No calls match", note, link("Show all calls", "activity"));
  }

  /** @param {{ target: Element }} event */
  function noteOpened({ target }) {
    const row = target.closest("summary")?.parentElement;
    if (row) store.set({ opened: [...store.state.opened, row] });
  }

  const list = mount(h("div.entries", { onclick: noteOpened }), [store], () => store.state.entries.map(row));
  const controls = mount(
    h("div.bar.filters", { onpointerenter: reloadKnown, onfocusin: reloadKnown }),
    [store],
    filters,
  );
  const { element, reload } = page(
    context,
    { title: "Activity", controls, events: ["call"], load },
    mount(h("div.ticker"), [store], ticker),
    list,
    mount(h("div"), [store], footer),
  );
  return {
    element,
    show({ id, params }) {
      if (id) return false;
      if (params !== store.state.params) loadAgain(params);
    },
  };
}
