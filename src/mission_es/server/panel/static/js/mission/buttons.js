// Which of the owner's commands are offered, and when. None is offered that would be refused.

import { session } from "../core/api.js";
import { h } from "../core/dom.js";
import { actionButton } from "../parts/action.js";
import { hasEnded } from "../parts/states.js";
import * as actions from "./actions.js";
import { mayRaise } from "./limits.js";

const PRIMARY = { class: "primary" };

/** Makes buttons for the commands on one mission or node. */
const offering =
  (subject, common) =>
  (label, symbol, run, attributes = {}) =>
    actionButton(`${label} ${subject.id}`, label, symbol, () => run(subject), {
      ...common,
      ...attributes,
    });

const waitsForChildren = (node, { nodes }) =>
  node.state === "blocked" && node.children.some((id) => !hasEnded(nodes.get(id).state));

export const mayFollowUp = ({ mission, steering }) =>
  hasEnded(mission.status) && Boolean(steering) && !steering.erased;

const mayLand = (snapshot) =>
  mayFollowUp(snapshot) &&
  session.me.role === "operator" &&
  snapshot.mission.status === "done" &&
  Boolean(snapshot.mission.branch) &&
  // A follow-up that changed no file still has the earlier work, and may have resolved a conflict.
  (Boolean(snapshot.mission.follows) || !snapshot.mission.caveats.includes("no change")) &&
  !snapshot.mission.landed &&
  !snapshot.steering.cleaned;

export function resumeButton(snapshot, attributes) {
  const { mission, steering } = snapshot;
  return (
    !steering.plan &&
    mayRaise(steering) &&
    offering(mission)("Resume", "play", () => actions.resume(snapshot), attributes)
  );
}

export const retryButton = (node, label = "Retry", attributes = {}) =>
  actionButton(`Retry ${node.id}`, label, "retry", () => actions.retry(node), attributes);

/**
 * Those of Send back, Approve plan, Follow up and Land that the caller may use now. `text` fills
 * the box of Send back or Follow up, and `sent` is called once it has been accepted.
 */
export function deliveryButtons(snapshot, text = "", sent = () => {}) {
  const withText = (action, subject) => async () => (await action(subject, text)) && sent();
  if (snapshot.steering?.plan) {
    const offer = offering({ id: snapshot.mission.plan });
    return [
      offer("Send back", "edit", withText(actions.sendBack, snapshot)),
      offer("Approve plan", "done", () => actions.approve(snapshot), PRIMARY),
    ];
  }
  const offer = offering(snapshot.mission);
  return [
    mayFollowUp(snapshot) &&
      offer("Follow up", "plus", withText(actions.followUp, snapshot.mission)),
    mayLand(snapshot) && offer("Land", "merge", actions.land, PRIMARY),
  ].filter(Boolean);
}

export function missionButtons(snapshot) {
  const { mission, root, steering } = snapshot;
  const offer = offering(mission);
  if (!steering) return [];
  if (hasEnded(mission.status)) {
    const isClosed = mission.archived || steering.cleaned || steering.erased;
    return [
      mission.status === "failed" && !isClosed && retryButton(mission),
      ...deliveryButtons(snapshot),
      !mission.archived && offer("Finish", "archive", actions.finish),
      offer("Delete", "bin", actions.remove),
    ].filter(Boolean);
  }
  const place = { key: "pause or resume" };
  return [
    !steering.plan &&
      waitsForChildren(root, snapshot) &&
      offer("Replan", "tree", () => actions.replan(root)),
    !steering.plan && offer("Correct", "edit", () => actions.correct(root, "", snapshot)),
    mission.paused ? resumeButton(snapshot, place) : offer("Pause", "pause", actions.pause, place),
    offer("Cancel", "cancelled", actions.cancel),
  ].filter(Boolean);
}

/** Retry is offered by the node's explanation, which knows whether anything would use the result. */
export function nodeButtons(node, snapshot) {
  const offer = offering(node, { class: "small" });
  const plan = snapshot.steering?.plan;
  return h(
    "span.actions",
    !plan &&
      waitsForChildren(node, snapshot) && [
        offer("Replan", null, actions.replan),
        offer("Cancel below", null, actions.cancelBelow),
      ],
    !hasEnded(node.state) &&
      (node.parent || !plan) &&
      offer("Correct", null, () => actions.correct(node, "", snapshot)),
  );
}
