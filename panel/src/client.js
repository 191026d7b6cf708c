/** @import { AgentParams, Context, Me, Params, Problem } from "./shapes.js" */
import { Store } from "./store.js";

/** @typedef {{ method?: string, params?: Params, body?: string, signal?: AbortSignal, accept?: string, headers?: Record<string, string> }} Options */

const SCOPES = ["read", "call", "admin"];
/** The event stream sends a comment every 15 s. */
const SILENCE_MS = 40_000;

export class ApiError extends Error {
  /** @param {{ error: string, code?: string, details?: Problem[], ran?: string }} answer */
  constructor({ error, code, details, ran }) {
    super(error);
    this.code = code;
    this.details = details ?? [];
    this.ran = ran;
    /** Whether the token itself was refused, so that trying it again is useless. */
    this.badToken = false;
  }
}

const corsAdvice = () =>
  `Toolrack answers, but the browser blocks its answers. The likely cause is CORS: start Toolrack with --cors-origin ${location.origin}`;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {(...segments: string[]) => string} */
export const path = (...segments) => segments.map(encodeURIComponent).join("/");

/** @param {Params} params blank ones are left out, and a list is repeated */
export function query(params) {
  const pairs = Object.entries(params).flatMap(([key, all]) =>
    [all].flat().flatMap((one) => (one ? [[key, `${one}`]] : [])),
  );
  const text = `${new URLSearchParams(pairs)}`;
  return text && `?${text}`;
}

/** The API for one token. It emits the API's events, each with its text as `json`, and `unauthorized` and `exchange`. */
export class Client extends EventTarget {
  /** @type {Me} */
  me = { name: "", scope: "read", profile: "", agent: "", locked: false };
  /** `problem` says why no events arrive, and is "" while they do. */
  connection = new Store({ problem: "" });
  /** Each request waits for this, so that an expired token can be replaced first. */
  ready = async () => {};
  #token;

  /**
   * @param {string | URL} base the panel's folder
   * @param {string} token
   * @param {AgentParams} [about] the agent that every request is about
   */
  constructor(base, token, about = {}) {
    super();
    this.about = about;
    this.root = new URL("api/v2/", base).href;
    this.#token = token;
  }

  /**
   * A client with this token for one agent, which has that agent's events until `signal` ends.
   * @type {(about: AgentParams, signal: AbortSignal) => Client}
   */
  forAgent(about, signal) {
    const client = new Client(new URL("../..", this.root), this.#token, about);
    client.me = this.me;
    client.ready = this.ready;
    this.on("token", signal, () => client.replaceToken(this.#token));
    for (const type of ["unauthorized", "exchange"]) client.on(type, signal, (detail) => this.emit(type, detail));
    client.watch(signal);
    return client;
  }

  /** @type {(route: string, params?: Params) => string} */
  url(route, params) {
    return this.root + route + query({ ...this.about, ...params });
  }

  /**
   * Asks what the token may do. That needs no agent, so it works before the agent is registered.
   * @type {(signal: AbortSignal) => Promise<Me>}
   */
  identify(signal) {
    return this.get("me", { agent: "", caller: "" }, signal);
  }

  /**
   * Sends this token from now on. Requests in flight go on, and the event stream starts again.
   * @param {string} token
   */
  replaceToken(token) {
    this.#token = token;
    this.emit("token");
  }

  /** @type {(type: string, detail?: unknown) => void} */
  emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  /** @type {(type: string, signal: AbortSignal, listener: (detail: any) => void) => void} */
  on(type, signal, listener) {
    this.addEventListener(type, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
  }

  /**
   * Says why this token cannot do something, or returns "".
   * @param {string} scope "change" is admin, on a Toolrack that is not locked
   * @param {string} action
   */
  refusal(scope, action) {
    const needed = scope === "change" ? "admin" : scope;
    if (SCOPES.indexOf(this.me.scope) < SCOPES.indexOf(needed)) {
      return `${action} needs a token with the ${needed} scope; this one has ${this.me.scope}.`;
    }
    return scope === "change" && this.me.locked ? `${action} is off, because Toolrack runs with --locked.` : "";
  }

  /** @type {(route: string, options?: Options) => Promise<Response>} */
  async send(route, options = {}) {
    const { params = {}, accept = "application/json", ...init } = options;
    await this.ready();
    const token = this.#token;
    const headers = new Headers({ ...init.headers, Accept: accept, Authorization: `Bearer ${token}` });
    if (init.body) headers.set("Content-Type", "application/json");
    const response = await fetch(this.url(route, params), { ...init, headers, cache: "no-cache" }).catch(async () => {
      // A request that changes something may have arrived, so its failure is not blamed on CORS.
      const blocked = !init.method && (await this.#answersWithoutCors(init.signal));
      throw new ApiError(blocked ? { code: "cors", error: corsAdvice() } : { error: "Toolrack cannot be reached." });
    });
    if (response.ok) return response;
    const answer = await response.json().catch(() => null);
    const error = new ApiError(answer?.error ? answer : { error: `The answer was HTTP ${response.status}.` });
    // Retry-After marks a token that could not be checked, because its issuer is down.
    error.badToken = response.status === 401 && !response.headers.has("Retry-After");
    if (!error.badToken) throw error;
    // The token may have expired on the way. A request that got a 401 has not run, so it can be sent again.
    await this.ready();
    if (token !== this.#token) return this.send(route, options);
    this.emit("unauthorized", error);
    throw error;
  }

  /**
   * A browser does not tell a script why a request failed, but a request that needs no CORS tells the cases apart.
   * @param {AbortSignal} [signal]
   */
  async #answersWithoutCors(signal) {
    const probe = new URL("../../healthz", this.root);
    if (probe.origin === location.origin) return false;
    return fetch(probe, { mode: "no-cors", cache: "no-store", signal }).then(Boolean, () => false);
  }

  /** @type {(route: string, params?: Params, signal?: AbortSignal) => Promise<string>} */
  async text(route, params, signal) {
    return (await this.send(route, { params, signal })).text();
  }

  /** @type {(route: string, params?: Params, signal?: AbortSignal) => Promise<any>} */
  async get(route, params, signal) {
    return JSON.parse(await this.text(route, params, signal));
  }

  /**
   * Yields server-sent events as [type, data]. A plain answer counts as a `result`.
   * @param {string} route
   * @param {Options} options
   */
  async *stream(route, options) {
    const response = await this.send(route, { ...options, accept: "text/event-stream, application/json" });
    if (!response.body || !response.headers.get("Content-Type")?.includes("event-stream")) {
      yield ["result", await response.text()];
      return;
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let [rest, type, data] = ["", "", ""];
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("event:")) type = line.slice(6).trim();
        else if (line.startsWith("data:")) data += line.slice(5);
        else if (!line.trim()) {
          yield [type, data];
          type = data = "";
        }
      }
    }
  }

  /**
   * Passes on the API's events until `signal` ends. A hidden tab lets go of its
   * stream, because a browser allows all tabs together six connections to a host.
   * @param {AbortSignal} signal
   */
  async watch(signal) {
    for (let failures = 0; !signal.aborted; ) {
      const attempt = new AbortController();
      const either = AbortSignal.any([signal, attempt.signal]);
      const interrupted = new Promise((resolve) => either.addEventListener("abort", resolve));
      document.addEventListener("visibilitychange", () => attempt.abort(), { signal: either });
      this.on("token", either, () => attempt.abort());
      if (document.hidden) {
        await interrupted;
        continue;
      }
      const { heard, error } = await this.#listen(either);
      if (either.aborted) continue;
      if (heard) failures = 0;
      this.connection.set({ problem: error?.message ?? "Connection lost. Reconnecting…" });
      if (error?.badToken) await interrupted;
      else await Promise.race([interrupted, sleep(Math.min(5000, 250 * 2 ** failures++))]);
      attempt.abort();
    }
  }

  /**
   * Reads one event stream to its end. `error` is set when the cause of that is known.
   * @param {AbortSignal} signal
   * @returns {Promise<{ heard: boolean, error?: ApiError }>}
   */
  async #listen(signal) {
    const silence = new AbortController();
    const watchSilence = () => setTimeout(() => silence.abort(), SILENCE_MS);
    let [heard, timer] = [false, watchSilence()];
    try {
      for await (const [type, data] of this.stream("events", { signal: AbortSignal.any([signal, silence.signal]) })) {
        clearTimeout(timer);
        [heard, timer] = [true, watchSilence()];
        if (type === "hello") this.connection.set({ problem: "" });
        if (type) this.emit(type, { ...JSON.parse(data), json: data });
      }
    } catch (error) {
      if (error instanceof ApiError && error.code) return { heard, error };
    } finally {
      clearTimeout(timer);
    }
    return { heard };
  }
}

/**
 * Loads now, after a reconnect and after any of `events`, which are merged while a load runs.
 * The function returned loads at once, and cancels the load before it.
 * @param {Context} context
 * @param {string[]} events
 * @param {(signal: AbortSignal) => Promise<unknown>} load
 * @param {(error?: Error) => void} done told how each load ended
 */
export function live({ client, signal }, events, load, done) {
  /** @type {AbortController | undefined} */
  let running;
  let again = false;
  async function reload() {
    running?.abort();
    const own = new AbortController();
    const either = AbortSignal.any([signal, own.signal]);
    running = own;
    again = false;
    await load(either).then(
      () => either.aborted || done(),
      (error) => either.aborted || done(error),
    );
    await sleep(250);
    if (either.aborted) return;
    running = undefined;
    if (again) reload();
  }
  for (const type of ["hello", ...events]) {
    client.on(type, signal, () => {
      if (running) again = true;
      else reload();
    });
  }
  reload();
  return () => void reload();
}
