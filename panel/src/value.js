// The arguments that are being edited. The form and the JSON editor are two views of one Value, and showing a value
// never changes it. Values are immutable: each edit returns a new one. Nothing here touches the page.
/** @import { Fault, Field, Value } from "./shapes.js" */
import { check, compact, elements, members } from "./json.js";

/** @type {Value} */
export const UNANSWERED = {};

/** A longer list is edited as JSON, because a field for each item would make typing slow. */
const MAX_ITEMS = 200;

/**
 * The JSON text that a value sends, or undefined if it is unanswered.
 * @param {Value} value
 * @returns {string | undefined}
 */
export function jsonOf({ json, items, members, implied }) {
  if (items) return `[${items.flatMap((item) => jsonOf(item) ?? []).join()}]`;
  if (!members) return json;
  const pairs = [...members].flatMap(([key, member]) => {
    const text = jsonOf(member);
    return text ? `${JSON.stringify(key)}:${text}` : [];
  });
  return pairs.length || !implied ? `{${pairs.join()}}` : undefined;
}

/** @type {(value: Value) => Map<string, Value>} */
const membersOf = (value) =>
  value.members ?? new Map(Array.from(members(value.json ?? ""), ([key, json]) => [key, { json }]));

/** @type {(value: Value) => Value[]} */
export const itemsOf = ({ items, json }) =>
  items ?? (json?.[0] === "[" ? elements(json).map((json) => ({ json })) : []);

/** @type {(text: string) => Value} */
export const fromText = (text) => (text ? { json: JSON.stringify(text) } : UNANSWERED);

/** @type {(typed: string) => Value} */
export function fromJson(typed) {
  if (!typed.trim()) return { typed, syntax: "json" };
  const error = check(typed);
  return error ? { typed, syntax: "json", error } : { typed, syntax: "json", json: compact(typed) };
}

/**
 * Also takes the spellings that JSON refuses, such as .5, 5., +5 and 007.
 * @type {(typed: string) => Value}
 */
export function fromNumber(typed) {
  if (!typed.trim()) return { typed, syntax: "number" };
  const [, sign, whole, fraction, exponent = ""] =
    /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(typed.trim()) ?? [];
  if (whole === undefined) return { typed, syntax: "number", error: "Enter a number, such as 42." };
  return { typed, syntax: "number", json: `${sign ?? ""}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}` };
}

/**
 * What a field holds before anyone edits it: nothing, unless it is required and has a default or only one choice.
 * @type {(field: Field) => Value}
 */
export function initial(field) {
  if (!field.required) return UNANSWERED;
  if (field.default) return { json: compact(field.default) };
  if (field.options?.length === 1) return { json: field.options[0].json };
  return field.type === "object" ? { ...added(field), implied: true } : UNANSWERED;
}

/**
 * What a field holds when the user has just added it.
 * @type {(field: Field) => Value}
 */
export function added(field) {
  if (field.type !== "object") return initial({ ...field, required: true });
  const all = (field.fields ?? []).map((own) => /** @type {const} */ ([own.name ?? "", initial(own)]));
  return { members: new Map(all.filter(([, member]) => member !== UNANSWERED)) };
}

/**
 * Sets one member of an object. The others keep their order, and a new one takes its place in the schema's.
 * @type {(field: Field, value: Value, key: string, member: Value) => Value}
 */
export function withMember({ fields = [] }, value, key, member) {
  const entries = [...membersOf(value)];
  if (!entries.some(([own]) => own === key)) {
    const names = fields.map(({ name = "" }) => name);
    const later = entries.findIndex(([own]) => !names.slice(0, names.indexOf(key)).includes(own));
    entries.splice(later < 0 ? entries.length : later, 0, [key, member]);
  }
  const implied = value.members ? value.implied : value.json?.[0] !== "{";
  return { members: new Map(entries).set(key, member), implied };
}

/**
 * An object's fields with their values. A key that the schema lacks gets a field too, so that all that is sent is seen.
 * @type {(field: Field, value: Value) => [string, Field, Value][]}
 */
export function fieldsOf({ fields = [] }, value) {
  const given = membersOf(value);
  const all = new Map(fields.map((own) => [own.name ?? "", own]));
  for (const key of given.keys()) if (!all.has(key)) all.set(key, { type: "json", description: "Not in the schema." });
  return Array.from(all, ([key, own]) => [key, own, given.get(key) ?? UNANSWERED]);
}

/** @type {(field: Field) => Field} */
export const itemField = ({ items = { type: "json" } }) => ({ ...items, required: true });

/** @type {(field: Field) => { json: string, label: string }[]} */
export const choicesOf = (field) => field.options ?? ["false", "true"].map((json) => ({ json, label: json }));

/** @param {string} json */
const canonical = (json) => (json[0] === '"' ? JSON.stringify(JSON.parse(json)) : compact(json));

/** @type {(field: Field, json: string) => string | undefined} */
export const choiceFor = (field, json) => choicesOf(field).find((own) => canonical(own.json) === canonical(json))?.json;

/**
 * Whether the field's own control can show the JSON without changing it.
 * @type {(field: Field, json: string) => boolean}
 */
function fits(field, json) {
  if (json === "null" && field.nullable) return true;
  switch (field.type) {
    case "string":
      // A text area turns carriage returns into line feeds.
      return json[0] === '"' && !JSON.parse(json).includes("\r");
    case "integer":
    case "number":
      return /^[-\d]/.test(json);
    case "boolean":
    case "enum":
      return choiceFor(field, json) !== undefined;
    case "object":
      return json[0] === "{";
    case "array":
      return json[0] === "[";
    case "union":
      return bestVariant(field, json) >= 0;
    default:
      return true;
  }
}

/**
 * The type of control that shows a value: its field's, or "json" for a value that does not fit that.
 * @type {(field: Field, value: Value) => string}
 */
export function controlOf(field, value) {
  if (field.variants?.[value.variant ?? -1]) return "union";
  // The control stays while someone types in it, whatever the text comes to mean.
  if (value.syntax === "json" || value.error) return value.syntax ?? "json";
  if (value.members && field.type === "object") return "object";
  if (value.json?.[0] === "[" && itemsOf(value).length > MAX_ITEMS) return "json";
  const json = jsonOf(value);
  return !json || fits(field, json) ? field.type : "json";
}

/** @type {(union: Field, json: string) => number} */
function bestVariant({ variants = [] }, json) {
  const given = members(json);
  const scores = variants.map((variant) => {
    if (!fits(variant, json)) return -Infinity;
    let score = variant.type === "json" || (variant.type === "integer" && json.includes(".")) ? -0.5 : 0;
    for (const field of variant.fields ?? []) {
      const member = given.get(field.name ?? "");
      if (member) score += fits(field, member) ? 1 : -2;
      else if (field.required) score--;
    }
    return score;
  });
  const best = Math.max(...scores);
  return best === -Infinity ? -1 : scores.indexOf(best);
}

/**
 * The position of the variant that a union shows, or -1.
 * @type {(union: Field, value: Value) => number}
 */
export function variantOf(union, value) {
  if (value.variant !== undefined && union.variants?.[value.variant]) return value.variant;
  const json = jsonOf(value);
  if (json) return json === "null" && union.nullable ? -1 : bestVariant(union, json);
  return union.required && union.variants?.[0].type !== "object" ? 0 : -1;
}

/**
 * Changes a union's variant, and keeps what the new one can hold. Members that it lacks are set aside, not sent, and
 * return with a variant that has them.
 * @type {(union: Field, value: Value, variant: number) => Value}
 */
export function withVariant(union, value, variant) {
  const field = union.variants?.[variant];
  const setAside = new Map([...(value.setAside ?? []), ...membersOf(value)]);
  if (!field) return { setAside };
  let next = added(field);
  const json = jsonOf(value);
  if (field.type !== "object" && json && json !== "null" && fits(field, json)) next = { json };
  for (const own of field.fields ?? []) {
    const member = setAside.get(own.name ?? "");
    // A choice that this variant does not offer is usually the tag of another.
    const foreign = member?.json && own.options && !fits(own, member.json);
    if (member && !foreign) next = withMember(field, next, own.name ?? "", member);
  }
  return { ...next, variant, setAside };
}

/**
 * What is wrong with a value. Unless `complete`, only text that cannot be read counts.
 * @param {Field} field
 * @param {Value} value
 * @param {boolean} complete
 * @param {string[]} path
 * @returns {Fault[]}
 */
export function faultsOf(field, value, complete, path = []) {
  if (value.error) return [{ path, message: value.error }];
  const control = controlOf(field, value);
  const json = jsonOf(value);
  const variant = control === "union" && field.variants?.[variantOf(field, value)];
  if (variant) return faultsOf({ ...variant, required: true }, value, complete, path);
  /** @type {Fault[]} */
  let faults = [];
  if (control === "object" && (json ? json !== "null" : field.required)) {
    faults = fieldsOf(field, value).flatMap(([key, own, member]) => faultsOf(own, member, complete, [...path, key]));
  } else if (control === "array") {
    faults = itemsOf(value).flatMap((item, i) => faultsOf(itemField(field), item, complete, [...path, `${i}`]));
  }
  if (faults.length || !complete) return faults;
  if (!json && field.required) return [{ path, message: "A value is required." }];
  return control === "integer" && /\.\d*[1-9]\d*$/.test(json ?? "") ? [{ path, message: "Enter a whole number." }] : [];
}
