"""Sorting all that a worker did to its copy's files: into a git tree, or into what stays out."""

import re
import stat
from dataclasses import dataclass, field

from mission_es.workspace import files, ignored, submodules, trees, worker_git
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.worker_git import Index

# `git update-index` skips such a path with no error, since some file system takes it for `.git`.
_REFUSED_BY_GIT = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[ .]*(?:[/\\:]|$)", re.IGNORECASE)


@dataclass(slots=True)
class Captured:
    tree: str = ""
    ignored: list[str] = field(default_factory=list)
    """Files that can't be in the tree, and that are neither a dependency nor a cache."""
    submodule_edits: list[str] = field(default_factory=list)
    submodule_deletions: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    """The `.git` directories of nested repositories. Their files are in the tree."""
    worktrees: dict[str, list[str]] = field(default_factory=dict)
    """The worker's own git worktrees, each with those of its files that are in no commit."""
    submodule_commits: dict[str, bytes] = field(default_factory=dict)
    """Patches of the commits in submodules that are not checked out, by a name for each file."""
    settled: set[str] = field(default_factory=set)
    """The paths that the worker removed or that are now in the tree, and so need no keeping."""
    dependency_trees: list[str] = field(default_factory=list)
    """Those that git does not ignore. They are left out of the tree all the same."""
    unmerged: set[str] = field(default_factory=set)
    """Files that a merge of the worker's own left in conflict."""


def capture(copy: PrivateCopy) -> Captured:
    """Call it once the worker's processes have ended. It updates the engine's index."""
    first_look = copy.snapshot.is_blank
    found = copy.changes()
    if first_look:  # the copy was adopted, so nothing is known of what it held
        found.removed |= {path for path in copy.tracked if path not in copy.snapshot}
    touched = found.written | found.removed
    copy.edited |= touched
    index = None
    if copy.index_was_written:
        index = worker_git.read_index(copy.repository.git, copy.path / ".git", copy.place / "given")
    captured = Captured(settled=set(found.removed), unmerged=index.unmerged if index else set())
    _move_submodules(copy, index)

    changed = {path for path in touched & copy.tracked if not _is_generated(copy, path)}
    changed |= _staged_from_set_up(copy, index) if index else set()
    removals = {path for path in changed if path not in copy.snapshot}
    additions = changed - removals
    if index:
        if left_out := removals & index.sparse:  # by a sparse checkout, which deletes nothing
            removals -= left_out
            copy.reusable = False
        removals |= _untracked_on_purpose(copy, index)
        additions -= removals
    additions |= _sort_new_paths(copy, index, removals, captured)
    _sort_submodules(copy, captured)

    _stage(copy, removals, additions)
    captured.settled |= additions
    captured.tree = copy.tree
    return captured


def _is_generated(copy: PrivateCopy, path: str) -> bool:
    return path in copy.generated and copy.generated[path] == copy.fingerprint(path)


def _staged_from_set_up(copy: PrivateCopy, index: Index) -> set[str]:
    """The tracked files that the set-up changed, and that the worker has staged or committed."""
    paths = copy.generated.keys() & copy.tracked
    given = trees.entries_at(copy.repository.git, copy.tree, paths)
    return {path for path in paths if index.entries.get(path) != given.get(path)}


def _untracked_on_purpose(copy: PrivateCopy, index: Index) -> set[str]:
    """Files that are still there after `git rm --cached`, and that git now ignores."""
    rules = copy.ignore_rules(p for p in copy.tracked - index.entries.keys() if p in copy.snapshot)
    return {path for path, rule in rules.items() if not rule.startswith("!")}


def _sort_new_paths(
    copy: PrivateCopy, index: Index | None, removals: set[str], captured: Captured
) -> set[str]:
    """Returns the files to add to the tree, and notes the rest."""
    staged = index.entries.keys() - copy.tracked - copy.submodules.keys() if index else set()
    new = {
        path
        for path in (copy.edited - copy.tracked) | removals | staged
        if path in copy.snapshot and not copy.submodule_of(path)
        if path in staged or not _is_generated(copy, path)
    }
    new -= _sort_worktrees(copy, new, captured)
    rules = copy.ignore_rules(path + "any" * path.endswith("/") for path in new)
    forced = _staged_in_opaque_directories(copy, staged)
    additions = set()
    for path in sorted(new | forced.keys()):
        place, name = copy.path / path, path.rstrip("/").rpartition("/")[2]
        is_ignored = not rules.get(path + "any" * path.endswith("/"), "!").startswith("!")
        if name == ".git":
            captured.repositories += [path[:-1]] * path.endswith("/")
        elif not path.endswith("/"):
            refused = _REFUSED_BY_GIT.search(path) or (name == ".gitmodules" and place.is_symlink())
            # Running the tests leaves programs behind in a project that doesn't ignore them.
            is_left_out = is_ignored or path in copy.generated or ignored.is_machine_code(place)
            if not refused and (path in staged or not is_left_out):
                additions.add(path)
            elif ignored.is_worth_keeping(path, place):
                captured.ignored.append(path)
        elif ignored.is_installed(place):
            if path not in copy.generated and (path in forced or not is_ignored):
                captured.dependency_trees.append(path[:-1])
        elif path in forced and is_ignored and name not in ignored.TOOL_CACHES:
            additions.update(forced[path])
            copy.reusable = False  # the snapshot does not look in there
    return additions


def _sort_worktrees(copy: PrivateCopy, new: set[str], captured: Captured) -> set[str]:
    """Returns the paths in worktrees, each of which would be a second copy of the project."""
    found: set[str] = set()
    for pointer in (path for path in new if path.endswith("/.git")):
        if "/worktrees/" in files.read_text(copy.path, pointer, 4096):
            top = pointer.removesuffix(".git")
            found |= (inside := {path for path in new if path.startswith(top)})
            ids = {
                path: trees.entry_for(copy.path, path, copy.tree).id
                for path in sorted(inside - {pointer})
                if not path.endswith("/") and ignored.is_worth_keeping(path, copy.path / path)
            }
            feed = "".join(f"{id}\n" for id in ids.values())
            answers = copy.repository.git("cat-file", "--batch-check", feed=feed).split("\n")
            unknown = {line.partition(" ")[0] for line in answers if line.endswith(" missing")}
            captured.worktrees[top[:-1]] = [path for path, id in ids.items() if id in unknown]
    return found


def _staged_in_opaque_directories(copy: PrivateCopy, staged: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in staged:
        for above in trees.directories_above(path):
            if f"{above}/" in copy.snapshot and not _REFUSED_BY_GIT.search(path):
                found.setdefault(f"{above}/", []).append(path)
    return found


def _move_submodules(copy: PrivateCopy, index: Index | None) -> None:
    """Follow the worker in moving or removing a submodule, or in staging a published commit."""
    moves = dict.fromkeys((p for p in copy.submodules if not copy.snapshot.has_directory(p)), "")
    removed = [copy.submodules[path] for path in moves]
    for path, entry in index.entries.items() if index else ():
        if entry.mode == trees.SUBMODULE and copy.submodules.get(path) != entry.id:
            declared = path in copy.submodules or ".gitmodules" in copy.edited
            if declared and (commit := _submodule(copy, path).published(entry.id, removed)):
                moves[path] = commit
    if moves:
        absent = f"0 {'0' * len(copy.tree)}"
        lines = (f"{f'{trees.SUBMODULE} {id}' if id else absent}\t{p}" for p, id in moves.items())
        copy.git.paths("update-index", "--index-info", feed=lines)
        copy.submodules = {path: id for path, id in (copy.submodules | moves).items() if id}
        copy.tree, copy.reusable = copy.git("write-tree"), False


def _sort_submodules(copy: PrivateCopy, captured: Captured) -> None:
    touched: dict[str, list[str]] = {}
    for path in sorted(copy.edited):
        submodule, name = copy.submodule_of(path), path.rpartition("/")[2]
        if submodule and name not in ("", ".git"):
            touched.setdefault(submodule, []).append(path)
    for submodule, paths in touched.items():
        changed, deleted = _submodule(copy, submodule).edits(copy.submodules[submodule], paths)
        captured.submodule_edits += changed
        captured.submodule_deletions += deleted
        captured.settled |= {*paths} - {*changed}
    for submodule in copy.submodules:
        for id, patch in _submodule(copy, submodule).commits_set_aside().items():
            captured.submodule_commits[f"{submodule}-{id[:12]}.patch"] = patch


def _submodule(copy: PrivateCopy, path: str) -> submodules.Submodule:
    git, spare = copy.repository.git, copy.place / "objects"
    return submodules.Submodule(git, copy.path, path, spare, [*copy.submodule_stores])


def _stage(copy: PrivateCopy, removals: set[str], additions: set[str]) -> None:
    for path in additions:
        if (
            path in copy.snapshot
            and not (mode := (copy.path / path).lstat().st_mode) & stat.S_IRUSR
        ):
            (copy.path / path).chmod(mode | stat.S_IRUSR)
    git, has_no_edits = copy.git, additions.isdisjoint(copy.tracked)
    if removals:
        with copy.index_trusted(has_no_edits):
            git.paths("update-index", "--force-remove", "--stdin", feed=sorted(removals))
    if additions:
        options = ("--add", "--remove", "--replace", "--stdin")
        with copy.index_trusted(has_no_edits):
            git.configured("core.fsyncMethod=batch").paths("update-index", *options, feed=additions)
    if removals or additions:
        with copy.index_trusted():
            copy.tree = git("write-tree")
    copy.tracked -= removals
    copy.tracked |= additions
    for path in removals | additions:
        copy.generated.pop(path, None)
