// Workers' open questions, each with a form or buttons to answer it.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { actionButton, perform } from "../parts/action.js";
import { mark } from "../parts/states.js";
import { draftArea, submitOnCtrlEnter } from "../parts/widgets.js";
import { answer } from "./actions.js";

export function question(asked, maySteer) {
  const { node, assumption } = asked;
  const otherwise = assumption ? `it assumes: ${assumption}` : "this is denied.";
  return h(
    "section.question.tone-ask",
    { key: idOf(asked), "aria-label": "Question" },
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

const idOf = ({ node, number }) => `answer ${node} ${number}`;

function reply(asked) {
  function onsubmit(event) {
    event.preventDefault();
    perform(idOf(asked), () => answer(asked, event.target.elements.text.value));
  }
  return h(
    "form.reply",
    { onsubmit, onkeydown: submitOnCtrlEnter },
    draftArea(idOf(asked), { name: "text", required: true, "aria-label": "Your answer" }),
    actionButton(idOf(asked), "Answer", null, null, { key: "send", class: "primary" }),
  );
}

const permission = (asked) =>
  h(
    "div.reply",
    actionButton(idOf(asked), "Deny", "close", () => answer(asked, "no"), { key: "no" }),
    actionButton(idOf(asked), "Allow", "done", () => answer(asked, "yes"), { class: "primary" }),
  );
