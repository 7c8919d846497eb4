// Buttons that change something. They make sure that a click does only what the user saw and chose.
//
// - Identity: an action's id names its verb and all that it acts on, as in "answer 1a2b3c4d 3".
// - Sending state: while an action is being sent, every button with its id is busy.
// - Stable place: a button takes no click until it has stood still, with the same id, for a moment.
//   Nor does it take the second click of a double click, or any while the page is out of date.

import { Refusal, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "./icons.js";
import { dismissError, toastRefusal } from "./toast.js";

const SETTLE_MS = 500;
const MOVE_PX = 8;

const sending = new Set();
/** For each button: its id, its positions, and since when it has stood still with that id. */
const places = new WeakMap();
let timer = null;

/**
 * A button that calls `run`, which may return a promise. Without `run`, it submits its form, whose
 * handler calls `perform`. Buttons that take turns in one place share a `key`, to keep the focus.
 */
export const actionButton = (id, label, symbol, run, attributes = {}) =>
  h(
    "button.button",
    {
      key: id,
      type: run ? "button" : "submit",
      "data-action": id,
      onclick: run && (() => perform(id, run)),
      ...attributes,
    },
    symbol && icon(symbol),
    label,
  );

/** Run an action, unless it is being sent already. A refusal goes to `refused`, or to a toast. */
export async function perform(id, run, refused = toastRefusal) {
  if (sending.has(id)) return;
  sending.add(id);
  dismissError();
  refresh();
  try {
    await run();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refused(error);
  } finally {
    sending.delete(id);
    // The page may not show the outcome yet, so the action's buttons settle again.
    for (const button of buttons()) if (button.dataset.action === id) places.delete(button);
    refresh();
  }
}

const buttons = () => document.querySelectorAll("[data-action]");

function layoutPosition(element) {
  let [x, y] = [0, 0];
  for (let each = element; each; each = each.offsetParent) {
    [x, y] = [x + each.offsetLeft, y + each.offsetTop];
  }
  return { x, y };
}

const isNear = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < MOVE_PX;

/**
 * Scrolling is the user's own doing, and is no move. It shifts an ordinary button on the screen and
 * a sticky one in the layout, so only a shift in both counts.
 */
function isSettled(button) {
  const [id, now] = [button.dataset.action, performance.now()];
  const [layout, screen] = [layoutPosition(button), button.getBoundingClientRect()];
  const place = places.get(button);
  const [sameLayout, sameScreen] =
    place?.id === id ? [isNear(place.layout, layout), isNear(place.screen, screen)] : [];
  if (!sameLayout && !sameScreen) {
    places.set(button, { id, layout, screen, since: now });
    return false;
  }
  if (!sameLayout) place.layout = layout;
  if (!sameScreen) place.screen = screen;
  return now - place.since >= SETTLE_MS;
}

function refresh() {
  clearTimeout(timer);
  const all = [...buttons()].map((button) => [button, isSettled(button)]);
  for (const [button, settled] of all) {
    const busy = sending.has(button.dataset.action);
    button.ariaBusy = busy ? "true" : null;
    button.ariaDisabled = busy || !settled || session.connectionError ? "true" : null;
  }
  if (all.some(([, settled]) => !settled)) timer = setTimeout(refresh, SETTLE_MS / 10);
}

function guard(event) {
  const button = event.target.closest?.("[data-action]");
  if (!button) return;
  refresh();
  // Enter in a form's field clicks its submit button, wherever that stands. A checkbox is no such
  // field: it has the focus as its dialog opens, and so would get the second of two quick presses.
  const fromField =
    event.detail === 0 && document.activeElement?.matches("input:not([type=checkbox]), select");
  if (fromField || (!button.ariaDisabled && event.detail <= 1)) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", guard, { capture: true });
addEventListener("keydown", (event) => {
  const held = event.repeat && event.key === "Enter";
  if (held && event.target.matches("[data-action], input")) event.preventDefault();
});
addEventListener("resize", refresh);
addEventListener("scroll", refresh, { capture: true });
session.addEventListener("change", refresh);
new MutationObserver(refresh).observe(document.body, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeFilter: ["data-action", "hidden", "open"],
});
