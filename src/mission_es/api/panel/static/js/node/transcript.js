// What a worker said and did, followed while it runs.

import { get, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, counted } from "../core/format.js";
import { tick } from "../core/pacing.js";
import { shift } from "../core/route.js";
import { button } from "../parts/widgets.js";
import { notStarted } from "./texts.js";

const PAGE = 200;
const FOLLOW_MS = 1_000;
const FOLDED_FROM = 600;

export const transcript = {
  byAttempt: true,
  absent: (context) =>
    context.isIncident ? "An export holds no transcripts." : notStarted(context),
  stamp: ({ node, ticking }) => ticking && node.state === "running" && tick(FOLLOW_MS),

  async load({ node, attempts, parameters, signal }, before) {
    const attempt = Number(parameters.attempt ?? attempts);
    const after = before?.entries?.at(-1)?.at ?? 0;
    const found = await get(missionPath(node.id, "/transcript"), { attempt, after }, signal);
    const kept = before?.entries?.filter((entry) => entry.at < after) ?? [];
    return {
      attempt,
      entries: found.attempts[0].entries && kept.concat(found.attempts[0].entries),
    };
  },

  view({ entries }, { parameters, scene, at }) {
    if (!entries) return h("p.nothing", "This attempt has no transcript, or it is no longer kept.");
    const then = at ? entries.filter((each) => each.at <= scene.now) : entries;
    const limit = Number(parameters.limit) || PAGE;
    const first = Math.max(0, then.length - limit);
    return [
      first > 0 &&
        button(`Show more of ${counted(first, "earlier entry", "earlier entries")}`, null, () =>
          shift({ limit: limit + PAGE }),
        ),
      h(
        "ol.transcript",
        then.slice(first).map((each, index) => entry(each, first + index)),
      ),
    ];
  },
};

function entry({ at, kind, text }, key) {
  const words = h("pre", text);
  const long = kind === "prompt" || (kind === "result" && text.length > FOLDED_FROM);
  return h(
    "li",
    { key, "data-kind": kind },
    h("span.kind", { title: clock(at) }, kind),
    long ? h("details", h("summary", text.trimStart().slice(0, 120).split("\n")[0]), words) : words,
  );
}
