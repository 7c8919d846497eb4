// A mission's title and figures, and the buttons for commands on the whole mission.

import { h } from "../core/dom.js";
import { compact, duration, moment, money, number } from "../core/format.js";
import { link } from "../core/route.js";
import { shortTitle } from "../parts/sentences.js";
import { badge, hasEnded, headline } from "../parts/states.js";
import { otherNode } from "../parts/titles.js";
import { button } from "../parts/widgets.js";
import * as actions from "./actions.js";
import { missionButtons } from "./buttons.js";
import { budgetSummary, showLimits } from "./limits.js";

export const displayState = ({ root, mission }) =>
  hasEnded(root.state) ? root.state : headline(mission);

function earlierMission(id) {
  const earlier = otherNode(id);
  const words = earlier ? shortTitle(earlier) : "an earlier mission";
  return h("a.clipped", { href: link(`/missions/${id}`) }, words);
}

export function heading({ snapshot, maySteer, isIncident, isLive }) {
  const { mission } = snapshot;
  const ended = mission.node_count - mission.unfinished;
  const facts = {
    Id: h("span.id", mission.id),
    Started: moment(mission.created_at),
    [mission.ended_at ? "Took" : "Elapsed"]: duration(snapshot.elapsed(isLive)),
    Nodes: mission.unfinished
      ? `${number(ended)} of ${number(mission.node_count)} ended`
      : number(ended),
    Cost: mission.cost != null && money(mission.cost),
    Tokens: mission.tokens != null && compact(mission.tokens),
    Limits:
      snapshot.steering &&
      h("button.link", { onclick: () => showLimits(snapshot) }, budgetSummary(mission)),
    Worker: h("span.clipped", { title: mission.worker }, mission.worker),
    Permissions: snapshot.steering?.permissions,
    Follows: mission.follows && earlierMission(mission.follows),
    Branch: mission.branch && h("span.id", mission.branch),
    "Landed on": mission.landed && h("span.id", mission.landed),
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
      !isIncident &&
        (hasEnded(mission.status) || mission.branch || snapshot.steering?.plan) &&
        h("a.button", { key: "review", href: link(`/missions/${mission.id}/review`) }, "Review"),
      maySteer && missionButtons(snapshot),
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
