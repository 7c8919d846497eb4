// A plan that waits for the owner's approval.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { markdown } from "../text/markdown.js";
import { deliveryButtons } from "./buttons.js";

const count = (steps) => steps.reduce((total, step) => total + 1 + count(step.steps), 0);

export function plan({ snapshot, maySteer }) {
  const steps = snapshot.steering?.plan;
  if (!steps) return null;
  const step = ({ id, title, description, after, steps: parts }) =>
    h(
      "li",
      { key: id },
      h("a", { href: linkWith({ node: id, tab: null }) }, h("strong", title)),
      after.length > 0 &&
        h(
          "span.quiet",
          " after ",
          after.map((first) => snapshot.nodes.get(first).title).join(", "),
        ),
      // An item of a task list has its title as its first line.
      description !== title &&
        markdown(description.slice(description.startsWith(`${title}\n`) ? title.length : 0)),
      parts.length > 0 && h("ol.steps", parts.map(step)),
    );
  return h(
    "section.request.tone-ask",
    { "aria-label": "Plan" },
    h("p.quiet", `Its plan has ${counted(count(steps), "step")}. None runs until you approve it.`),
    h("ol.steps", steps.map(step)),
    maySteer && h("div.reply.pinned", deliveryButtons(snapshot)),
  );
}
