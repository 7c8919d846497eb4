// One changed file: what happened to it, and its lines.

import { h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { icon } from "../parts/icons.js";
import { button } from "../parts/widgets.js";
import { groupsOf, lazyBlock } from "../text/lazy.js";
import { exact } from "../text/plain.js";
import { isLarge, size } from "./diff.js";

const ROWS_PER_BLOCK = 200;
const TYPES = { 100644: "file", 100755: "executable", 120000: "link", 160000: "submodule" };

export const pathText = (path) => exact(path).replaceAll("\n", "␊");

/** What happened to a file, besides edits to its lines. */
export function marks({ modes, was, added }) {
  const [before, after] = modes.map((mode) => mode && (TYPES[mode] ?? mode));
  const type = after ?? before;
  const plainTypes = ["file", "executable"];
  const retyped = before && after && before !== after;
  const modeOnly = plainTypes.includes(before) && plainTypes.includes(after);
  const executable = after === "executable" ? "now executable" : "no longer executable";
  return [
    !before && "new",
    !after && "deleted",
    was && "renamed",
    retyped && (modeOnly ? executable : `${before} → ${after}`),
    !retyped && type !== "file" && (type !== "executable" || !before) && type,
    added === null && "binary",
  ]
    .filter(Boolean)
    .map((words) => h("span.tag", { "data-mark": words }, words));
}

export const counts = ({ added, removed }) =>
  h(
    "span.counts",
    added > 0 && h("span.plus", `+${number(added)}`),
    removed > 0 && h("span.minus", `−${number(removed)}`),
  );

/** About how many lines high a file is drawn. */
export const height = (file, diff) =>
  3 + (diff.found(file)?.rows.length ?? (diff.isOpen(file) && size(file) + 4));

/** Without `comments`, its lines take none. */
export function fileView(file, diff, comments) {
  const [open, found] = [diff.isOpen(file), diff.found(file)];
  const weakening = file.role === "check" && diff.changes.check_changes;
  return h(
    "section.file",
    { key: file.key, "data-key": file.key, "aria-label": file.path },
    h(
      "header",
      h(
        "button.fold",
        {
          "aria-expanded": open || Boolean(found),
          disabled: Boolean(found),
          onclick: (event) => fold(event, () => diff.setOpen(file, !open)),
        },
        icon("chevron"),
        h("span.path", file.was && [pathText(file.was), " → "], pathText(file.path)),
      ),
      h(
        "span.about",
        marks(file),
        counts(file),
        h("span.spacer"),
        !found && options(file, diff, comments),
      ),
    ),
    weakening &&
      weakening
        .filter(({ path }) => path === file.path || path === file.was)
        .map(({ change }) => h("p.remark.warning", icon("trouble"), change)),
    found && code(found, file, comments, "not shown; search for a longer text"),
    !found && (open ? body(file, diff, comments) : foldedRemark(file, diff)),
  );
}

/** Folding a file from its sticky header would otherwise leave the reader far below it. */
function fold({ currentTarget }, change) {
  const section = currentTarget.closest(".file");
  change();
  const isAbove =
    section.getBoundingClientRect().top < parseInt(getComputedStyle(section).scrollMarginTop);
  if (isAbove) section.scrollIntoView();
}

function options(file, diff, comments) {
  const toggle = (label, pressed, change) =>
    button(label, null, (event) => fold(event, change), {
      class: "small",
      "aria-pressed": pressed,
    });
  const [whole, viewed] = [diff.isWhole(file), diff.isViewed(file)];
  const isEdited = size(file) > 0 && file.modes.every((mode) => mode?.startsWith("100"));
  return [
    isEdited && diff.isOpen(file) && toggle("Whole file", whole, () => diff.setWhole(file, !whole)),
    comments && toggle("Viewed", viewed, () => diff.setViewed(file, !viewed)),
  ];
}

function foldedRemark(file, diff) {
  const what = file.role === "lock" ? "A lock file" : isLarge(file) && "A large change";
  if (!what || diff.isViewed(file)) return null;
  const show = () => diff.setOpen(file, true);
  const label = size(file) ? `Show ${counted(size(file), "changed line")}` : "Show";
  return h("p.remark", `${what}, folded.`, button(label, null, show, { class: "small" }));
}

function body(file, diff, comments) {
  if (file.added === null) return h("p.remark", "Its content is binary, and is not shown.");
  if (!size(file)) {
    return h("p.remark", file.modes.includes(null) ? "It is empty." : "Its content is the same.");
  }
  const { eager } = file;
  return lazyBlock({ key: "lines", lines: size(file) + 4, revision: diff.revision, eager }, () => {
    const lines = diff.lines(file);
    if (!lines) return h("div.pending", { role: "img", "aria-label": "Loading" });
    if (lines.problem) return h("p.remark", lines.problem);
    return code(lines, file, comments, "only in the patch");
  });
}

function code({ key, rows, omitted, isCrlf }, file, comments, whereOmitted) {
  const [revision, { eager }] = [`${key} ${comments?.revision(file)}`, file];
  return h(
    "div.code",
    { onkeydown: moveBetweenLines },
    isCrlf && h("p.remark.warning", icon("trouble"), "Its lines end in CRLF."),
    groupsOf(ROWS_PER_BLOCK, rows).map((group, n) =>
      lazyBlock({ key: n, lines: group.length, revision, eager }, () =>
        group.map((row, place) => line(row, file, comments, rows[n * ROWS_PER_BLOCK + place - 1])),
      ),
    ),
    omitted > 0 && h("p.remark.warning", `${counted(omitted, "more line")} ${whereOmitted}.`),
  );
}

function line(row, file, comments, previous) {
  const { kind, text, edit } = row;
  if (kind === "hunk" || kind === "remark") return h("div.line.hunk", h("span"), h("code", text));
  // The numbers and signs are drawn by CSS, so that copying takes the code alone.
  const numbers = { "data-old": row.old, "data-new": row.new };
  const gutter = comments?.mayAdd
    ? h("button.gutter", {
        ...numbers,
        tabindex: !previous || previous.kind === "hunk" ? 0 : -1,
        "aria-label": `Comment on ${row.new ? `line ${row.new}` : `removed line ${row.old}`}`,
        onclick: () => comments.open(file, row),
      })
    : h("span.gutter", numbers);
  const content = edit
    ? [text.slice(0, edit[0]), h("mark", text.slice(...edit)), text.slice(edit[1])]
    : text;
  const tag = { added: "ins", removed: "del", same: "code" }[kind];
  return h("div.line", { class: kind }, gutter, h(tag, content), comments?.editor(file, row));
}

/** Tab stops once in each hunk, and the arrow keys reach the other lines. */
function moveBetweenLines(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || !event.target.matches(".gutter")) return;
  event.preventDefault();
  const gutters = [...event.currentTarget.querySelectorAll(".gutter")];
  gutters[gutters.indexOf(event.target) + step]?.focus();
}
