// JSON is handled as text, because JSON.parse rounds big numbers and reorders keys.
// All but `check` take text that is known to be valid.

/**
 * Yields each token with its position.
 * @param {string} text
 * @returns {Generator<[string, number]>}
 */
function* tokens(text) {
  const next = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match = next.exec(text); match; match = next.exec(text)) {
    if (match[0] === '"') {
      // A pattern for whole strings would overflow the stack on a long one.
      let end = next.lastIndex;
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      next.lastIndex = end + 1;
    }
    yield [text.slice(match.index, next.lastIndex), match.index];
  }
}

/**
 * The elements of an array, or an object's keys and values in turn.
 * @param {string} text
 */
export function elements(text) {
  const found = [];
  let depth = 0;
  let start = 0;
  for (const [token, at] of tokens(text)) {
    if (token === "{" || token === "[") {
      if (++depth === 1) start = at + 1;
    } else if (token === "}" || token === "]" ? --depth === 0 : depth === 1 && (token === "," || token === ":")) {
      found.push(text.slice(start, at).trim());
      start = at + 1;
    }
  }
  return found.filter(Boolean);
}

/** @param {string} text an object */
export function members(text) {
  const parts = elements(text);
  /** @type {Map<string, string>} */
  const found = new Map();
  if (/^\s*\{/.test(text)) for (let i = 0; i < parts.length; i += 2) found.set(JSON.parse(parts[i]), parts[i + 1]);
  return found;
}

/** @param {string} text */
export const compact = (text) => Array.from(tokens(text), ([token]) => token).join("");

/** @param {string} text */
export function pretty(text) {
  let out = "";
  let depth = 0;
  let last = "";
  for (const [token] of tokens(text)) {
    const opened = last === "{" || last === "[";
    const closes = token === "}" || token === "]";
    depth += Number(opened) - Number(closes);
    if (opened !== closes || last === ",") out += `\n${"  ".repeat(Math.min(depth, 40))}`;
    out += token === ":" ? ": " : token;
    last = token;
  }
  return out;
}

/**
 * Says why the text is not JSON, or returns "".
 * @param {string} text
 */
export function check(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return `Not valid JSON: ${/** @type {Error} */ (error).message}`;
  }
}
