// Workers' open questions, each with a form or buttons to answer it.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { submitOnCtrlEnter } from "../parts/dialog.js";
import { mark } from "../parts/states.js";
import { button } from "../parts/widgets.js";
import { answer } from "./actions.js";

export function question(asked, maySteer) {
  const { node, assumption } = asked;
  const otherwise = assumption ? `it assumes: ${assumption}` : "this is denied.";
  return h(
    "section.question.tone-ask",
    { key: `${node}-${asked.attempt}`, "aria-label": "Question" },
    mark("asking"),
    h(
      "div.asked",
      h(
        "p.quiet",
        h("a", { href: linkWith({ node, tab: null }) }, asked.title),
        assumption ? " asks" : " asks for permission to",
      ),
      h("p.words", asked.question),
      h("p.quiet", `Without an answer by ${moment(asked.until)}, ${otherwise}`),
    ),
    maySteer && (assumption ? reply(asked) : permission(asked)),
  );
}

function reply(asked) {
  function onsubmit(event) {
    event.preventDefault();
    answer(asked, event.target.elements.text.value);
  }
  return h(
    "form.reply",
    { onsubmit, onkeydown: submitOnCtrlEnter },
    h("textarea", {
      name: "text",
      rows: 2,
      required: true,
      "aria-label": "Your answer",
      placeholder: "Your answer",
    }),
    h("button.button.primary", "Answer"),
  );
}

const permission = (asked) =>
  h(
    "div.reply",
    button("Deny", "close", () => answer(asked, "no")),
    button("Allow", "done", () => answer(asked, "yes"), { class: "primary" }),
  );
