// The controls for single values. Each starts from JSON text, or from undefined for no value.
/** @import { Control, Field } from "./shapes.js" */
import { h } from "./dom.js";
import { check, compact, members, pretty } from "./json.js";
import { select } from "./widgets.js";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** @type {(value?: string, placeholder?: string) => HTMLTextAreaElement} */
const textarea = (value = "", placeholder = "") => h("textarea", { rows: 1, spellcheck: "false", placeholder }, value);

/** @type {(field: Field, json?: string) => Control} */
export function textInput(field, json) {
  const element = textarea(json && JSON.parse(json), field.format);
  return { element, read: () => (element.value ? JSON.stringify(element.value) : undefined) };
}

/** @type {(field: Field, json?: string) => Control} */
export function numberInput(field, json) {
  // type="number" would round big integers, and hide what it cannot parse.
  const element = h("input", { value: json, autocomplete: "off" });
  const read = () => {
    const text = element.value.trim();
    if (text && !NUMBER.test(text)) throw new Error("Enter a number, such as 42.");
    if (field.type === "integer" && /\.\d*[1-9]\d*$/.test(text)) throw new Error("Enter a whole number.");
    return text || undefined;
  };
  return { element, read };
}

/** @type {(field: Field, json?: string) => Control} */
export function jsonInput(_, json) {
  const element = textarea(json && pretty(json), "JSON");
  element.className = "json";
  const read = () => {
    if (!element.value.trim()) return;
    const fault = check(element.value);
    if (fault) throw new Error(fault);
    return compact(element.value);
  };
  return { element, read };
}

/** @param {Field} field */
const choices = (field) =>
  field.options?.map(({ json, label }) => [json, label]) ?? [
    ["false", "false"],
    ["true", "true"],
  ];

/** @param {string} json */
const canonical = (json) => (json[0] === '"' ? JSON.stringify(JSON.parse(json)) : compact(json));

/** @type {(field: Field, json: string) => string | undefined} */
const choiceFor = (field, json) => choices(field).find(([own]) => canonical(own) === canonical(json))?.[0];

/** @type {(field: Field, json?: string) => Control} */
export function choiceInput(field, json) {
  const options = choices(field);
  if (!field.required) options.unshift(["", "Not set"]);
  else if (field.type === "enum" && options.length > 1) options.unshift(["", "Choose…"]);
  const element = select("", options, json && choiceFor(field, json));
  return { element, read: () => element.value || undefined };
}

/**
 * Whether the field's own control can hold the value without changing it.
 * @param {Field} field
 * @param {string} json
 * @returns {boolean}
 */
export function fits(field, json) {
  switch (field.type) {
    case "string":
      // A text area turns carriage returns into line feeds.
      return json[0] === '"' && !JSON.parse(json).includes("\r");
    case "integer":
    case "number":
      return NUMBER.test(json);
    case "boolean":
    case "enum":
      return choiceFor(field, json) !== undefined;
    case "object":
      return json[0] === "{";
    case "array":
      return json[0] === "[";
    case "union":
      return variantFor(field, json) >= 0;
    default:
      return true;
  }
}

/**
 * The position of the union's variant that suits the value best, or -1.
 * @param {Field} union
 * @param {string} json
 */
export function variantFor({ variants = [] }, json) {
  const given = members(json);
  const scores = variants.map((variant) => {
    if (!fits(variant, json)) return -Infinity;
    let score = variant.type === "json" || (variant.type === "integer" && json.includes(".")) ? -0.5 : 0;
    for (const field of variant.fields ?? []) {
      const value = given.get(field.name ?? "");
      if (value) score += fits(field, value) ? 1 : -2;
      else if (field.required) score--;
    }
    return score;
  });
  const best = Math.max(...scores);
  return best === -Infinity ? -1 : scores.indexOf(best);
}
