// A modal form. It stays open, with all that was typed, until the server accepts it.

import { Refusal } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { button, refusalAlert } from "./widgets.js";

/** `submit` is given the named fields that are not empty. */
export function dialog({ title, body, confirm, danger = false, submit }) {
  const errorBox = h("div");
  const accept = h("button.button", { class: danger ? "danger" : "primary" }, confirm);

  async function onsubmit(event) {
    event.preventDefault();
    if (accept.ariaDisabled) return;
    accept.ariaDisabled = "true";
    const given = [...new FormData(event.target)].filter(([, value]) => value !== "");
    try {
      await submit(Object.fromEntries(given));
      element.close();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      update(errorBox, refusalAlert(error));
      errorBox.scrollIntoView({ block: "nearest" });
    } finally {
      accept.ariaDisabled = null;
    }
  }

  const back = button(danger ? "Go back" : "Close", null, () => element.close());
  const element = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h(
      "form",
      { onsubmit, onkeydown: submitOnCtrlEnter },
      h("h2", { id: "dialog-title" }, title),
      h("div.dialog-body", body, errorBox),
      h("footer", back, accept),
    ),
  );
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
}

/** Ctrl or ⌘ with Enter sends a form from within a text area. */
export function submitOnCtrlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    event.currentTarget.requestSubmit();
}
