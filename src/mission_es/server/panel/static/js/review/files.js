// All of a diff's files: as a list, and one below the other with their lines.

import { missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { query } from "../core/route.js";
import { findBox } from "../parts/find.js";
import { hasEnded } from "../parts/states.js";
import { groupsOf, lazyBlock } from "../text/lazy.js";
import { ROLES } from "./diff.js";
import { counts, fileView, height, marks, pathText } from "./file.js";

const FILES_PER_BLOCK = 20;
const NAMES_PER_BLOCK = 100;

const sum = (files, of) => files.reduce((total, file) => total + of(file), 0);

const matching = (files, filter) =>
  filter
    ? files.filter(({ path, was }) => `${path}\n${was ?? ""}`.toLowerCase().includes(filter))
    : files;

/** `filter` is in lower case. `choose` is called with the file that the user clicks. */
export function fileList(diff, { filter, chosen, choose }) {
  const entry = (file) => {
    const path = pathText(file.path);
    const cut = path.lastIndexOf("/") + 1;
    return h(
      "button.entry",
      {
        title: path,
        class: diff.isViewed(file) ? "viewed" : null,
        "aria-current": file.key === chosen,
        onclick: () => choose(file),
      },
      h("span.path", h("strong", path.slice(cut)), h("span", path.slice(0, cut))),
      marks(file),
      counts(file),
    );
  };
  const revision = [diff.revision, filter, chosen].join();
  const groups = diff.sets.flatMap((set) => {
    const files = matching(set.files, filter);
    if (!set.merged) return [[["Not merged: ", set.title], files]];
    return Object.entries(ROLES).map(([role, title]) => [
      title,
      files.filter((file) => file.role === role),
    ]);
  });
  if (!groups.some(([, files]) => files.length)) return h("p.nothing", "No file's name has that.");
  const unlisted = diff.changes.unmerged.length - diff.sets.filter((set) => !set.merged).length;
  const sections = groups.map(
    ([title, files]) =>
      files.length > 0 &&
      h(
        "section",
        h("h3", title, ` (${files.length})`),
        groupsOf(NAMES_PER_BLOCK, files).map((group, n) =>
          lazyBlock({ key: n, lines: 1.5 * group.length, revision, eager: n < 5 }, () =>
            group.map(entry),
          ),
        ),
      ),
  );
  const rest = `The unmerged files of ${counted(unlisted, "more node")} are in their Diff tabs.`;
  return [sections, unlisted > 0 && h("p.nothing", rest)];
}

/** The file whose key is `chosen` is built at once, so that the page can scroll to it. */
export function changeSets(diff, node, { filter, chosen, comments } = {}) {
  const block = (group, n) =>
    lazyBlock(
      {
        key: n,
        lines: sum(group, (file) => height(file, diff)),
        revision: [diff.revision, filter].join(),
        eager: group.some((file) => file.eager),
        now: n === 0 || group.some((file) => file.key === chosen),
      },
      () => group.map((file) => fileView(file, diff, comments)),
    );
  const isShown = (file) => !diff.search.found || diff.found(file);
  const sections = diff.sets.map((set) =>
    h(
      "section.change-set",
      { key: `${set.node} ${set.own}` },
      set.files.length ? setHeading(set, comments) : h("p.quiet", whyEmpty(diff, node)),
      groupsOf(FILES_PER_BLOCK, matching(set.files, filter).filter(isShown)).map(block),
    ),
  );
  return [diff.files.length > 0 && searchBar(diff, filter), sections];
}

function searchBar({ search, isDrawn }, filter) {
  const { typed, found, refusal } = search;
  const outcome = ({ files, lines }) =>
    files.size ? `${counted(lines, "line")} in ${counted(files.size, "file")}` : "Not in this diff";
  const status = refusal?.message ?? (found?.text === typed ? outcome(found) : "Searching…");
  return h(
    "div.tools.find",
    findBox(typed, (text) => search.find(text), isDrawn && !filter),
    h("span.quiet", { role: "status" }, typed && status),
  );
}

function whyEmpty({ changes, sets }, node) {
  if (changes.saving) return "Its work is still being saved.";
  if (!hasEnded(node.state))
    return "No change yet. A worker's edits show once its round has ended.";
  if (sets.length > 1 || changes.kept.length) return "Nothing has been merged into the branch.";
  return node.parent && node.children.length
    ? "It changed no file itself. Its children have their own diffs."
    : "No file is changed.";
}

function setHeading({ node, own, title, merged, files, ref }, comments) {
  const patch = `/v1${missionPath(node, "/diff")}${query({ own: own || null })}`;
  return h(
    "header",
    { class: merged ? null : "unmerged" },
    h("h2", merged ? `${counted(files.length, "file")} changed` : ["Not merged: ", title]),
    counts({
      added: sum(files, (file) => file.added),
      removed: sum(files, (file) => file.removed),
    }),
    h("span.spacer"),
    comments?.mayAdd && h("span.quiet", "To comment, click a line's number."),
    h("a", { href: patch, download: `${node}.patch` }, "Download the patch"),
    ref && h("p.quiet", "Kept at ", h("code.command", ref)),
  );
}
