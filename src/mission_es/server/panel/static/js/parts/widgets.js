// Small pieces that every page uses.

import { h } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { link } from "../core/route.js";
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

/** A text area that keeps its text under this key of `drafts`. Drop that once the text is sent. */
export const draftArea = (key, attributes = {}) =>
  h(
    "textarea",
    { key, oninput: (event) => drafts.set(key, event.target.value), ...attributes },
    drafts.get(key) ?? "",
  );

/** Ctrl or ⌘ with Enter sends a form from within a text area. */
export function submitOnCtrlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat)
    event.currentTarget.requestSubmit();
}

/** The page in place of a mission that can't be shown. */
export const refusedPage = ({ message }) =>
  h(
    "div.page",
    empty(
      "search",
      "Nothing to show",
      h("p", message),
      h("a.button", { href: link("/") }, "All missions"),
    ),
  );
