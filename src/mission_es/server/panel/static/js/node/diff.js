// The Diff tab: what a node changed in the repository. For the root, what the whole mission changed.

import { h } from "../core/dom.js";
import { link } from "../core/route.js";
import { Diff } from "../review/diff.js";
import { changeSets } from "../review/files.js";
import { leftOver, warnings } from "../review/summary.js";

export const diff = {
  absent({ isIncident, snapshot, at }) {
    if (isIncident) return "An export holds no files.";
    if (!snapshot.mission.branch)
      return "This mission has no branch: it works in its directory itself.";
    return at && "A diff is of the branch as it is now. Go back to the present to see it.";
  },

  load: ({ node, signal, changed }, before) =>
    (before?.id === node.id ? before : new Diff(node.id, signal, changed)).load(),

  view: (found, { node, snapshot: { mission } }) => [
    h("p", h("a", { href: link(`/missions/${mission.id}/review`) }, "Review the whole mission")),
    warnings(found),
    leftOver(found, mission),
    changeSets(found, node),
  ],
};
