// One short message at the foot of the window.

import { session } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "./icons.js";
import { readable } from "./sentences.js";
import { iconButton } from "./widgets.js";

const GOOD_MS = 5_000;
const BAD_MS = 12_000;
const READ_MS = 3_000;

const holder = document.getElementById("toasts");

/** `tone` is "good", "warn" or "bad". */
export function toast(text, tone = "good") {
  const element = h(
    "div.toast",
    { class: `tone-${tone}` },
    icon(tone === "good" ? "done" : "trouble"),
    h("span", text),
    iconButton("Dismiss", "close", () => element.remove()),
  );
  holder.replaceChildren(element);
  setTimeout(() => element.remove(), tone === "good" ? GOOD_MS : BAD_MS);
}

export const toastRefusal = (refusal) => toast(readable(refusal.message), "bad");

/** An error is about one moment, so call this when the page or its subject has moved on. */
export const dismissError = () => holder.querySelector(".tone-bad")?.remove();

// The connection may be back at once, so leave time to read what its break did to an action.
session.addEventListener("change", () => {
  const error = !session.connectionError && holder.querySelector(".tone-bad");
  if (error) setTimeout(() => error.remove(), READ_MS);
});
