// The panel's entry: it finds a token, and shows the sign-in form or the panel.
import { Client } from "./client.js";
import { fill, h } from "./dom.js";
import { shortcuts } from "./panes.js";
import { brand, shell } from "./shell.js";
import { button, code, empty, notice } from "./widgets.js";

/** Panels under different prefixes of one host keep their tokens apart. */
const KEY = `toolrack token ${new URL(".", location.href).pathname}`;
let session = new AbortController();

function endSession() {
  session.abort();
  session = new AbortController();
}

/** @param {string} [reason] */
function signOut(reason) {
  endSession();
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const remember = h("input", { type: "checkbox" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value.trim().replace(/^(.*#token=|Bearer\s+)/, ""), remember.checked ? localStorage : sessionStorage);
  };
  const form = h(
    "form.card.stack",
    { onsubmit },
    brand(),
    h("p.muted", "Open the link that Toolrack printed when it started, or paste a token. This makes one:"),
    code("toolrack token --scope admin"),
    h("label.field", "Token", token),
    h("label.bar", remember, "Stay signed in on this device"),
    h("div", { role: "alert" }, reason && notice("bad", reason)),
    h("button.primary", "Sign in"),
  );
  fill(document.body, h("main.welcome", form));
  token.focus();
}

/** @type {(token: string, storage?: Storage) => Promise<void>} */
async function signIn(token, storage) {
  if (!/^[!-~]+$/.test(token)) return signOut("That is not a token.");
  endSession();
  const { signal } = session;
  const client = new Client(location.href, token);
  storage?.setItem(KEY, token);
  client.on("unauthorized", signal, () => signOut("The token was refused: it is wrong, expired or revoked."));
  try {
    client.me = await client.get("me", {}, signal);
    fill(
      document.body,
      shell(client, signal, () => signOut()),
    );
  } catch (error) {
    if (signal.aborted) return;
    const ways = h(
      "div.bar",
      button("Try again", () => signIn(token)),
      button("Use another token", () => signOut()),
    );
    fill(document.body, h("main", empty("Could not sign in", /** @type {Error} */ (error).message, ways)));
  }
}

/** Signs in if the address is a sign-in link, whose token must not stay there. */
function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  history.replaceState(null, "", "#/tools");
  signIn(token, sessionStorage);
  return true;
}

document.documentElement.style.colorScheme = localStorage.getItem("toolrack theme") ?? "";
document.body.addEventListener("keydown", shortcuts);
addEventListener("hashchange", followLink);
if (!followLink()) {
  const token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  if (token) signIn(token);
  else signOut();
}
