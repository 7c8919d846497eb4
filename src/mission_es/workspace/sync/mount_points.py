"""The empty directories of a copy on which overlays of the owner's directories are mounted."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import product

from mission_es.workspace.sync.side import DIRECTORY, Side
from mission_es.workspace.trees import directories_above

_MOVING = ".mission-moving"


class MountPoints:
    def __init__(self, owners: Side, copy: Side) -> None:
        self._sides = owners, copy
        self.inodes: dict[str, list[int | None]] = {}
        """By path: that of the owner's directory, and that of the mount point once it is made."""

    def update(self, paths: Collection[str]) -> None:
        owners, copy = self._sides
        for path in self.inodes.keys() - paths:  # it must not be taken for work
            with suppress(OSError), copy.entry(path) as entry:
                entry.discard()
        known = {path: self.inodes.get(path, [None, None]) for path in paths}
        self.inodes = {p: [_inode(owners, p) or old, made] for p, (old, made) in known.items()}

    def make(self) -> None:
        _, copy = self._sides
        for path, inodes in self.inodes.items():
            if not inodes[1]:
                with suppress(OSError), copy.entry(path, make_parents=True) as entry:
                    os.mkdir(entry.name, dir_fd=entry.parent)
                inodes[1] = _inode(copy, path)

    def follow_moves(self, uppers: Sequence[Side], may_move: Callable[[str], bool]) -> None:
        """Where either side has moved one with its parent, move it on the other and in layers."""
        for number, other in enumerate(reversed(self._sides)):
            moves = {old: new for old, new in self._moves(number) if may_move(new)}
            with ExitStack() as undo:
                for side in (other, *uppers):
                    _rename_all(side, moves, undo)
                undo.pop_all()
            self.inodes = {moves.get(path, path): each for path, each in self.inodes.items()}
            for side, old in product(uppers, moves):
                _remove_empty_parents(side, old)

    def _moves(self, number: int) -> Iterator[tuple[str, str]]:
        side = self._sides[number]
        gone = {
            (inodes[number], os.path.basename(path)): path
            for path, inodes in self.inodes.items()
            if inodes[number] != _inode(side, path)
        }
        for path, _ in side.scan(lambda _, entry: not entry.is_dir()) if gone else ():
            if old := gone.get((_inode(side, path), os.path.basename(path))):
                yield old, path


def _rename_all(side: Side, moves: Mapping[str, str], undo: ExitStack) -> None:
    """By way of other names, since one may be taking the place of another."""
    present = list(filter(side.stamp, moves))
    steps = [(old, old + _MOVING) for old in present]
    for old, new in (*steps, *((old + _MOVING, moves[old]) for old in present)):
        undo.callback(_remove_empty_parents, side, new)
        side.rename(old, new)
        undo.callback(side.rename, new, old)


def _remove_empty_parents(side: Side, path: str) -> None:
    with suppress(OSError):
        for parent in directories_above(path):
            with side.entry(parent) as entry:
                entry.remove(DIRECTORY)


def _inode(side: Side, path: str) -> int | None:
    with suppress(OSError), side.entry(path) as entry:
        return entry.status().st_ino
    return None
