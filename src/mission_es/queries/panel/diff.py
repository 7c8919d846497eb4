"""A diff as the panel reads it: the complete list of files first, and their lines on request."""

import re
from collections.abc import Sequence
from typing import Literal

from typing_extensions import TypedDict

from mission_es.domain.text import repair
from mission_es.projections.queries import Queries
from mission_es.queries import changes, file_diffs
from mission_es.queries.file_diffs import FileDiff
from mission_es.workspace.check_changes import suite

MAX_UNMERGED = 20
"""Of how many nodes the unmerged files are listed. The others are only named."""

_LOCK_FILE = re.compile(
    r"(^|/)(go\.(work\.)?sum|npm-shrinkwrap\.json|Package\.resolved|pylock(\.[^/.]+)?\.toml"
    r"|[^/]+[.-]lock\.(json|ya?ml|hcl)|[^/]+\.(lock|lockb|lockfile))$"
)

Role = Literal["check", "configuration", "test", "source", "lock"]


class FileRow(TypedDict):
    path: str
    was: str | None
    modes: tuple[str | None, str | None]
    added: int | None
    removed: int | None
    content: str
    """Names its content before and after. Pass it to get its lines."""
    role: Role
    """`check`: its change may weaken a check. `configuration`: the owner's tools obey it."""


class ChangeSet(TypedDict):
    node: str
    own: bool
    """For the root: its own work, and not the whole mission's."""
    title: str
    merged: bool
    files: list[FileRow]


class DiffView(TypedDict):
    changes: changes.Changes
    """Without its `files`, which are in `sets`."""
    sets: list[ChangeSet]


class FileLines(TypedDict):
    lines: list[str]
    omitted: int


def diff(queries: Queries, owner: str | None, id: str) -> DiffView:
    """What a node changed. For the root: the branch, and then each node's unmerged work."""
    with changes.opened(queries, owner, id) as (node, branch):
        comparison = changes.Comparison.of(node, branch, own=False)
        files = comparison.files()
        summary = changes.summarise(comparison, files)
        merged = not node.parents or node.status == "done"
        sets = [_change_set(comparison, files, merged)]
        if node.parents:
            summary["unmerged"] = [each for each in summary["unmerged"] if each["id"] == node.id]
        else:
            for each in summary["unmerged"][:MAX_UNMERGED]:
                left = changes.Comparison.of(node.mission.nodes[each["id"]], branch, own=True)
                sets.append(_change_set(left, left.files(), merged=False))
        return {"changes": summary | {"files": []}, "sets": sets}


def lines(
    queries: Queries, owner: str | None, id: str, own: bool, contents: Sequence[str], whole: bool
) -> dict[str, FileLines]:
    """By each file's `content`. One that is no longer part of the node's changes is left out."""
    with changes.opened(queries, owner, id) as (node, branch):
        comparison = changes.Comparison.of(node, branch, own)
        changed = {_content(file): file for file in comparison.files(counted=False)}
        wanted = [changed[content] for content in set(contents) & changed.keys()]
        found = file_diffs.hunks(branch.git, comparison.before, comparison.after, wanted, whole)
        return _by_content(wanted, found)


def search(
    queries: Queries, owner: str | None, id: str, own: bool, text: str
) -> dict[str, FileLines]:
    """Like `lines`, with only the lines that have the text, and only the files that have any."""
    with changes.opened(queries, owner, id) as (node, branch):
        comparison = changes.Comparison.of(node, branch, own)
        files = comparison.files(counted=False)
        found = file_diffs.search(branch.git, comparison.before, comparison.after, files, text)
        return {key: each for key, each in _by_content(files, found).items() if any(each.values())}


def _by_content(files: list[FileDiff], found: list[file_diffs.Hunks]) -> dict[str, FileLines]:
    return {
        _content(file): {"lines": each.lines, "omitted": each.omitted}
        for file, each in zip(files, found, strict=True)
    }


def _change_set(comparison: changes.Comparison, files: list[FileDiff], merged: bool) -> ChangeSet:
    node = comparison.node
    weakened = {change.path for change in node.mission.check_changes} if merged else set()
    return {
        "node": node.id,
        "own": comparison.own,
        "title": node.title,
        "merged": merged,
        "files": [
            {
                "path": repair(file.path),
                "was": file.was and repair(file.was),
                "modes": file.modes,
                "added": file.added,
                "removed": file.removed,
                "content": _content(file),
                "role": _role(file, weakened),
            }
            for file in files
        ],
    }


def _content(file: FileDiff) -> str:
    return "-".join(id[:20] for id in file.objects)


def _role(file: FileDiff, weakened: set[str]) -> Role:
    paths = [repair(path) for path in (file.path, file.was) if path]
    if weakened.intersection(paths):
        return "check"
    if any(map(changes.is_configuration, paths)):
        return "configuration"
    if all(map(_LOCK_FILE.search, paths)):
        return "lock"
    return "test" if any(map(suite.is_test, paths)) else "source"
