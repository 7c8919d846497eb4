// Workers' open questions, each with a form or buttons to answer it.
//
// A card keeps its place after its question has closed, until the pointer has left the cards, and
// new questions come last. So no question ever slides under a click that was meant for another.

import { h, update } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { counted, moment, number } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { actionButton, perform } from "../parts/action.js";
import { icon } from "../parts/icons.js";
import { draftArea, submitOnCtrlEnter } from "../parts/widgets.js";
import { markdown } from "../text/markdown.js";
import { exact } from "../text/plain.js";
import { answer } from "./actions.js";

const LINGER_MS = 3_000;
const CLOSED = ["question-changed", "nothing-to-answer", "terminal"];

/** It names the action and the draft. */
const idOf = ({ node, number }) => `answer ${node} ${number}`;

export class Questions {
  /** By id: the question, when it was last open, and `outcome` once the user has answered it. */
  #cards = new Map();

  constructor(changed) {
    this.changed = changed;
    this.element = h("div.requests");
    // After a tap there is no pointer to leave, but `:hover` would stay until the next tap.
    this.element.addEventListener("pointerenter", () => (this.hasPointer = true));
    this.element.addEventListener("pointerleave", () => (this.hasPointer = false));
  }

  /** Whether a card for this draft is still asking or sending. */
  isWaiting(id) {
    const card = this.#cards.get(id);
    return Boolean(card?.isOpen || card?.isSending);
  }

  show({ snapshot, maySteer }) {
    const now = performance.now();
    for (const card of this.#cards.values()) card.isOpen = false;
    for (const asked of snapshot.questions) {
      const card = this.#cards.get(idOf(asked)) ?? {};
      this.#cards.set(idOf(asked), Object.assign(card, { asked, isOpen: true }));
    }
    const isHeld = this.hasPointer && snapshot.questions.length > 0;
    for (const [id, card] of this.#cards) {
      if (this.isWaiting(id)) card.heldAt = now;
      else if (!maySteer || (!isHeld && now - card.heldAt > LINGER_MS)) {
        this.#cards.delete(id);
      }
    }
    const [shown, total] = [snapshot.questions.length, snapshot.mission.questions];
    const rest = total > shown ? ` The first ${number(shown)} are shown; the rest follow.` : "";
    this.mostOpen = this.#cards.size ? Math.max(this.mostOpen ?? 0, total) : 0;
    update(
      this.element,
      this.mostOpen > 1 &&
        h("p.quiet", `${counted(total, "question waits", "questions wait")} for an answer.${rest}`),
      [...this.#cards.values()].map((card) => this.#card(card, maySteer, snapshot.mission)),
    );
    this.element.hidden = !this.#cards.size;
  }

  #card(card, maySteer, { paused }) {
    const { node, title, question, assumption, until } = card.asked;
    // In a view of the past, a question that has been answered since is still open.
    const isClosed = (maySteer && card.outcome) || !this.isWaiting(idOf(card.asked));
    return h(
      "section.request",
      {
        key: idOf(card.asked),
        class: isClosed ? "tone-idle" : "tone-ask",
        "aria-label": isClosed ? "Closed question" : "Question",
      },
      h(
        "p.quiet",
        h("a", { href: linkWith({ node, tab: null }) }, title),
        assumption ? " asks" : " asks for permission to",
      ),
      h("div.words", assumption ? markdown(question) : h("p.prose", exact(question))),
      h(
        "p.quiet",
        // Paused time doesn't count, so the deadline is not known until the mission is resumed.
        `Without an answer ${paused ? "in time after the pause" : `by ${moment(until)}`}, `,
        assumption ? ["it assumes: ", assumption] : "this is denied.",
      ),
      isClosed ? this.#outcome(card) : maySteer && this.#reply(card),
    );
  }

  #outcome({ outcome, replyHeight }) {
    return h(
      "p.reply",
      { role: "status", style: replyHeight && { "min-height": `${replyHeight}px` } },
      icon(outcome ? "done" : "cancelled"),
      outcome ?? "This question is no longer open.",
    );
  }

  #reply(card) {
    const id = idOf(card.asked);
    if (!card.asked.assumption) {
      const choice = (label, symbol, text, outcome, attributes) =>
        actionButton(id, label, symbol, () => this.#send(card, text, outcome), attributes);
      return h(
        "div.reply",
        choice("Deny", "close", "no", "You denied this.", { key: "no" }),
        choice("Allow", "done", "yes", "You allowed this.", { key: "yes", class: "primary" }),
      );
    }
    const onsubmit = (event) => {
      event.preventDefault();
      card.replyHeight = event.target.offsetHeight;
      perform(id, () => this.#send(card, event.target.elements.text.value, "Answer sent."));
    };
    const label = "Your answer";
    return h(
      "form.reply.pinned",
      { onsubmit, onkeydown: submitOnCtrlEnter },
      draftArea(id, { name: "text", required: true, "aria-label": label, placeholder: label }),
      actionButton(id, "Answer", null, null, { key: "send", class: "primary" }),
    );
  }

  async #send(card, text, outcome) {
    card.isSending = true;
    try {
      await drafts.send(idOf(card.asked), () => answer(card.asked, text));
      card.outcome = outcome;
    } catch (error) {
      // The server's own words show the next question, and how to answer it in a terminal.
      if (CLOSED.includes(error.code))
        error.message = "That question had closed, so nothing was sent.";
      throw error;
    } finally {
      card.isSending = false;
      this.changed();
    }
  }
}
