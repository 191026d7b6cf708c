// Prompts, resources and templates: what a server offers beside its tools.
/** @import { Context, Field, Offer, Route, Runner, Shelf, Task, View } from "./shapes.js" */
import { catalog } from "./catalog.js";
import { live, path } from "./client.js";
import { fill, h } from "./dom.js";
import { qualified, rowLines } from "./list.js";
import { link } from "./page.js";
import { runnerFor } from "./runner.js";
import { facts } from "./tool.js";
import { barred } from "./try.js";
import { expand, variables } from "./uri-template.js";
import { alerts, badge } from "./widgets.js";

/** @param {Offer} offer */
const address = (offer) => offer.uri ?? offer.uriTemplate;

/** @param {Offer} offer */
const nameOf = (offer) => (address(offer) ? offer.name || address(offer) : qualified(offer));

/** @type {(context: Context, route: Route) => View} */
export const offers = (context, route) => catalog(context, route, offerShelf(context, route.view.slice(0, -1)));

/** @type {(context: Context, noun: string) => Shelf<Offer>} */
function offerShelf({ client, profile }, noun) {
  /** @type {Shelf<Offer>} */
  const shelf = {
    noun,
    events: ["server"],
    facets: { server: (offer) => [offer.server] },
    async load(signal) {
      const { prompts, resources, templates } = await client.get(`${noun}s`, { profile }, signal);
      return prompts ?? [...resources, ...templates];
    },
    search: (words, offers) =>
      offers.filter((offer) => {
        const text = [offer.name, offer.description, address(offer)].join(" ").toLowerCase();
        return words.split(/\s+/).every((word) => text.includes(word.toLowerCase()));
      }),
    key: (offer) => (address(offer) ? `${offer.server}.${address(offer)}` : offer.name),
    row: (offer) =>
      rowLines(
        nameOf(offer),
        address(offer) && offer.server,
        address(offer) ?? offer.description,
        offer.uriTemplate && badge("template"),
      ),
    detail: (context, { id }) => offerPage(context, shelf, id),
  };
  return shelf;
}

/** @type {(context: Context, shelf: Shelf<Offer>, id: string) => HTMLElement} */
function offerPage(context, shelf, id) {
  const [about, side, problem] = [h("div.stack"), h("div"), alerts()];
  /** @type {Runner | undefined} */
  let runner;
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const offer = (await shelf.load(signal)).find((own) => shelf.key(own) === id);
    if (!offer) throw new Error(`There is no ${shelf.noun} ${id}.`);
    fill(
      about,
      h("h2.name", nameOf(offer)),
      offer.description && h("p.lead", offer.description),
      facts({
        Server: link(offer.server, "servers", offer.server),
        URI: address(offer) && h("code", address(offer)),
        Type: offer.mimeType,
      }),
    );
    const task = taskFor(context, offer, id);
    if (runner) return runner.update(task);
    runner = runnerFor(context, task);
    fill(side, runner.element);
  }
  live(context, shelf.events, load, problem.report);
  return h("article.stack.narrow", about, problem.element, side);
}

/** @type {(context: Context, offer: Offer, name: string) => Task} */
function taskFor(context, offer, name) {
  const { server, uri, uriTemplate = "" } = offer;
  /** @type {Field} */
  const form = {
    type: "object",
    fields: (offer.arguments ?? variables(uriTemplate)).map((own) => ({ ...own, type: "string" })),
  };
  if (!address(offer)) {
    const blocked = barred(context, "Getting a prompt");
    return {
      name,
      form,
      blocked,
      verb: "Get",
      path: path("prompts", name, "get"),
      body: (args) => `{"arguments":${args}}`,
    };
  }
  return {
    name,
    form,
    blocked: barred(context, "Reading a resource"),
    verb: "Read",
    path: "resources/read",
    body: (args) => JSON.stringify({ server, uri: uri ?? expand(uriTemplate, JSON.parse(args)) }),
  };
}
