"""The empty directories of a copy on which overlays of the owner's directories are mounted."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from mission_es.workspace.sync.side import DIRECTORY, Side


class MountPoints:
    def __init__(self, owners: Side, copy: Side) -> None:
        self._owners, self._copy = owners, copy
        self.inodes: dict[str, int | None] = {}
        """By path. One that has none is yet to be made."""

    def update(self, paths: Collection[str]) -> None:
        for path in self.inodes.keys() - paths:  # it must not be taken for work
            with suppress(OSError), self._copy.entry(path) as entry:
                entry.discard()
        self.inodes = {path: self.inodes.get(path) for path in paths}

    def make(self) -> None:
        for path in [path for path, inode in self.inodes.items() if not inode]:
            with suppress(OSError), self._copy.entry(path, make_parents=True) as entry:
                os.mkdir(entry.name, dir_fd=entry.parent)
            self.inodes[path] = self._inode(path)

    def move(self, old: str, new: str, uppers: Iterable[Side]) -> None:
        """Move the owner's directory, and what the layers have of it."""
        for side in (self._owners, *(each for each in uppers if each.stamp(old))):
            with side.entry(old) as source, side.entry(new, make_parents=True) as target:
                source.rename(target)
        self.inodes[new] = self.inodes.pop(old)

    def moves(self) -> Iterator[tuple[str, str]]:
        """From where to where a worker has moved them, with a directory above them."""
        gone = {
            (inode, os.path.basename(path)): path
            for path, inode in self.inodes.items()
            if inode != self._inode(path) and self._owners.stamp(path) == DIRECTORY
        }
        for path, _ in self._copy.scan(lambda _, entry: not entry.is_dir()) if gone else ():
            if old := gone.get((self._inode(path), os.path.basename(path))):
                yield old, path

    def _inode(self, path: str) -> int | None:
        with suppress(OSError), self._copy.entry(path) as entry:
            return entry.status().st_ino
        return None
