"""What a node left that can't be merged: files in the state directory, and refs of its own git."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mission_es.config.private_files import kept_directory
from mission_es.domain.values import Kept
from mission_es.workspace import files, ignored, trees
from mission_es.workspace.capture import Captured
from mission_es.workspace.private_copy import PrivateCopy

MAX_NAMED = 20
"""More files than this are named by their directories."""
DELETED = "deleted-files.txt"
"""Lists the files that were deleted in submodules."""
_HISTORY = ("HEAD", "packed-refs", "refs/", "objects/")
"""The parts of a nested `.git` to keep. Its settings and hooks would run if the owner looked."""


class KeptFiles:
    """They outlast the node's copy, and are put back when the node gets another."""

    def __init__(self, home: Path, mission: str, node: str) -> None:
        self._place = kept_directory(home, mission) / node
        self._ignored, self._submodules = self._place / "ignored", self._place / "submodules"
        self._included = self._place / "included"
        self._repositories, self._copies = self._place / "repositories", self._place / "copies"

    def update(self, copy: PrivateCopy, captured: Captured) -> bool:
        """Returns whether it linked any file, which moves that file's change time."""
        if self._place.exists():
            for store in (self._ignored, self._submodules):
                _drop(store, captured.settled)
            _drop(self._repositories, {*captured.settled, *captured.repositories})
        history = [
            path
            for directory in captured.repositories
            for path in files.walk(copy.path, directory)
            if path[len(directory) + 1 :].startswith(_HISTORY)
            and "/objects/info/" not in path[len(directory) :]
        ]
        wanted = {
            self._ignored: captured.ignored,
            self._submodules: captured.submodule_edits,
            self._repositories: history,
            self._copies / "worktrees/work": [
                p for each in captured.worktrees.values() for p in each
            ],
        }
        for store, paths in wanted.items():
            if paths:
                self._make(store)
                _duplicate(copy.path, store, paths, replace_files=True)
        if captured.submodule_deletions:
            self._make(self._submodules)
            listed = "".join(f"{path}\n" for path in captured.submodule_deletions)
            (self._submodules / DELETED).unlink(missing_ok=True)
            (self._submodules / DELETED).write_bytes(os.fsencode(listed))
        for name, patch in captured.submodule_commits.items():
            self._make((self._repositories / name).parent)
            (self._repositories / name).write_bytes(patch)
        return any(wanted.values())

    def take_from_layers(self, copy: PrivateCopy, since_ns: int) -> None:
        """What a worker wrote in directories that `.worktreeinclude` names is not in the copy."""
        for directory, layer in copy.layers().items():
            written = [
                path
                for path in files.walk(layer, links=True)
                if (layer / path).lstat().st_ctime_ns >= since_ns
                and ignored.kind_of(path, layer / path) not in ("dependency", "cache")
            ]
            if written:
                self._make(self._included / directory)
                _duplicate(layer, self._included / directory, written, replace_files=True)

    def take_whole(self, work_tree: Path, attempt: int) -> None:
        self._make(self._copies)
        for name in ("config", "hooks") if files.is_directory(work_tree / ".git") else ():
            files.delete(work_tree / ".git" / name)  # they would run if the owner looked
        shutil.move(work_tree, tempfile.mkdtemp(prefix=f"attempt-{attempt}-", dir=self._copies))

    def restore(self, copy: PrivateCopy) -> None:
        for store in (self._ignored, self._submodules):
            paths = {*files.walk(store, links=True)} - copy.tracked - {DELETED}
            _duplicate(
                store, copy.path, (p for p in paths if not files.is_directory(copy.path / p))
            )

    def named(self) -> Iterator[Kept]:
        for store in (self._ignored, self._included):
            for name in _summary(files.walk(store, links=True)):
                yield Kept(kind="ignored", name=name or ".", place=str(store / name))
        for name in _summary(files.walk(self._submodules, links=True)):
            yield Kept(kind="submodule", name=name or ".", place=str(self._submodules / name))
        nested = {path.partition("/.git/")[0] for path in files.walk(self._repositories)}
        for name in sorted(nested)[:MAX_NAMED]:
            yield Kept(kind="repository", name=name, place=str(self._repositories / name))
        for place in sorted(self._copies.glob("*/work")):
            yield Kept(kind="copy", name=".", place=str(place))

    def _make(self, store: Path) -> None:
        self._place.parent.parent.mkdir(mode=0o700, exist_ok=True)
        store.mkdir(parents=True, exist_ok=True)


def holds_only(kept: Kept, is_such: Callable[[Path], bool]) -> bool:
    """Whether it is nothing but ignored files of that sort."""
    place = Path(kept.place)
    inner = files.walk(place, links=True) if files.is_directory(place) else [""]
    return kept.kind == "ignored" and all(is_such(place / p) for p in inner)


def named_refs(prefix: str, refs: Mapping[str, str]) -> Iterator[Kept]:
    """`refs` are those below the prefix, by the rest of their names."""
    for name in sorted(refs):
        group, _, rest = name.partition("/")
        place = f"{prefix}/{name}"
        if group in ("heads", "tags"):
            yield Kept(kind="branch" if group == "heads" else "tag", name=rest, place=place)
        else:
            yield Kept(
                kind="stash" if group == "stash" else "commit", name=refs[name][:12], place=place
            )


def _duplicate(
    source: Path, target: Path, paths: Iterable[str], replace_files: bool = False
) -> None:
    """`replace_files`: a file gives way where a directory is needed."""
    for path in paths:
        for above in reversed(list(trees.directories_above(path))) if replace_files else ():
            if not files.is_directory(target / above):
                files.delete(target / above)
        if files.make_parents(target, path):
            files.duplicate(source / path, target / path)


def _drop(store: Path, paths: Iterable[str]) -> None:
    for path in paths if store.exists() else ():
        if os.path.lexists(store / path) and files.is_reachable(store, path):
            files.delete(store / path)
            with suppress(OSError):
                for above in trees.directories_above(path):
                    (store / above).rmdir()


def _summary(paths: Iterable[str]) -> list[str]:
    """The paths, or if there are too many, their directories down to some depth."""
    split = [path.split("/") for path in paths]
    for depth in range(max(map(len, split), default=0), 0, -1):
        names = {"/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in split}
        if len(names) <= MAX_NAMED:
            return sorted(names)
    return [""] if split else []
