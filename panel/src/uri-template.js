// RFC 6570 templates, for values that are strings.

const EXPRESSION = /\{([+#./;?&]?)([^}]*)\}/g;

/** @param {string} list */
const specs = (list) => list.split(",").map((spec) => spec.replace("*", "").split(":"));

/** @param {string} template */
export function variables(template) {
  const all = [...template.matchAll(EXPRESSION)].flatMap(([, operator, list]) =>
    specs(list).map(([name]) => ({ name, required: operator === "" || operator === "+" })),
  );
  return all.filter(({ name }, i) => all.findIndex((other) => other.name === name) === i);
}

/** @type {(template: string, values: Record<string, string>) => string} */
export const expand = (template, values) =>
  template.replace(EXPRESSION, (_, operator, list) => {
    const parts = specs(list).flatMap(([name, length]) => {
      if (!Object.hasOwn(values, name)) return [];
      const value = [...`${values[name]}`].slice(0, Number(length ?? Infinity)).join("");
      const encoded = /[+#]/.test(operator)
        ? encodeURI(value).replace(/%25(?=[\da-f]{2})/gi, "%")
        : encodeURIComponent(value);
      return /[;?&]/.test(operator) ? `${name}=${encoded}` : encoded;
    });
    const separator = operator === "?" ? "&" : /[./;&]/.test(operator) ? operator : ",";
    return parts.length ? operator.replace("+", "") + parts.join(separator) : "";
  });
