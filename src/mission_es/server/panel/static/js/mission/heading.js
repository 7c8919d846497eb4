// A mission's title and figures, and the buttons for commands on the whole mission.

import { h } from "../core/dom.js";
import { compact, duration, moment, money, number } from "../core/format.js";
import { actionButton } from "../parts/action.js";
import { badge, hasEnded, headline } from "../parts/states.js";
import { button } from "../parts/widgets.js";
import * as actions from "./actions.js";

export const displayState = ({ root, mission }) =>
  hasEnded(root.state) ? root.state : headline(mission);

export function heading({ snapshot, maySteer, isIncident, isLive }) {
  const { mission } = snapshot;
  const ended = mission.node_count - mission.unfinished;
  const limit = mission.budget?.max_cost;
  const facts = {
    Id: h("span.id", mission.id),
    Started: moment(mission.created_at),
    [mission.ended_at ? "Took" : "Elapsed"]: duration(snapshot.elapsed(isLive)),
    Nodes: mission.unfinished
      ? `${number(ended)} of ${number(mission.node_count)} ended`
      : number(ended),
    Cost: mission.cost != null && money(mission.cost) + (limit ? ` of ${money(limit)}` : ""),
    Tokens: mission.tokens != null && compact(mission.tokens),
    Worker: mission.worker,
    Branch: mission.branch && h("span.id", mission.branch),
  };
  return [
    h(
      "div.named",
      h("h1", { title: mission.title }, mission.title),
      badge(displayState(snapshot)),
      mission.archived && h("span.tag", "Archived"),
      isIncident && h("span.tag", "Incident, read-only"),
    ),
    h(
      "div.actions",
      { role: "group", "aria-label": "Mission actions" },
      maySteer && commandButtons(mission, snapshot.root),
      !isIncident &&
        button("Export", "download", () => actions.exportFile(mission), { key: "export" }),
    ),
    h(
      "dl.facts",
      Object.entries(facts).map(
        ([name, value]) => value && h("div", h("dt", name), h("dd", value)),
      ),
    ),
  ];
}

function commandButtons(mission, root) {
  const offer = (label, symbol, action) =>
    actionButton(`${label} ${mission.id}`, label, symbol, () => action(mission));
  if (hasEnded(mission.status)) {
    return [
      !mission.archived && mission.status === "failed" && offer("Retry", "retry", actions.retry),
      !mission.archived && offer("Finish", "archive", actions.finish),
      offer("Delete", "bin", actions.remove),
    ].filter(Boolean);
  }
  return [
    offer("Correct", "edit", actions.correct),
    root.state === "blocked" && offer("Replan", "tree", actions.replan),
    mission.paused
      ? offer("Resume", "play", actions.resume)
      : offer("Pause", "pause", actions.pause),
    offer("Cancel", "cancelled", actions.cancel),
  ].filter(Boolean);
}
