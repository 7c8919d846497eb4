// The summary of `why`: why a node is as it is, what happens next, and what to do about it.

import { h } from "../core/dom.js";
import { linkWith } from "../core/route.js";
import { linked } from "../parts/sentences.js";
import { hasEnded } from "../parts/states.js";
import { resumeButton, retryButton } from "./buttons.js";

const MAX_CITED = 3;

/** Render a statement of `why`, with links to the nodes that it names and the events it cites. */
export function statement({ text, events }, snapshot) {
  return h(
    "span",
    linked(text, snapshot.nodes),
    events.slice(-MAX_CITED).map((position) => ["\u00a0", citation(position)]),
    " ",
  );
}

export const citation = (at) =>
  h(
    "a.cite",
    { href: linkWith({ at }), title: `Show the mission at position ${at} of the log` },
    `#${at}`,
  );

/** The button for the command that `why` advises. */
function suggestedAction(why, { snapshot, maySteer, isIncident }) {
  const [, verb, id] = why.command.split(" ");
  const open = (label, tab) => h("a.button", { href: linkWith({ node: id, tab }) }, label);
  const primary = { class: "primary" };
  if (verb === "result") return open("Read the result", "result");
  if (verb === "transcript" && !isIncident) return open("Watch it work", "transcript");
  if (!maySteer || !snapshot.steering) return null;
  // The explanation loads after the tree, so it may still describe the state before.
  if (verb === "resume" && snapshot.mission.paused && !snapshot.steering.plan) {
    const advice = "Its limit is the most that the panel may allow. The operator can raise it:";
    return resumeButton(snapshot, primary) || h("span.terminal-only", advice);
  }
  const state = snapshot.nodes.get(why.id)?.state;
  if (verb === "retry" && hasEnded(state)) {
    // Retrying a cancelled node only undoes the cancelling, so name the failure below it.
    const subject = state === "cancelled" ? { id } : why;
    return retryButton(subject, id === why.id ? "Retry" : "Retry from the first cause", primary);
  }
  return null;
}

export function explanation(why, context) {
  const { snapshot } = context;
  return [
    h(
      "p.cause",
      why.cause.map((each) => statement(each, snapshot)),
    ),
    h("p.next", statement(why.next, snapshot)),
    h(
      "div.suggestion",
      suggestedAction(why, context),
      why.origin &&
        h("a.button", { href: linkWith({ node: why.origin.id, tab: null }) }, "Open that node"),
      !context.isIncident &&
        !context.at &&
        h("code.command", { title: `To ${why.purpose} from a terminal` }, why.command),
    ),
  ];
}
