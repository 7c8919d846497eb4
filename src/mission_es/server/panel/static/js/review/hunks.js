// A file's hunks as numbered rows.

import { exact } from "../text/plain.js";

const HEADER = /^@@ -(\d+)\S* \+(\d+)/;
const KINDS = { "+": "added", "-": "removed", " ": "same", "\\": "remark", "@": "hunk" };

/** Each row has a `kind`, its `text`, and its `old` and `new` line numbers where it has them. */
export function rowsOf(lines) {
  const rows = numbered(lines);
  markEdits(rows);
  return rows;
}

/** The rows of what a search for `text` found, with that as their `edit`. */
export function foundRows(lines, text) {
  const rows = numbered(lines).filter(({ kind }) => kind !== "hunk");
  for (const row of rows) {
    const start = row.text.toLowerCase().indexOf(text.toLowerCase());
    if (start >= 0) row.edit = [start, start + text.length];
  }
  return rows;
}

const codeOf = (lines) => lines.filter((line) => "+- ".includes(line[0]));

/** Whether a file that had no lines gets only CRLF ones, whose returns the rows leave out. */
export const bringsReturns = (lines) =>
  lines.length > 0 && codeOf(lines).every((line) => line[0] === "+" && line.endsWith("\r"));

function numbered(lines) {
  // Carriage returns are only worth showing where some lines lack them.
  const hidesReturns = codeOf(lines).every((line) => line.endsWith("\r"));
  let [old, now] = [0, 0];
  return lines.map((line) => {
    const kind = KINDS[line[0]] ?? "same";
    if (kind === "hunk") [old, now] = line.match(HEADER).slice(1).map(Number);
    if (kind === "hunk" || kind === "remark") return { kind, text: exact(line) };
    return {
      kind,
      text: exact(line.slice(1, hidesReturns ? -1 : undefined)),
      old: kind === "added" ? null : old++,
      new: kind === "removed" ? null : now++,
    };
  });
}

/** Where some lines replace as many others, give each the range in which it differs: `edit`. */
function markEdits(rows) {
  const run = (kind, from) => {
    let to = from;
    while (rows[to]?.kind === kind) to++;
    return to - from;
  };
  for (let at = 0; at < rows.length;) {
    const removed = run("removed", at);
    const added = run("added", at + removed);
    for (let n = 0; added === removed && n < added; n++) pair(rows[at + n], rows[at + added + n]);
    at += removed + added || 1;
  }
}

function pair(...both) {
  const [before, after] = both.map((row) => row.text.match(/[\p{L}\p{N}_]+|./gsu) ?? []);
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const start = before.slice(0, head).join("");
  const end = before.slice(before.length - tail).join("");
  if (!(start + end).trim()) return;
  for (const row of both) row.edit = [start.length, row.text.length - end.length];
}
