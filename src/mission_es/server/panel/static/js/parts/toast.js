// One short message at the foot of the window.

import { session } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "./icons.js";
import { iconButton } from "./widgets.js";

const GOOD_MS = 5_000;
const BAD_MS = 12_000;

const holder = document.getElementById("toasts");

export function toast(text, bad = false) {
  const element = h(
    "div.toast",
    { class: bad ? "tone-bad" : "tone-good" },
    icon(bad ? "trouble" : "done"),
    h("span", text),
    iconButton("Dismiss", "close", () => element.remove()),
  );
  holder.replaceChildren(element);
  setTimeout(() => element.remove(), bad ? BAD_MS : GOOD_MS);
}

/** An error is about one moment, so call this when the page or its subject has moved on. */
export const dismissError = () => holder.querySelector(".tone-bad")?.remove();

session.addEventListener("change", () => session.connectionError || dismissError());
