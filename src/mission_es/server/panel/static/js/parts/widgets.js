// Small pieces that every page uses.

import { Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "./icons.js";

export const button = (label, symbol, onclick, attributes = {}) =>
  h("button.button", { type: "button", onclick, ...attributes }, symbol && icon(symbol), label);

export const iconButton = (label, symbol, onclick, attributes = {}) =>
  h(
    "button.button.bare",
    { type: "button", onclick, title: label, "aria-label": label, ...attributes },
    icon(symbol),
  );

export const empty = (symbol, title, ...body) => h("div.empty", icon(symbol), h("h2", title), body);

export const loading = () =>
  h("div.loading", { role: "img", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export const refusalAlert = (refusal) =>
  h("p.refusal", { role: "alert" }, icon("trouble"), refusal.message);

/** Render a `Resource`: its value through `view`, its refusal, or a loading indicator. */
export function resourceView(resource, view) {
  if (resource.refusal) return h("p.nothing", resource.refusal.message);
  return resource.value === null ? loading() : view(resource.value);
}

export function meter(share, label) {
  const filled = { "--share": Math.min(1, share || 0) };
  return h(
    "span.meter",
    { role: "img", "aria-label": label, title: label },
    h("i", { style: filled }),
  );
}

export const figure = (label, value, ...more) =>
  h("div.figure", h("dt", label), h("dd", h("strong", value), more));

/** A segmented control made of links. Each choice is `[label, address, isCurrent]`. */
export const segments = (label, choices) =>
  h(
    "nav.segments",
    { "aria-label": label },
    choices.map(([text, href, chosen]) => h("a", { href, "aria-current": chosen }, text)),
  );

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

const TOAST_MS = 6_000;

export function toast(text, bad = false) {
  const element = h(
    "div.toast",
    { class: bad ? "tone-bad" : "tone-good" },
    icon(bad ? "trouble" : "done"),
    h("span", text),
    iconButton("Dismiss", "close", () => element.remove()),
  );
  document.getElementById("toasts").replaceChildren(element);
  if (!bad) setTimeout(() => element.remove(), TOAST_MS);
}

/** Await a request that was made outside a dialog, and show its refusal as a toast. */
export async function toastOnRefusal(work) {
  try {
    await work;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    toast(error.message, true);
  }
}
