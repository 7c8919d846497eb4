// The answer first: why a node is as it is, what happens next, and what to do about it.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { here } from "../core/route.js";
import { button } from "../parts/widgets.js";
import * as actions from "./actions.js";

const MOST_CITED = 3;
const NOTABLE = /\b([0-9a-f]{8}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00))(?!\w)/;

/** A sentence of the server's. Its ids lead to nodes, and its evidence to that moment. */
export function statement({ text, events }, scene) {
  const words = text.split(NOTABLE).map((part, index) => {
    if (index % 2 === 0) return part;
    if (scene.nodes.has(part)) return h("a.id", { href: here({ node: part, tab: null }) }, part);
    return part.includes("T") && Date.parse(part) ? h("time", { title: part }, moment(part)) : part;
  });
  return h(
    "span",
    words,
    events.slice(-MOST_CITED).map((position) => ["\u00a0", citation(position)]),
    " ",
  );
}

export const citation = (at) =>
  h(
    "a.cite",
    { href: here({ at }), title: `Show the mission at position ${at} of the log` },
    `#${at}`,
  );

/** The button for the command that `why` advises. */
function remedy(why, { scene, maySteer, isIncident }) {
  const [, verb, id] = why.command.split(" ");
  const open = (label, tab) => h("a.button", { href: here({ node: id, tab }) }, label);
  const primary = { class: "primary" };
  if (verb === "result") return open("Read the result", "result");
  if (verb === "transcript" && !isIncident) return open("Watch it work", "transcript");
  if (verb === "resume" && maySteer) {
    return button("Resume", "play", () => actions.resume(scene.mission), primary);
  }
  if (verb === "retry" && maySteer) {
    const label = id === why.id ? "Retry" : "Retry from the first cause";
    return button(label, "retry", () => actions.retry({ id }), primary);
  }
  return null;
}

export function verdict(why, context) {
  const { scene } = context;
  return [
    h(
      "p.cause",
      why.cause.map((each) => statement(each, scene)),
    ),
    h("p.next", statement(why.next, scene)),
    h(
      "div.remedy",
      remedy(why, context),
      why.origin &&
        h("a.button", { href: here({ node: why.origin.id, tab: null }) }, "Open that node"),
      !context.isIncident &&
        !context.at &&
        h("code.command", { title: `To ${why.purpose} from a terminal` }, why.command),
    ),
  ];
}
