"""Merging a node's work with the branch, and putting each conflict before the worker.

Git marks a conflict between texts in the file itself. Any other (binary, locked by `-merge`, LFS,
link, file against directory, deleted against edited) leaves a tree that looks finished and has
lost one side. For those the path keeps what was accepted, and a numbered directory in
`.mission-conflicts` gets both sides. Nothing is merged while markers or such a directory remain.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mission_es.workspace import trees
from mission_es.workspace.branch import Branch
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.trees import Entry

CONFLICTS = ".mission-conflicts"
_YOURS, _THEIRS = "2", "3"  # git's stage numbers
_NO_PATH = "."


class Merge(NamedTuple):
    tree: str
    clean: bool
    stages: dict[str, dict[str, Entry]]
    """The sides of each path that is in conflict."""
    account: str
    """What git says of each conflict."""


class Conflicts(NamedTuple):
    marked: list[str]
    """Files with conflict markers."""
    choices: dict[str, str]
    """The path that each directory in `.mission-conflicts` is about, by that directory."""
    account: str

    @property
    def paths(self) -> list[str]:
        return sorted({*self.marked, *self.choices.values()})


def merge(branch: Branch, work: str, tip: str) -> Merge:
    """Git's own result. Unless it is clean, its tree may lack one side of a conflict."""
    # Git would take the sides of an earlier conflict for renamed files, so they stay out of it.
    git, feed = branch.git, f"{work}:{CONFLICTS}\n{tip}:{CONFLICTS}\n"
    found = git("cat-file", "--batch-check=%(objectname) %(objecttype)", feed=feed).split("\n")
    pending = [line.removesuffix(" tree") for line in found if line.endswith(" tree")]
    if not pending:
        return _merge(branch, work, tip)
    work, tip = (
        git.commit(trees.edited(git, git.tree(side), {CONFLICTS: None}), [side], "For a merge\n")
        for side in (work, tip)
    )
    merged = _merge(branch, work, tip)
    tree = trees.edited(git, merged.tree, {CONFLICTS: Entry(trees.DIRECTORY, pending[0])})
    return merged._replace(tree=tree)


def _merge(branch: Branch, work: str, tip: str) -> Merge:
    # Conflict markers repeat these names, and git reads NAME-0-gHASH as that commit.
    sides = f"{branch.name}/yours-0-g{work}", f"{branch.name}/theirs-0-g{tip}"
    conflicted, printed = branch.git.run(
        "merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", *sides, may_decline=True
    )
    files, _, messages = printed.partition("\0\0")
    tree, *lines = files.rstrip("\0").split("\0")
    if not tree:
        raise GitError(f"`git merge-tree` can't merge {work} and {tip}.")
    stages: dict[str, dict[str, Entry]] = {}
    for header, _, path in (line.partition("\t") for line in lines):
        mode, id, stage = header.split()
        stages.setdefault(path, {})[stage] = Entry(mode, id)
    account = "".join(m for m in messages.split("\0") if m.startswith("CONFLICT") and ":" in m)
    account = re.sub(rf"; moving it to .*{_moved_aside(branch)} instead", "", account)
    account = re.sub(r"  Version .* left in tree\.", "", account)
    for side, words in zip(sides, ("your work", branch.name), strict=True):
        account = account.replace(side, words)
    return Merge(tree, not conflicted, stages, account.strip())


def adds_to(branch: Branch, work: str, commit: str) -> bool:
    """Whether merging the work would change any file of the commit."""
    merged = merge(branch, work, commit)
    return not merged.clean or merged.tree != branch.git.tree(commit)


def with_both_sides(branch: Branch, merged: Merge, work: str, tip: str) -> str:
    """The merge's tree, with a directory for each conflict that has no markers."""
    if merged.clean:
        return merged.tree
    git, marked = branch.git, _marked(branch, tip, merged.tree, f"{branch.name}/")
    sides: dict[str, dict[str, Entry]] = {}
    edits: dict[str, Entry | None] = {}
    for name, stages in merged.stages.items():
        path = re.sub(f"{_moved_aside(branch)}$", "", name)
        if path != name:
            edits[name] = None
        elif name in marked and {_YOURS, _THEIRS} <= stages.keys() and _is_text(git, path, stages):
            continue
        sides.setdefault(path, {}).update(stages)
    taken = [int(name[len(CONFLICTS) + 1 :]) for name in _choices(git, merged.tree)]
    if not merged.stages:  # such as a directory that the two sides moved to different places
        sides[_NO_PATH] = {}
    for number, (path, stages) in enumerate(sides.items(), max(taken, default=0) + 1):
        yours = stages.get(_YOURS) or _directory_at(git, merged.tree, work, path)
        theirs = stages.get(_THEIRS) or _directory_at(git, merged.tree, tip, path)
        if yours or theirs or path == _NO_PATH:
            if path != _NO_PATH and not (theirs and theirs.mode == trees.DIRECTORY):
                edits[path] = theirs
            edits |= _choice(git, f"{CONFLICTS}/{number}", path, yours, theirs)
    # Where a directory gives way to a file, `yours` has whatever was in conflict below it.
    kept = {p: e for p, e in edits.items() if not any(map(edits.get, trees.directories_above(p)))}
    return trees.edited(git, merged.tree, kept)


def unresolved(
    branch: Branch,
    tip: str,
    tree: str,
    changed: list[trees.Change],
    suspects: Iterable[str],
    account: str,
) -> Conflicts | None:
    """Markers count if a merge of this mission made them, or if they are in one of `suspects`."""
    marked = _marked(branch, tip, tree, f"{branch.name}/")
    if others := set(suspects):
        marked |= others & _marked(branch, tip, tree, "")
    has_choices = any(change.path.startswith(f"{CONFLICTS}/") for change in changed)
    choices = _choices(branch.git, tree) if has_choices else {}
    marked = {path for path in marked if not path.startswith(f"{CONFLICTS}/")}
    return Conflicts(sorted(marked), choices, account) if marked or choices else None


def without_resolved(git: Git, before: str, tree: str) -> str:
    """Drop the directories of the conflicts whose paths the worker has changed since `before`."""
    resolved = [
        directory
        for directory, path in _choices(git, tree).items()
        if path != _NO_PATH and trees.entry_at(git, before, path) != trees.entry_at(git, tree, path)
    ]
    return trees.edited(git, tree, dict.fromkeys(resolved))


def _moved_aside(branch: Branch) -> str:
    """The pattern of what git appends to a file's name when something else needs that name."""
    return rf"~{branch.name.replace('/', '_')}_(?:yours|theirs)-0-g[0-9a-f]+(?:_\d+)?"


def _marked(branch: Branch, tip: str, tree: str, label: str) -> set[str]:
    pattern = f"-G^(<{{7,}}|>{{7,}}) {label}"
    return set(branch.git.paths("diff-tree", "-r", "--name-only", "--text", pattern, tip, tree))


def _is_text(git: Git, path: str, stages: dict[str, Entry]) -> bool:
    """With a filter, git merges pointers or ciphertext, whose markers nobody can resolve."""
    return not _filter(git, path, stages.values())


def _filter(git: Git, path: str, entries: Iterable[Entry | None]) -> str | None:
    blobs = [entry.id for entry in entries if entry and entry.type == "blob"]
    starts = [chunk[: len(trees.LFS_POINTER)] for _, chunk in trees.contents(git, blobs)]
    return "lfs" if trees.LFS_POINTER in starts else trees.filters(git, [path]).get(path)


def _directory_at(git: Git, merged: str, side: str, path: str) -> Entry | None:
    """The side of a conflict that git gave no stage for, because it is a directory."""
    found = (trees.entry_at(git, tree, path) for tree in (side, merged) if path != _NO_PATH)
    directories = [entry for entry in found if entry and entry.mode == trees.DIRECTORY]
    return directories[1] if len(directories) == 2 else None


def _choice(
    git: Git, directory: str, path: str, yours: Entry | None, theirs: Entry | None
) -> dict[str, Entry | None]:
    entries = {"path": trees.write_file(git, path)}
    for name, side in (("yours", yours), ("theirs", theirs)):
        if side is None:
            entries[f"{name}-is-deleted"] = trees.write_file(git, "")
        elif side.mode == trees.SUBMODULE:
            entries[f"{name}-commit"] = trees.write_file(git, f"{side.id}\n")
        else:
            entries[name] = side
    if path != _NO_PATH and (content_filter := _filter(git, path, (yours, theirs))):
        rules = "".join(f"/{name} filter={content_filter} -text\n" for name in ("yours", "theirs"))
        entries[".gitattributes"] = trees.write_file(git, rules)
    return {f"{directory}/{name}": entry for name, entry in entries.items()}


def _choices(git: Git, tree: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, entry in trees.listing(git, tree, CONFLICTS).items():
        if directory := re.match(rf"{re.escape(CONFLICTS)}/\d+(?=/)", name):
            found.setdefault(directory[0], _NO_PATH)
            if name == f"{directory[0]}/path" and entry.type == "blob":
                path = git.run("cat-file", "blob", entry.id)[1].rstrip("\r\n")
                inside = {"", "..", "."}.isdisjoint(path.split("/")) and "\0" not in path
                found[directory[0]] = path if inside else _NO_PATH
    return found
