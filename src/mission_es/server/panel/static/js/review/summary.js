// What to read before the code: the review, the checks, what may weaken them, and what is missing.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { link } from "../core/route.js";
import { icon } from "../parts/icons.js";
import { markdown, withSource } from "../text/markdown.js";
import { terminalOutput } from "../text/plain.js";
import { pathText } from "./file.js";

const MAX_UNFOLDED = 5;
const RUNS = {
  passed: ["Passed", "done", "good"],
  failed: ["Failed", "failed", "bad"],
  unable: ["Could not start", "trouble", "warn"],
  none: ["Not run", "cancelled", "idle"],
};
const KEPT = {
  ignored: "Ignored by git, or built",
  submodule: "Inside a submodule",
  repository: "The history of a nested repository",
  copy: "Files that git could not save",
};

const card = (name, tone, heading, ...body) =>
  h(
    "section.card.finding",
    { key: name, class: `tone-${tone}`, "aria-label": name },
    h("h2", heading ?? name),
    body,
  );

const nodeLink = (mission, node, words, tab) =>
  h("a", { href: link(`/missions/${mission.id}`, { node, tab }) }, words);

/** A list whose later items are folded, under their number. */
function list(items) {
  const ul = (some) =>
    h(
      "ul.listed",
      some.map((item) => h("li", item)),
    );
  const rest = items.slice(MAX_UNFOLDED);
  return [
    ul(items.slice(0, MAX_UNFOLDED)),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), ul(rest)),
  ];
}

export function reviewer({ reviews }, mission) {
  if (!mission.review) return null;
  const [latest, verdict] = [reviews.at(-1), mission.review.verdict];
  const sentBack = mission.status === "done" ? "still disputes the work" : "sent the work back";
  const [tone, words] = {
    accepted: ["good", `accepted the work in round ${reviews.length}`],
    disputed: ["bad", sentBack],
    missing: ["warn", mission.unfinished ? "has given no verdict yet" : "gave no verdict"],
  }[verdict];
  // The heading has the verdict already.
  const body = (findings) => markdown(findings?.replace(/^(ACCEPT|CHANGES)\b[:.]?\s*/, ""));
  const earlier = ({ findings }, n) =>
    h("details", h("summary", `Its findings in round ${n + 1}`), body(findings));
  return card(
    "Reviewer",
    tone,
    `The reviewer ${words}`,
    body(latest?.findings),
    reviews.slice(0, -1).map(earlier),
  );
}

export function checks({ checks: { commands, before, after } }) {
  if (!commands.length) return card("Checks", "warn", "No check was set");
  const run = (when, found) => {
    const [word, symbol, tone] = RUNS[found?.outcome ?? "none"];
    return h(
      "span.run",
      `${when} `,
      h("span.badge", { class: `tone-${tone}` }, icon(symbol), word),
    );
  };
  const output = (when, found, open) =>
    found?.output &&
    h(
      "details",
      { open },
      h("summary", `What it printed ${when}`),
      h("div.tail", { tabindex: 0 }, h("pre", terminalOutput(found.output))),
    );
  return card(
    "Checks",
    RUNS[after?.outcome ?? "none"][2],
    ["Checks", run("before", before), run("after", after)],
    commands.map((command) => h("code", command)),
    output("before the work", before, false),
    output("after it", after, true),
  );
}

const pathCode = (path) => h("code", pathText(path));

/** Each change that may weaken a check, with its worker's reason. `named` draws a path. */
export const checkChanges = (changes, named = pathCode) =>
  list(
    changes.map(({ path, change, reason }) => [
      named(path),
      ` (${change}). `,
      h(
        "span.quiet",
        reason ? ["Its worker says: ", reason.replace(`${path}: `, "")] : "No reason was given.",
      ),
    ]),
  );

/** Changes that may weaken a check, or that the owner's own tools obey. `show` opens a file. */
export function warnings({ changes, files }, show) {
  const { check_changes } = changes;
  const unmerged = files.filter(({ set, role }) => !set.merged && role === "configuration");
  const configuration = [
    ...new Set([...changes.configuration, ...unmerged.map(({ path }) => path)]),
  ];
  const named = (path) => {
    const file = files.find((each) => each.path === path || each.was === path);
    const name = pathCode(path);
    return show && file ? h("button.link", { onclick: () => show(file) }, name) : name;
  };
  return [
    check_changes.length > 0 &&
      card(
        "Changed checks",
        "warn",
        "The work changed what checks it",
        checkChanges(check_changes, named),
      ),
    configuration.length > 0 &&
      card(
        "Tool settings",
        "warn",
        "Your own tools will obey these after a merge",
        list(configuration.map(named)),
      ),
  ];
}

/** Where the work is that is not on the branch. */
export function leftOver({ changes, sets }, mission, show) {
  const { branch, branch_is_gone, ahead, unmerged, kept } = changes;
  const at = (place) => [" at ", h("code.command", place)];
  const work = ({ id, title, ref }) => {
    const first = show && sets.find((set) => set.ref === ref)?.files[0];
    const open = first && h("button.link", { onclick: () => show(first) }, title);
    return [open || nodeLink(mission, id, title, "diff"), at(ref)];
  };
  const item = ({ kind, name, place }) => [
    `${KEPT[kind] ?? `A ${kind}`}: `,
    pathCode(name),
    at(place),
  ];
  const items = [...unmerged.map(work), ...kept.map(item)];
  const state = branch_is_gone ? "gone" : "behind";
  if (ahead) items.unshift([`${branch} is ${state}. All accepted work is`, at(ahead)]);
  return (
    items.length > 0 &&
    card("Not merged", "warn", "Work that is kept, but not on the branch", list(items))
  );
}

/** A follow-up's diff begins where the earlier mission's ends, but a landing merges both. */
export function earlierWork({ follows, branch, landed }) {
  if (!follows || !branch || landed) return null;
  const href = link(`/missions/${follows}/review`);
  const earlier = h("a", { href }, "the mission that it follows");
  return card(
    "Earlier work",
    "idle",
    "This page shows only the follow-up's changes",
    h("p", "Landing it also merges the work of ", earlier, ", if your branch lacks that."),
  );
}

export function openPoints({ open_points }, mission) {
  const points = open_points.filter(({ kind, node }) => kind !== "Failed" || node !== mission.id);
  return (
    points.length > 0 &&
    card(
      "Open points",
      "warn",
      counted(points.length, "open point"),
      list(points.map(({ kind, node, text }) => [nodeLink(mission, node, kind), ": ", text])),
    )
  );
}

export const failure = ({ result }, { status, state }) =>
  status === "failed" &&
  card("Result", "bad", state === "cancelled" ? "It was cancelled" : "It failed", markdown(result));

export const outcome = ({ result }, { status }) =>
  status === "done" && card("Result", "idle", "What its worker reports", withSource(result));

export const goal = ({ goal, corrections }, open) =>
  h(
    "details.card.finding",
    { key: "goal", open },
    h(
      "summary",
      "The goal",
      corrections.length > 0 && `, and ${counted(corrections.length, "correction")}`,
    ),
    [goal, ...corrections].map(markdown),
  );
