// The summary of `why`: why a node is as it is, what happens next, and what to do about it.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { actionButton } from "../parts/action.js";
import * as actions from "./actions.js";

const MAX_CITED = 3;
const ID_OR_INSTANT = /\b([0-9a-f]{8}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00))(?!\w)/;

/** Render a statement of `why`, with links to the nodes that it names and the events it cites. */
export function statement({ text, events }, snapshot) {
  const words = text.split(ID_OR_INSTANT).map((part, index) => {
    if (index % 2 === 0) return part;
    if (snapshot.nodes.has(part))
      return h("a.id", { href: linkWith({ node: part, tab: null }) }, part);
    return part.includes("T") && Date.parse(part) ? h("time", { title: part }, moment(part)) : part;
  });
  return h(
    "span",
    words,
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
  if (verb === "resume" && maySteer) {
    return actionButton(`Resume ${id}`, "Resume", "play", () => actions.resume(snapshot.mission), primary);
  }
  if (verb === "retry" && maySteer) {
    const label = id === why.id ? "Retry" : "Retry from the first cause";
    return actionButton(`Retry ${id}`, label, "retry", () => actions.retry({ id }), primary);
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
