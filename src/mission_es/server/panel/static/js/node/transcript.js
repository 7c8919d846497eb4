// The Transcript tab: what a worker said and did, followed while it runs.

import { get, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, counted } from "../core/format.js";
import { tick } from "../core/polling.js";
import { replaceParameters } from "../core/route.js";
import { button } from "../parts/widgets.js";
import { notStarted } from "./texts.js";

const PAGE = 200;
const FOLLOW_MS = 1_000;
const COLLAPSE_FROM_LENGTH = 600;

export const transcript = {
  byAttempt: true,
  absent: (context) =>
    context.isIncident ? "An export holds no transcripts." : notStarted(context),
  revision: ({ node, isLive }) => isLive && node.state === "running" && tick(FOLLOW_MS),

  async load(context, before) {
    const chosen = context.parameters.attempt;
    const found = await entriesOf(Number(chosen ?? context.attempts), context, before);
    // A review round may have no transcript. Then show that of the attempt before it.
    const silent = !found.entries && !chosen && found.attempt > 1;
    return silent ? entriesOf(found.attempt - 1, context, before) : found;
  },

  view({ entries }, { parameters, snapshot, at }) {
    if (!entries) return h("p.nothing", "This attempt has no transcript, or it is no longer kept.");
    const visibleEntries = at ? entries.filter((each) => each.at <= snapshot.now) : entries;
    const limit = Number(parameters.limit) || PAGE;
    const first = Math.max(0, visibleEntries.length - limit);
    return [
      first > 0 &&
        button(`Show more of ${counted(first, "earlier entry", "earlier entries")}`, null, () =>
          replaceParameters({ limit: limit + PAGE }),
        ),
      h(
        "ol.transcript",
        visibleEntries.slice(first).map((each, index) => entry(each, first + index)),
      ),
    ];
  },
};

async function entriesOf(attempt, { node, signal }, before) {
  const known = (before?.attempt === attempt && before.entries) || [];
  const after = known.at(-1)?.at ?? 0;
  const found = await get(missionPath(node.id, "/transcript"), { attempt, after }, signal);
  const [{ entries }] = found.attempts;
  const kept = known.filter((each) => each.at < after);
  return { attempt, entries: entries && kept.concat(entries) };
}

function entry({ at, kind, text }, key) {
  const words = h("pre", text);
  const long = kind === "prompt" || (kind === "result" && text.length > COLLAPSE_FROM_LENGTH);
  return h(
    "li",
    { key, "data-kind": kind },
    h("span.kind", { title: clock(at) }, kind),
    long ? h("details", h("summary", text.trimStart().slice(0, 120).split("\n")[0]), words) : words,
  );
}
