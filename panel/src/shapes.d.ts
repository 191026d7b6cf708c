// The shapes that the modules share. This file is for the type check only, and is not served.
import type { Client } from "./client.js";
import type { Runner } from "./runner.js";

export type Child = Node | string | number | false | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
/** The element that "tag" or "tag.class" makes. */
export type Tag<Spec> = Spec extends `${infer Name}.${string}`
  ? Tag<Name>
  : Spec extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Spec]
    : HTMLElement;

export type Params = Record<string, string | number | string[] | undefined>;

/** Names an agent. Ids are each caller's own, so `caller` says whose it is. */
export type AgentParams = { agent?: string; caller?: string };

export interface Route {
  view: string;
  id: string;
  params: Record<string, string>;
}

/** What a view is given. All that it starts must end with `signal`. */
export interface Context {
  client: Client;
  signal: AbortSignal;
  /** The profile that an admin is previewing. */
  profile?: string;
  /** Forms that were touched, by key, so that they outlive their view. */
  runners: Map<string, Runner>;
  go(route: Route, replace?: boolean): void;
}

export interface View {
  element: HTMLElement;
  /** Follows a change of route. A view that lacks it, or that returns false, is made anew. */
  show?(route: Route): unknown;
}

/** One kind of thing that the two panes can browse. */
export interface Collection<Item> {
  noun: string;
  /** The events after which it is loaded again. */
  events: string[];
  facets: Record<string, (item: Item) => string[]>;
  load(signal: AbortSignal): Promise<Item[]>;
  search(query: string, items: Item[], signal: AbortSignal): Promise<Item[]> | Item[];
  /** Says why the latest search was ranked less well than it could be. */
  searchNotice?(): string | undefined;
  key(item: Item): string;
  row(item: Item): Child;
  /** Asks why a search found nothing, and returns a view of the answer. */
  whyNone?(query: string, signal: AbortSignal): Promise<() => Child>;
  note?(shown: Item[]): string;
  detail(context: Context, route: Route, known?: Item): HTMLElement;
}

/** An addition to a tool's page. It returns what to call with each version of the tool. */
export type Extra = (
  context: Context,
  slots: { actions: HTMLElement; side: HTMLElement; reload(): void },
  route: Route,
) => (tool: ToolDetail) => void;

/** Something to run: a tool, a prompt or a resource. */
export interface Task {
  name: string;
  verb: string;
  form: Field;
  path: string;
  /** The request's body for these arguments; both are JSON text. `interactive` offers to answer questions. */
  body(args: string, interactive?: boolean): string | Promise<string>;
  /** Why it cannot run now. */
  blocked: string;
  /** Why to ask first. */
  risk?: string;
}

export interface RunnerState {
  task: Task;
  /** The arguments, once they have been edited. */
  draft?: Value;
  asJson: boolean;
  faults: Fault[];
  note?: string;
  /** The curl command, and whether it reached the clipboard. */
  copied?: { command: string; done: boolean };
  confirming?: boolean;
  /** The latest run, which is under way until it has an outcome. */
  run?: Run;
}

export interface Run {
  args: string;
  controller: AbortController;
  progress?: Progress;
  /** What its server waits for now. */
  question?: Question;
  outcome?: Outcome;
  /** The arguments were edited while it ran. */
  edited?: boolean;
}

export interface QuestionState {
  value: Value;
  faults: Fault[];
  /** An answer has been sent. */
  busy?: boolean;
  problem?: string;
}

/** How a call went. `result` is JSON text, and `cut` the beginning of one too long to keep. */
export interface Outcome {
  status: string;
  id?: number;
  ms?: number | null;
  collapsed?: boolean;
  result?: string;
  cut?: string;
  problems?: Problem[];
  /** Of a failure: whether the tool ran, as "no", "maybe" or "yes". */
  ran?: string;
  error?: string | null;
}

export interface Exchange {
  name: string;
  args: string;
  outcome: Promise<Outcome>;
}

/** A value in a form. It has `json`, `members` or `items`, or none of them while it is unanswered. */
export interface Value {
  json?: string;
  members?: Map<string, Value>;
  items?: Value[];
  /** Nobody added this object, so it is sent only while one of its members is. */
  implied?: boolean;
  /** The text in a number's or JSON's control, and why it gives no `json`. */
  typed?: string;
  syntax?: "number" | "json";
  error?: string;
  /** A union's chosen variant, and the members that were entered for its others. */
  variant?: number;
  setAside?: Map<string, Value>;
  /** What a button such as `null` replaced, and brings back when it is pressed again. */
  replaced?: Value;
}

export interface Fault {
  path: string[];
  message: string;
}

/** One place in a form, with the faults at it and below it. */
export interface Place {
  field: Field;
  value: Value;
  path: string[];
  id: string;
  faults: Fault[];
  /** Replaces the value. `at` is the path that was edited, if that lies further in. */
  change(value: Value, at?: string[]): void;
}

export type Control = (place: Place, attributes: Attributes) => HTMLElement;

// The rest is what the API sends: see openapi.yaml.

export interface Me {
  name: string;
  scope: string;
  profile: string;
  /** The agent that the token is confined to, or "". */
  agent: string;
  locked: boolean;
  person?: Person;
}

export interface Person {
  name: string;
  email: string;
}

export interface Tool {
  name: string;
  desc: string;
  server: string;
  kind: string;
  digest: string;
  tokens: number;
  is_mcp: boolean;
  is_available: boolean;
  disabled_by_default: boolean;
  enabled: boolean;
  callable: boolean;
  read_only: boolean | null;
  destructive: boolean | null;
  needs_confirmation?: boolean;
  held?: boolean;
  /** Set for an agent's own tool. */
  runs_in?: "host";
  /** An admin's override of `enabled`. */
  switch: boolean | null;
}

export interface ToolDetail extends Tool {
  title: string;
  alias: string;
  instructions: string;
  instructions_html: string;
  breaking?: boolean;
  diff?: string;
  diff_summary?: string;
  block_types: string[];
  parameters: { name: string; type: string; description: string; required: boolean }[];
  form: Field;
  stale: boolean;
  refresh_error?: string;
  warning?: string;
}

export interface Field {
  type: string;
  name?: string;
  title?: string;
  description?: string;
  required?: boolean;
  nullable?: boolean;
  default?: string;
  format?: string;
  constraints?: string[];
  options?: { label: string; json: string }[];
  fields?: Field[];
  items?: Field;
  variants?: Field[];
}

export interface Question {
  id: string;
  server: string;
  /** As the server sent it, so its members may have any type. */
  request: { message?: unknown; url?: unknown };
  /** null if the server asks to open a URL. */
  form: Field | null;
}

export interface Confirmation {
  id: string;
  type: "confirm";
  call_id: number;
  tool: string;
  caller: string;
  agent: string;
  request: { masked: boolean };
  expires_at: string;
  /** The arguments, as they are shown. */
  text: string;
}

export interface Problem {
  path: string;
  message: string;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface Prompt {
  name: string;
  server: string;
  title?: string;
  description: string;
  arguments: { name: string; title?: string; description: string; required: boolean }[];
}

/** A resource has a `uri`, and a template a `uriTemplate` and `variables`. */
export interface Resource {
  name: string;
  server: string;
  title?: string;
  description?: string;
  mimeType?: string;
  uri?: string;
  uriTemplate?: string;
  variables?: { name: string; type: string; required: boolean }[];
}

export interface Server {
  name: string;
  state: string;
  transport: string;
  protocol_version: string;
  source: string;
  capabilities: Record<string, number>;
  tokens: number;
  diagnosis: { code: string; message: string; hint: string } | null;
  warnings: string[];
  definition: ServerEntry | null;
  etag: string;
  held: number;
  instructions: string;
  held_instructions: { text: string; digest: string; approved: string } | null;
  recent_crashes: number;
  signed_in: boolean;
  needs_sign_in: boolean;
  editable: boolean;
  pinned: boolean;
  oauth: boolean;
  connection: string;
  credentials: string[];
  missing_credentials: string[];
}

/** What one caller has set up for a server that is not shared. */
export interface Account {
  caller: string;
  signed_in: boolean;
  credentials: string[];
  changed_at: string;
  state: string;
  problem: string;
  tools: number;
  held: number;
}

/** The process or session that one caller or agent has of a server. */
export interface Connection {
  caller: string;
  agent: string;
  state: string;
  opened_at: string;
  busy: boolean;
  problem: string;
}

/** One entry of an mcpServers map. It may have other keys. */
export interface ServerEntry {
  type?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
  disabled?: boolean;
  pinned?: boolean;
}
export interface HeldTool extends Pick<Tool, "name" | "server" | "digest" | "held"> {
  breaking: boolean;
  diff: string;
  diff_summary: string;
}
export interface Servers {
  servers: Server[];
  config_error: string | null;
  store_error: string | null;
  warnings: string[];
}

export interface LogLine {
  seq: number;
  at: string;
  stream: string;
  text: string;
  caller?: string;
  agent?: string;
}

export interface Profile {
  name: string;
  tools: number;
  tokens: number;
}

export interface Call {
  id: number;
  tool: string;
  caller: string;
  agent: string;
  reported: boolean;
  status: string;
  started_at: string;
  duration_ms: number | null;
  collapsed: boolean;
  error: string | null;
  truncated: { arguments?: string; result?: string } | null;
  payload_dropped: boolean;
  request_id: string;
  traceparent: string;
}

export interface AuditEntry {
  id: number;
  at: string;
  caller: string;
  action: string;
  target: string;
  outcome: string;
  detail: string;
  request_id: string;
}

export interface Agent {
  id: string;
  host: string;
  title: string;
  caller: string;
  profile: string;
  include: string[];
  exclude: string[];
  via: "api" | "mcp";
  state: "active" | "gone";
  started_at: string;
  last_seen: string;
  listed_at: string | null;
  missed: string[];
}

export interface AgentEvent {
  at: string;
  type: "started" | "added" | "removed" | "listed" | "gone" | "back";
  server: string;
  count: number;
  tools: string[];
  code?: string;
  message?: string;
}

export interface Reason {
  code: string;
  message: string;
  hint: string;
}

export interface Explanation extends Reason {
  tool: string;
  usable: boolean;
  reasons: Reason[];
}

export interface Tally {
  calls: number;
  failures: number;
}

export interface Stats {
  total_calls: number;
  failed_calls: number;
  success_rate: number;
  by_kind: Record<string, number>;
  tools: (Tally & { name: string; p50_ms: number; p95_ms: number })[];
  callers: (Tally & { name: string })[];
  timeline: (Tally & { at: string })[];
  bucket_seconds: number;
}

export interface Change {
  id: number;
  tool: string;
  at: string;
  type: string;
  digest: string;
  breaking: boolean;
  summary: string;
  diff: string;
  broken_calls: number;
}
