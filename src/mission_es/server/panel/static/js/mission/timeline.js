// A node's time as bars: solid for each attempt, hatched for each wait. CSS places them.

import { h } from "../core/dom.js";
import { capital, duration } from "../core/format.js";

const CATEGORIES = {
  live: "Running",
  ok: "Ended well",
  lost: "Went wrong",
  spared: "Stopped",
  machine: "Room",
  turn: "Another node",
  backoff: "Cooldown, provider",
  owner: "You",
  below: "Children",
  idle: "Other",
};

/** For each reason: its category, what it waits for, and its bar's label if that differs. */
const WAITS = {
  capacity: ["machine", "cores"],
  memory: ["machine", "memory"],
  slot: ["machine", "a worker slot"],
  aging: ["machine", "an older node"],
  worker: ["machine", "its kind of worker"],
  after: ["turn", "a prerequisite"],
  unit: ["turn", "its unit"],
  stopping: ["turn", "a worker to end"],
  cooldown: ["backoff", "cooldown"],
  provider: ["backoff", "the provider"],
  owner: ["owner", "an answer", "needs an answer"],
  paused: ["owner", "you to resume it", "paused"],
  failed: ["owner", "a retry", "failed"],
  children: ["below", "its children"],
};

const OUTCOMES = {
  live: ["running"],
  ok: ["submitted", "decomposed", "asked"],
  spared: ["restart", "paused", "provider", "wake-failed", "cancelled"],
};

export const outcomeWord = (outcome) => (outcome === "vanished" ? "crashed" : outcome);

export const outcomeCategory = (outcome) =>
  Object.keys(OUTCOMES).find((category) => OUTCOMES[category].includes(outcome ?? "running")) ??
  "lost";

export const waitCategory = (reason) =>
  reason === "running" ? "live" : (WAITS[reason]?.[0] ?? "idle");

const category = ([kind, , , attempt]) => (attempt ? outcomeCategory(kind) : waitCategory(kind));

export function bars(node, now) {
  return node.spans.map((span) => {
    const [kind, from, to, attempt] = span;
    const reason = WAITS[kind] ? `waiting for ${WAITS[kind][1]}` : "not running";
    const what = attempt ? `attempt ${attempt}: ${outcomeWord(kind)}` : reason;
    const title = `${capital(what)}, ${duration((to ?? now) - from)}`;
    const style = { "--from": from, "--to": to ?? "var(--now)" };
    return h(
      "span.span",
      { class: `${attempt ? "attempt" : "wait"} category-${category(span)}`, style, title },
      kind !== "children" && h("b", attempt ? outcomeWord(kind) : (WAITS[kind]?.at(-1) ?? "")),
    );
  });
}

/** The times at which a node's bars start and end. */
export function extent(node, now) {
  return [node.spans[0]?.[1] ?? 0, node.spans.at(-1)?.[2] ?? now];
}

const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200];
const STEPS_MS = [1, 5, 20, 50, 100, 200, 500, ...STEPS_S.map((step) => step * 1_000)];
const DAY_MS = 86_400_000;
const TICK_PX = 84;

export function ticks(from, to, width) {
  const least = (to - from) / Math.max(1, width / TICK_PX);
  const step = STEPS_MS.find((each) => each >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const found = [];
  for (let at = Math.ceil(from / step) * step; at < to; at += step) {
    found.push(h("span.tick", { style: { "--from": at } }, at ? duration(at) : "0"));
  }
  return found;
}

/** The legend of the categories seen so far. `used` collects them, so scrolling never drops one. */
export function legend(used, rows) {
  for (const span of rows.flatMap((row) => row.node.spans))
    used.set(category(span), span[3] ? "attempt" : "wait");
  return Object.entries({ attempt: "Attempts", wait: "Waiting for" }).map(([kind, title]) => {
    const names = Object.keys(CATEGORIES).filter((name) => used.get(name) === kind);
    const entry = (name) =>
      h("li", h("i.swatch", { class: `${kind} category-${name}` }), CATEGORIES[name]);
    return names.length > 0 && [h("li", h("strong", title)), names.map(entry)];
  });
}
