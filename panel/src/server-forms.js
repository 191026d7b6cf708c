/** @import { Client } from "./client.js" */
/** @import { Server } from "./shapes.js" */
import { path } from "./client.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { segments } from "./widgets.js";

/** @type {(label: string, input: HTMLElement) => HTMLElement} */
const labelled = (label, input) => h("label.field", label, input);

/** @type {(placeholder: string, type?: string) => HTMLInputElement} */
const line = (placeholder, type) => h("input", { type, placeholder, required: true, spellcheck: "false" });

/** @type {(placeholder: string, required?: boolean) => HTMLTextAreaElement} */
const lines = (placeholder, required) => h("textarea.json", { placeholder, required, spellcheck: "false" });

/**
 * Splits a command line at spaces outside quotes. Backslashes stay, for Windows paths.
 * @param {string} text
 */
function words(text) {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(text.replace(quoted, ""))) throw new Error("The command has a quote that is not closed.");
  return (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(quoted, "$1$2"));
}

/** @type {(text: string, separator: string) => Record<string, string>} */
function pairs(text, separator) {
  const entries = (text.match(/\S.*/g) ?? []).map((row, i) => {
    const at = row.indexOf(separator);
    if (at < 1) throw new Error(`Line ${i + 1} needs a name, then "${separator}", then a value.`);
    return [row.slice(0, at).trim(), row.slice(at + 1).trim()];
  });
  return Object.fromEntries(entries);
}

/** @type {(client: Client, near: Element) => Promise<boolean>} */
export function addServer(client, near) {
  const [name, url, command] = [line("docs"), line("https://example.com/mcp", "url"), line("npx -y some-server")];
  const [headers, env] = [lines("Authorization: Bearer …"), lines("API_KEY=…")];
  const pasted = lines('{ "mcpServers": { … } }', true);
  /** @param {object} entry */
  const config = (entry) => JSON.stringify({ mcpServers: { [name.value.trim()]: entry } });
  const ways = [
    {
      fields: () => [labelled("Name", name), labelled("URL", url), labelled("Headers, one a line", headers)],
      body: () => config({ url: url.value, headers: pairs(headers.value, ":") }),
    },
    {
      fields: () => [labelled("Name", name), labelled("Command", command), labelled("Environment, one a line", env)],
      body() {
        const [program, ...args] = words(command.value);
        return config({ command: program, args, env: pairs(env.value, "=") });
      },
    },
    { fields: () => labelled("The config from the server's README", pasted), body: () => pasted.value },
  ];
  let way = ways[0];
  const fields = h("div.stack", way.fields());
  const tabs = segments(["URL", "Command", "Paste JSON"], (index) => {
    way = ways[index];
    fill(fields, way.fields());
  });
  const act = async () => client.send("servers", { method: "POST", body: way.body() });
  return ask(near, { title: "Add a server", verb: "Add", act }, tabs, fields);
}

/** @type {(client: Client, near: Element, server: Server) => Promise<boolean>} */
export function editServer(client, near, { name, definition }) {
  const text = lines("", true);
  text.value = JSON.stringify(definition, null, 2);
  const act = () => client.send(path("servers", name), { method: "PUT", body: text.value });
  const help = h("small", "A masked value that you leave as it is keeps the stored one.");
  return ask(near, { title: `Edit ${name}`, verb: "Save", act }, labelled("Definition", text), help);
}
