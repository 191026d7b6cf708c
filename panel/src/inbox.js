// The questions that wait for this token: calls to confirm, and what servers have asked.
/** @import { Confirmation, Context, Question, View } from "./shapes.js" */
import { Actions } from "./actions.js";
import { path } from "./client.js";
import { h } from "./dom.js";
import { elements, members, pretty } from "./json.js";
import { agentLink, link, page, when } from "./page.js";
import { keep } from "./patch.js";
import { callerName } from "./people.js";
import { questionView } from "./question.js";
import { mount, Store } from "./store.js";
import { visible } from "./visible.js";
import { button, count, empty, notice } from "./widgets.js";

const PAGE = 50;
/** Longer arguments are shown on request, and cannot be approved before that. */
const SHOWN_CHARACTERS = 50_000;
/** How long Approve is off after the cards have moved, so that a click meant for one call cannot run another. */
const PAUSE_MS = 1000;

/**
 * Arguments with every key and digit that will be sent. A needless escape, such as "\u0072" for "r", is undone, so
 * that a caller cannot make them hard to read. A string's lines are shown as lines. Very long arguments are not
 * indented, which could make them a hundred times longer.
 * @param {string} json
 */
const readable = (json) =>
  visible(
    (json.length > SHOWN_CHARACTERS ? json : pretty(json)).replace(/\\(?:u[\da-fA-F]{4}|.)/g, (written) => {
      const character = JSON.parse(`"${written}"`);
      if (character === "\n") return "\\n\n";
      return character < " " || '"\\'.includes(character) ? written : character;
    }),
  );

/** @typedef {(Question & { type: "elicitation" }) | Confirmation} Item */
/** @typedef {(items: Item[]) => Item[]} Change */

/**
 * A question of a type that the panel cannot answer gives no item.
 * @type {(json: string) => Item[]}
 */
function readItem(json) {
  const item = JSON.parse(json);
  if (item.type === "confirm") return [{ ...item, text: readable(members(json).get("arguments") ?? "") }];
  return item.type === "elicitation" ? [item] : [];
}

/** @type {(context: Context) => View} */
export function inbox(context) {
  const { client, signal } = context;
  const store = new Store({
    items: /** @type {Item[] | undefined} */ (undefined),
    limit: PAGE,
    /** The ids of the long calls that are shown whole. */
    unfolded: /** @type {string[]} */ ([]),
    /** For each recent change to the list, the first place that it has affected. */
    moves: /** @type {number[]} */ ([]),
  });
  const actions = new Actions(context);

  /** @param {Item[]} items */
  function show(items) {
    // A card that is only gone counts too, since its caller may send another call to take its place.
    const moved = store.state.items?.findIndex((item, i) => item !== items[i]) ?? -1;
    store.set({ items });
    if (moved < 0) return;
    store.set({ moves: [...store.state.moves, moved] });
    setTimeout(() => store.set({ moves: store.state.moves.slice(1) }), PAUSE_MS);
  }

  /**
   * The changes that arrive during a load, whose answer may be older than they are.
   * @type {Change[] | undefined}
   */
  let duringLoad;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    duringLoad = [];
    try {
      const list = members(await client.text("questions", {}, signal)).get("questions") ?? "[]";
      // A question never changes, and what has been typed for one is kept by its object.
      const known = new Map(store.state.items?.map((item) => [item.id, item]));
      const loaded = elements(list).flatMap((json) => known.get(JSON.parse(json).id) ?? readItem(json));
      show(duringLoad.reduce((items, change) => change(items), loaded));
    } finally {
      duringLoad = undefined;
    }
  }

  /** @param {Change} change */
  function apply(change) {
    duringLoad?.push(change);
    if (store.state.items) show(change(store.state.items));
    else if (!duringLoad) result.reload();
  }

  /** @param {{ id: string, json: string }} question */
  function add({ id, json }) {
    const item = store.state.items?.find((item) => item.id === id) ?? readItem(json);
    apply((items) => (items.some((item) => item.id === id) ? items : items.concat(item)));
  }

  /** @param {{ id: string }} question */
  const remove = ({ id }) => apply((items) => items.filter((item) => item.id !== id));

  /** @type {(id: string, action: string) => Promise<void>} */
  async function answer(id, action) {
    await client.send(path("questions", id, "answer"), { method: "POST", body: JSON.stringify({ action }) });
    remove({ id });
  }

  /** @type {(call: Confirmation, place: number) => ReturnType<typeof h>} */
  function card({ id, call_id, tool, caller, agent, request, expires_at, text }, place) {
    const { unfolded, moves } = store.state;
    const moved = moves.some((first) => first <= place);
    const cut = text.length > SHOWN_CHARACTERS && !unfolded.includes(id);
    const refusal = cut ? "Show all of the arguments first." : moved ? "The list has just moved." : "";
    const unfold = () => store.set({ unfolded: [...unfolded, id] });
    return h(
      "article.confirmation.card.stack",
      { key: id, "aria-label": `Call ${call_id} of ${tool}` },
      h(
        "div.bar",
        h("h3.name.grow", link(visible(tool), "tools", tool)),
        h("small", "Expires at ", when(expires_at)),
        h("small", link(`Call ${call_id}`, "activity", `${call_id}`)),
      ),
      h(
        "p",
        [
          "Called by ",
          visible(caller) === caller
            ? callerName(caller, "strong", { "data-email": true })
            : h("strong", visible(caller)),
        ],
        agent && [", as the agent ", agentLink(agent, caller)],
        ", with these arguments:",
      ),
      h("pre", cut ? text.slice(0, SHOWN_CHARACTERS) : text),
      request.masked && notice("warn", "The arguments hold a secret. It is shown as ***, but the tool will get it."),
      h(
        "div.bar",
        actions.button("answer", "Approve", () => answer(id, "accept"), { refusal, look: "primary" }),
        actions.button("answer", "Decline", () => answer(id, "decline")),
        cut && button(`Show all ${count(text.length, "character")}`, unfold),
      ),
    );
  }

  function view() {
    const { items, limit } = store.state;
    return [
      // It is not on a card, since an answer that comes too late finds its card gone.
      actions.alert("answer"),
      items
        ?.slice(0, limit)
        .map((item, place) =>
          item.type === "confirm" ? card(item, place) : keep(item.id, () => questionView(client, item, signal)),
        ),
      items?.length === 0 && empty("Nothing waits for you", "A call that needs an admin's confirmation waits here."),
      items && items.length > limit && button("Show more", () => store.set({ limit: limit + PAGE })),
    ];
  }

  client.on("question", signal, add);
  client.on("question_closed", signal, remove);
  const result = page(context, { title: "Inbox", events: [], load }, mount(h("div.stack"), [store, actions], view));
  return result;
}
