// A modal form. It stays open until the server accepts it, and what was typed is kept as a draft.

import { h, update } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { actionButton, perform } from "./action.js";
import { toastRefusal } from "./toast.js";
import { button, refusalAlert, submitOnCtrlEnter } from "./widgets.js";

const FIELDS = "textarea[name], select[name], input[name]";

const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

const unfold = (field) => field.closest("details")?.setAttribute("open", "");

/**
 * `id` names the action and its subject. `submit` is given the named fields that are not empty.
 * Dialogs that ask for the same text share a `draft` key. Resolves to whether it was accepted.
 * A refusal may have a `remedy`, `{label, run}`, which is offered and replaces this dialog.
 */
export function dialog({ id, draft = id, title, body, confirm, danger = false, submit }) {
  const errorBox = h("div");
  let accepted = false;
  let sent = Promise.resolve();

  function refused(refusal) {
    if (!element.open) return toastRefusal(refusal);
    const { label, run } = refusal.remedy ?? {};
    const remedy = () => (element.close(), run());
    update(
      errorBox,
      refusalAlert(refusal),
      run && h("p.remedy", actionButton(`remedy ${id}`, label, null, remedy)),
    );
    errorBox.scrollIntoView({ block: run ? "end" : "nearest" });
  }

  function onsubmit(event) {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value !== "");
    const send = async () => {
      update(errorBox);
      await drafts.send(draft, () => submit(Object.fromEntries(given)));
      accepted = true;
      element.close();
    };
    sent = Promise.all([sent, perform(`confirm ${id}`, send, refused)]);
  }

  const form = h(
    "form",
    { onsubmit, onkeydown: submitOnCtrlEnter },
    h("h2", { id: "dialog-title" }, title),
    h("div.dialog-body", body, errorBox),
    h(
      "footer",
      button(danger ? "Go back" : "Close", null, () => element.close()),
      confirm &&
        actionButton(`confirm ${id}`, confirm, null, null, {
          class: danger ? "danger" : "primary",
        }),
    ),
  );
  const element = h("dialog", { "aria-labelledby": "dialog-title" }, form);
  keepDraft(form, draft, () => update(errorBox));
  ignoreSecondClick(element);
  // The browser can't point out a wrong value in a folded field, and would just send nothing.
  form.addEventListener("invalid", ({ target }) => unfold(target), { capture: true });
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) =>
    element.addEventListener("close", () => {
      element.remove();
      sent.then(() => resolve(accepted));
    }),
  );
}

/** If a double click opened the dialog, its second click was not meant for anything in it. */
function ignoreSecondClick(element) {
  let wasClicked = false;
  const filter = (event) => {
    wasClicked ||= event.detail <= 1;
    if (wasClicked) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) element.addEventListener(type, filter, true);
}

/** Fill the form from its draft, and store each field that the user changes from now on. */
function keepDraft(form, key, edited) {
  const fields = [...form.querySelectorAll(FIELDS)];
  const initial = new Map(fields.map((field) => [field, valueOf(field)]));
  const kept = drafts.get(key) ?? {};
  for (const field of fields.filter(({ name }) => Object.hasOwn(kept, name))) {
    restore(field, kept[field.name]);
    unfold(field);
  }
  form.addEventListener("input", () => {
    const changed = fields
      .filter((field) => valueOf(field) !== initial.get(field))
      .map((field) => [field.name, { value: valueOf(field), initial: initial.get(field) }]);
    drafts.set(key, changed.length > 0 && Object.fromEntries(changed));
    edited();
  });
}

function restore(field, { value, initial }) {
  if (field.type === "checkbox") field.checked = value;
  else if (field.options) {
    if ([...field.options].some((option) => option.value === value)) field.value = value;
  } else if (field.type === "textarea" && initial !== field.value) {
    field.value = carryEdits(initial, value, field.value);
  } else field.value = value;
}

/**
 * The user made `before` into `edited`, and the dialog now opens with another text. Make the same
 * edits to that, paragraph by paragraph, so that nothing is lost, doubled or brought back.
 */
function carryEdits(before, edited, now) {
  const [old, own, fresh] = [before, edited, now].map((text) => text.split("\n\n").filter(Boolean));
  const merged = fresh.filter((each) => own.includes(each) || !old.includes(each));
  let place = old.length ? 0 : merged.length;
  for (const each of own) {
    if (!old.includes(each)) merged.splice(place++, 0, each);
    else place = merged.indexOf(each, place) + 1 || place;
  }
  return merged.join("\n\n");
}
