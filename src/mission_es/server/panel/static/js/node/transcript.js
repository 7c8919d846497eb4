// The Transcript tab: what a worker said and did. It opens at its end, and follows from there.

import { get, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, counted } from "../core/format.js";
import { tick } from "../core/polling.js";
import { findBox } from "../parts/find.js";
import { button } from "../parts/widgets.js";
import { groupsOf, lazyBlock } from "../text/lazy.js";
import { terminalOutput } from "../text/plain.js";
import { notStarted } from "./texts.js";

const LINES_PER_BLOCK = 200;
const FOLLOW_MS = 1_000;
const COLLAPSE_FROM_LENGTH = 600;

export const transcript = {
  byAttempt: true,
  absent: (context) =>
    context.isIncident ? "An export holds no transcripts." : notStarted(context),
  revision: ({ node, isLive }) => isLive && node.state === "running" && tick(FOLLOW_MS),

  async load(context, before) {
    // A review round may have no transcript. Unless one is chosen, show the latest that has one.
    let attempt = context.attempt ?? context.attempts;
    let found = await entriesOf(attempt, context, before);
    while (!found.pieces && !context.attempt && --attempt > 0) {
      found = await entriesOf(attempt, context, before);
    }
    // What the user searches for outlives each refresh.
    return { ...found, search: before?.search ?? { typed: "" } };
  },

  view(found, { changed }) {
    if (!found.pieces)
      return h("p.nothing", "This attempt has no transcript, or it is no longer kept.");
    const wanted = found.search.typed.toLowerCase();
    if (found.shown?.wanted !== wanted)
      found.shown = { wanted, blocks: blocksOf(found.pieces, wanted) };
    const { blocks } = found.shown;
    const scroll = (to) => (event) => {
      const view = event.target.closest(".tab").querySelector(".transcript");
      view.scrollTop = to * view.scrollHeight; // it counts from the end, where it is 0
    };
    const lines = blocks.reduce((total, block) => total + block.lines, 0);
    return [
      h(
        "div.tools",
        findBox(found.search.typed, (typed) => ((found.search.typed = typed), changed())),
        h("span.quiet", counted(lines, "line")),
        button("Start", null, scroll(-1), { class: "small" }),
        button("End", null, scroll(0), { class: "small" }),
      ),
      h(
        "div.transcript",
        { key: `${found.attempt} ${wanted}`, role: "log", "aria-live": "off", tabindex: 0 },
        h(
          "div",
          // The first and the last are built at once, so that Start and End land exactly.
          blocks.map(({ pieces, lines }, n) =>
            lazyBlock(
              { key: n, lines, revision: pieces.length, now: n === 0 || n === blocks.length - 1 },
              () => pieces.map(piece),
            ),
          ),
        ),
      ),
    ];
  },
};

/** An attempt's entries in pieces of at most a block. Only those that `before` lacks are fetched. */
async function entriesOf(attempt, { node, signal, at, snapshot }, before) {
  const known = (before?.attempt === attempt && before.pieces) || [];
  const after = known.at(-1)?.at ?? 0;
  const found = await get(missionPath(node.id, "/transcript"), { attempt, after }, signal);
  const [{ entries }] = found.attempts;
  const fresh = entries?.filter((each) => !at || each.at <= snapshot.now).flatMap(piecesOf);
  return { attempt, pieces: fresh && known.filter((each) => each.at < after).concat(fresh) };
}

function piecesOf({ at, kind, text }) {
  const lines = terminalOutput(text).replace(/\n$/, "").split("\n");
  const folded = kind === "prompt" || (kind === "result" && text.length > COLLAPSE_FROM_LENGTH);
  return (folded ? [lines] : groupsOf(LINES_PER_BLOCK, lines)).map((some) => ({
    at,
    kind,
    folded,
    lines: some,
  }));
}

/** With `wanted`, only the lines that have that text. */
function blocksOf(pieces, wanted) {
  const blocks = [];
  const has = (line) => line.toLowerCase().includes(wanted);
  for (const whole of pieces) {
    const each = wanted ? { ...whole, folded: false, lines: whole.lines.filter(has) } : whole;
    if (!each.lines.length) continue;
    if (!(blocks.at(-1)?.lines < LINES_PER_BLOCK)) blocks.push({ pieces: [], lines: 0 });
    blocks.at(-1).pieces.push(each);
    blocks.at(-1).lines += each.folded ? 1 : each.lines.length;
  }
  return blocks;
}

function piece({ at, kind, lines, folded }, place, block) {
  const words = h("pre", `${lines.join("\n")}\n`);
  const first = folded && lines.find((line) => line.trim())?.slice(0, 120);
  const continues = block[place - 1]?.kind === kind && kind.startsWith("std");
  return h(
    "div.entry",
    { "data-kind": kind, class: continues ? "continued" : null },
    h("span.kind", { title: clock(at) }, !continues && kind),
    folded ? h("details", h("summary", first), words) : words,
  );
}
