// What a node changed in the repository. For the root, what the whole mission changed.

import { get, getText, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { checkChanges } from "../mission/caveats.js";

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

  view(changes, { node }) {
    const { files, hunks, cut } = changes;
    if (!files.length) return [h("p.nothing", "No file is changed."), elsewhere(changes)];
    const download = h(
      "a",
      { href: `/v1${missionPath(node.id, "/diff")}`, download: `${node.id}.patch` },
      "Download the patch",
    );
    return [
      warnings(changes),
      h(
        "p.quiet",
        `${counted(files.length, "file")} changed. `,
        (cut || files.length > MAX_FILES) && "Only the beginning is shown. ",
        download,
      ),
      files
        .slice(0, Math.min(MAX_FILES, hunks.length))
        .map((each, index) => file(each, hunks[index])),
      elsewhere(changes),
    ];
  },
};

const warnings = ({ check_changes, configuration }) =>
  check_changes.length + configuration.length > 0 &&
  h(
    "section.caveats.tone-warn",
    checkChanges(check_changes),
    configuration.length > 0 &&
      h("p", `Your own tools will obey these after a merge: ${configuration.join(", ")}`),
  );

/** Where the work is that is not on the branch. */
function elsewhere({ branch, branch_is_gone, ahead, unmerged, kept }) {
  const lines = [
    ahead && `${branch} is ${branch_is_gone ? "gone" : "behind"}. All accepted work is at ${ahead}`,
    ...unmerged.map(({ title, ref }) => `Not merged: ${title}, kept at ${ref}`),
    ...kept.map(({ kind, name, place }) => `Not merged: ${name} (${kind}), kept at ${place}`),
  ];
  return lines.filter(Boolean).map((line) => h("p.quiet", line));
}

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
