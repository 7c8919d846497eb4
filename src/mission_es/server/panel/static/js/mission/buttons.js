// The buttons for the owner's commands on a node.

import { h } from "../core/dom.js";
import { actionButton } from "../parts/action.js";
import { hasEnded } from "../parts/states.js";
import * as actions from "./actions.js";

export function nodeButtons(node) {
  const offer = (label, action) =>
    actionButton(`${label} ${node.id}`, label, null, () => action(node), { class: "small" });
  return h(
    "span.actions",
    ["failed", "cancelled"].includes(node.state) && offer("Retry", actions.retry),
    !hasEnded(node.state) && offer("Correct", actions.correct),
    node.state === "blocked" && [
      offer("Replan", actions.replan),
      offer("Cancel below", actions.cancelBelow),
    ],
  );
}
