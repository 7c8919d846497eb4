// The log itself, for when the answer is not enough.

import { h } from "../core/dom.js";
import { clock, counted } from "../core/format.js";
import { shift } from "../core/route.js";
import { citation } from "../mission/verdict.js";
import { button } from "../parts/widgets.js";
import { read } from "./reading.js";

const PAGE = 100;
const MOST = 10_000;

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
        latest.length < MOST &&
        button(`Show more of ${counted(earlier, "earlier event")}`, null, () =>
          shift({ limit: Math.min(MOST, latest.length + PAGE) }),
        ),
    ];
  },
};

function event({ position, type, at, stream, version, ...fields }, { scene, node }) {
  const gist = [
    fields.node !== node.id && scene.nodes.get(fields.node)?.title,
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
        h("span.note", gist.filter(Boolean).join(" · ")),
        h("time", clock(at)),
      ),
      h("pre.block", JSON.stringify(fields, null, 2)),
    ),
  );
}
