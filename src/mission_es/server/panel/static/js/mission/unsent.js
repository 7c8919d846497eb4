// Drafts whose question has closed, or whose node has ended. They stay until used or discarded.

import { h } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { linkWith } from "../core/route.js";
import { actionButton } from "../parts/action.js";
import { hasEnded } from "../parts/states.js";
import * as actions from "./actions.js";
import { mayFollowUp } from "./buttons.js";

export function unsentDrafts(snapshot, questions, changed) {
  const cards = [];
  for (const key of [...drafts.keys("answer "), ...drafts.keys("correct ")].sort()) {
    const [verb, id] = key.split(" ");
    const node = snapshot.nodes.get(id);
    if (!node) continue;
    if (verb === "answer") {
      // Only the first questions have cards, so this one may be open all the same.
      const isUnlisted = node.state === "asking" && !snapshot.questions.some((q) => q.node === id);
      if (questions.isWaiting(key) || isUnlisted) continue;
      cards.push([key, node, drafts.get(key), "The question has closed. Your answer to "]);
    } else if (hasEnded(node.state)) {
      cards.push([
        key,
        node,
        drafts.get(key).text?.value,
        "The node has ended. Your correction of ",
      ]);
    }
  }
  return cards.map(([key, node, text, opening]) => {
    const drop = () => (drafts.drop(key), changed());
    const reuse = reuseAction(node, snapshot, text);
    const notes = h("a", { href: linkWith({ node: node.id, tab: "notes" }) }, "Its notes");
    const fate = drafts.mayBeSent(key)
      ? [" got no reply. ", notes, " show whether it arrived."]
      : " was not sent.";
    return h(
      "section.request.tone-warn",
      { key, "aria-label": "Unsent draft" },
      h("p.quiet", opening, h("strong", node.title), fate),
      h("p.prose", text),
      h(
        "div.reply",
        actionButton(`discard ${key}`, "Discard", null, drop),
        reuse &&
          actionButton(`use ${key}`, reuse[0], null, async () => (await reuse[1]()) && drop()),
      ),
    );
  });
}

/** The label and the action that can still deliver a text, if there is one. */
function reuseAction(node, snapshot, text) {
  if (mayFollowUp(snapshot)) {
    return ["Use in a follow-up", () => actions.followUp(snapshot.mission, text)];
  }
  if (snapshot.steering?.plan)
    return ["Send the plan back", () => actions.sendBack(snapshot, text)];
  const target = [node, snapshot.root].find((each) => !hasEnded(each.state));
  return target && ["Send as a correction", () => actions.correct(target, text, snapshot)];
}
