// What a node changed in the repository. For the root, what the whole mission changed.

import { get, getText, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, number } from "../core/format.js";

const MAX_FILES = 200;
const MAX_LINES = 5_000;
const LINES = { "+": "added", "-": "removed", "@": "hunk" };

export const diff = {
  absent({ isIncident, snapshot, at }) {
    if (isIncident) return "An export holds no files.";
    if (!snapshot.mission.branch)
      return "This mission has no branch: it works in its directory itself.";
    return at && "A diff is of the branch as it is now. Go to the end of the slider to see it.";
  },

  async load({ node, signal }) {
    const [changes, patch] = await Promise.all([
      get(missionPath(node.id, "/changes"), {}, signal),
      getText(missionPath(node.id, "/diff"), {}, signal),
    ]);
    return { ...changes, ...split(patch) };
  },

  view({ files, hunks, cut }, { node }) {
    if (!files.length) return h("p.nothing", "No file is changed.");
    const download = h(
      "a",
      { href: `/v1${missionPath(node.id, "/diff")}`, download: `${node.id}.patch` },
      "Download the patch",
    );
    return [
      h(
        "p.quiet",
        `${counted(files.length, "file")} changed. `,
        (cut || files.length > MAX_FILES) && "Only the beginning is shown. ",
        download,
      ),
      files
        .slice(0, Math.min(MAX_FILES, hunks.length))
        .map((each, index) => file(each, hunks[index])),
    ];
  },
};

/** Each file's lines from its first hunk on. A file that changes its type has two headers. */
function split(patch) {
  const lines = patch.split("\n", MAX_LINES + 1);
  const hunks = [];
  let header;
  for (const line of lines) {
    if (line.startsWith("diff --git ")) {
      if (line !== header) hunks.push([]);
      header = line;
    } else if (line.startsWith("@@") || (line && hunks.at(-1)?.length)) hunks.at(-1).push(line);
  }
  return { hunks, cut: lines.length > MAX_LINES };
}

const file = ({ path, was, added, removed }, lines) =>
  h(
    "details.file",
    { key: path, open: true },
    h(
      "summary",
      h("span.path", was ? `${was} → ${path}` : path),
      added === null
        ? h("span.quiet", "binary")
        : [h("span.plus", `+${number(added)}`), h("span.minus", `−${number(removed)}`)],
    ),
    lines.length > 0 &&
      h(
        "pre",
        { tabindex: 0 },
        lines.map((line) => h("span", { class: LINES[line[0]] }, `${line}\n`)),
      ),
  );
