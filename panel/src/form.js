// Forms from the API's field descriptors. Values go in and come out as JSON text.
/** @import { Child, Control, Editor, Field } from "./shapes.js" */
import { fill, h } from "./dom.js";
import { choiceInput, fits, jsonInput, numberInput, textInput, variantFor } from "./inputs.js";
import { elements, members } from "./json.js";
import { button, select } from "./widgets.js";

/** @type {Record<string, (field: Field, json?: string) => Control>} */
const CONTROLS = {
  string: textInput,
  integer: numberInput,
  number: numberInput,
  boolean: choiceInput,
  enum: choiceInput,
  object: objectControl,
  array: arrayControl,
  union: unionControl,
};

const uniqueId = () => `id${Math.random()}`.replace(".", "");

/**
 * The values that a blank control cannot say, each of which gets a button.
 * @param {Field} field
 */
function literalsOf({ type, required, nullable }) {
  const all = { '""': type === "string", "[]": type === "array" && !required, null: nullable };
  return Object.entries(all).flatMap(([literal, offered]) => (offered ? literal : []));
}

/**
 * A field with its label, help and error. A value that does not fit it is edited as JSON, so none is lost.
 * @param {Field} field the root has no name, and no label
 * @param {string} [json]
 * @param {Child} [action] goes beside the label
 * @returns {Editor}
 */
export function editor(field, json = field.required ? field.default : undefined, action) {
  const literals = literalsOf(field);
  let literal = literals.find((own) => own === json?.replace(/^\[\s+/, "["));
  const start = literal ? undefined : json;
  const control = ((!start || fits(field, start)) && CONTROLS[field.type] ? CONTROLS[field.type] : jsonInput)(
    field,
    start,
  );
  const input = control.element;
  const id = uniqueId();
  const error = h("p.fault", { id: `${id}-error`, role: "alert" });
  const toggles = h("span.literals");
  const limits = [field.default && `default ${field.default}`, field.constraints ?? []].flat().filter(Boolean);
  const help = h("div.help", { id: `${id}-help` }, h("p", field.description), h("p.limits", limits.join(" · ")));
  const label = field.name !== undefined && [
    h("label.name", { id: `${id}-label`, for: id }, field.name),
    h("code.muted", field.type),
    field.required && !action && h("small.required", "required"),
  ];
  const element = h("div.field", h("div.bar", label, h("span.grow"), toggles, action), help, input, error);

  input.id = id;
  input.setAttribute("aria-describedby", `${id}-help ${id}-error`);
  if (control.find) input.role = "group";
  else input.ariaRequired = `${!!field.required}`;
  if (label) input.setAttribute("aria-labelledby", `${id}-label`);
  else input.ariaLabel = "Arguments";
  element.addEventListener("input", () => fail(""));

  function drawLiterals() {
    input.hidden = literal !== undefined;
    const buttons = literals.map((own) => {
      const onclick = () => {
        literal = own === literal ? undefined : own;
        fail("");
        drawLiterals();
      };
      return h("button", { type: "button", title: `Send ${own}`, "aria-pressed": own === literal, onclick }, own);
    });
    fill(toggles, buttons);
  }
  drawLiterals();

  /** @param {string} message */
  function fail(message) {
    fill(error, message && error.textContent && `${error.textContent}\n`, message);
    if (!control.find) input.ariaInvalid = `${!!message}`;
  }

  /** @type {Editor} */
  const self = {
    element,
    fail,
    find: (path) => (!literal && control.find?.(path)) || self,
    focus() {
      const controls = /** @type {HTMLElement[]} */ ([
        input,
        ...element.querySelectorAll("input,textarea,select,button"),
      ]);
      element.scrollIntoView({ block: "nearest" });
      controls.find((own) => own.tabIndex >= 0 && own.offsetParent)?.focus();
    },
    read(reading) {
      fail("");
      try {
        const before = reading.faults.length;
        const value = literal ?? control.read(reading);
        const missing = value === undefined && field.required && reading.faults.length === before;
        if (missing && reading.strict) throw new Error("A value is required.");
        return value;
      } catch (fault) {
        fail(/** @type {Error} */ (fault).message);
        reading.faults.push(self);
      }
    },
  };
  return self;
}

/** @type {(field: Field, json?: string) => Control} */
function objectControl({ fields = [], required }, json) {
  const element = h("div.group");
  /** @type {Map<string, Editor> | undefined} */
  let editors;

  /** @param {string} [value] an optional object is left out until it is added */
  function draw(value) {
    editors = undefined;
    if (value) {
      const given = members(value);
      const unknown = [...given.keys()].filter((key) => !fields.some(({ name = "" }) => name === key));
      /** @type {Field[]} */
      const all = [...fields, ...unknown.map((name) => ({ name, type: "json" }))];
      editors = new Map(all.map(({ name = "", ...field }) => [name, editor({ ...field, name }, given.get(name))]));
    }
    const toggle = button(value ? "Leave out" : "Add object", () => {
      draw(value ? undefined : "{}");
      element.querySelector("button")?.focus();
    });
    fill(
      element,
      !required && toggle,
      Array.from(editors?.values() ?? [], (own) => own.element),
    );
  }
  draw(json ?? (required ? "{}" : undefined));

  return {
    element,
    find: ([key, ...rest]) => editors?.get(key)?.find(rest),
    read(reading) {
      if (!editors) return;
      const pairs = [...editors].flatMap(([key, own]) => {
        const value = own.read(reading);
        return value ? `${JSON.stringify(key)}:${value}` : [];
      });
      return `{${pairs.join()}}`;
    },
  };
}

/** @type {(field: Field, json?: string) => Control} */
function arrayControl({ items = { type: "json" }, required }, json = "[]") {
  /** @type {Editor[]} */
  const editors = [];
  const adder = button("Add item", () => add().focus());
  const element = h("div.group", adder);

  /** @param {string} [value] */
  function add(value) {
    const remove = () => {
      editors.splice(editors.indexOf(item), 1);
      item.element.remove();
      for (const [i, own] of editors.entries()) own.element.querySelector("label")?.replaceChildren(`item ${i + 1}`);
      adder.focus();
    };
    const field = { ...items, name: `item ${editors.length + 1}`, required: true };
    const item = editor(field, value, button("Remove", remove, "quiet"));
    editors.push(item);
    adder.before(item.element);
    return item;
  }
  for (const value of elements(json)) add(value);

  return {
    element,
    find: ([index, ...rest]) => editors[Number(index)]?.find(rest),
    read: (reading) =>
      editors.length || required ? `[${editors.flatMap((own) => own.read(reading) ?? []).join()}]` : undefined,
  };
}

/** @type {(field: Field, json?: string) => Control} */
function unionControl(field, json) {
  const { variants = [], required } = field;
  const options = variants.map(({ title, type }, i) => [`${i}`, title ?? type]);
  const start = json ? `${variantFor(field, json)}` : required ? "0" : "";
  const slot = h("div");
  /** @type {Editor | undefined} */
  let chosen;

  /** @type {(index: string, value?: string) => void} */
  function draw(index, value) {
    const variant = index ? variants[Number(index)] : undefined;
    chosen = variant && editor({ ...variant, name: "value", required: true }, value);
    fill(slot, chosen?.element);
  }
  draw(start, json);

  const menu = select(`Type of ${field.name}`, required ? options : [["", "Not set"], ...options], start, draw);
  return {
    element: h("div.group", menu, slot),
    find: (path) => chosen?.find(path),
    read: (reading) => chosen?.read(reading),
  };
}
