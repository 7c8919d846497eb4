// The Events tab: a node's raw events from the log.

import { h } from "../core/dom.js";
import { clock, counted } from "../core/format.js";
import { replaceParameters } from "../core/route.js";
import { citation } from "../mission/explanation.js";
import { button } from "../parts/widgets.js";
import { read } from "./query.js";

const PAGE = 100;
const MAX_EVENTS = 10_000;

export const events = {
  load: (context) => read("events", context, { limit: context.parameters.limit ?? PAGE }),

  view({ events: latest, total }, context) {
    const earlier = total - latest.length;
    return [
      h(
        "ol.events",
        latest.map((each) => event(each, context)),
      ),
      earlier > 0 &&
        latest.length >= MAX_EVENTS &&
        h(
          "p.quiet",
          `${counted(earlier, "earlier event")} not shown. \`mission log\` prints them all.`,
        ),
      earlier > 0 &&
        latest.length < MAX_EVENTS &&
        button(`Show more of ${counted(earlier, "earlier event")}`, null, () =>
          replaceParameters({ limit: Math.min(MAX_EVENTS, latest.length + PAGE) }),
        ),
    ];
  },
};

function event({ position, type, at, stream, version, ...fields }, { snapshot, node }) {
  const details = [
    fields.node !== node.id && snapshot.nodes.get(fields.node)?.title,
    fields.attempt && `attempt ${fields.attempt}`,
    fields.cause,
  ];
  return h(
    "li",
    { key: position },
    citation(position),
    h(
      "details",
      h(
        "summary",
        h("strong", type),
        h("span.note", details.filter(Boolean).join(" · ")),
        h("time", clock(at)),
      ),
      h("pre.block", JSON.stringify(fields, null, 2)),
    ),
  );
}
