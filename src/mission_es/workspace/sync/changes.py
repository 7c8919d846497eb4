"""The changes that one pass of a sync has found, and how they bear on each other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mission_es.workspace.sync.side import DIRECTORY, Stamp
from mission_es.workspace.trees import directories_above


class Change(NamedTuple):
    path: str
    outward: bool
    """From the copy to the owner's directory."""
    new: Stamp | None
    old: Stamp | None
    """What it replaces on the other side."""
    is_conflict: bool

    def reverse(self) -> "Change":
        return Change(self.path, not self.outward, self.old, self.new, True)

    def is_within(self, directories: Iterable[str]) -> bool:
        return any(f"{self.path}/".startswith(f"{each}/") for each in directories)


def in_deleted_directories(changes: Sequence[Change]) -> Iterator[Change]:
    """What one side has written where the other has deleted a directory."""
    deleted = {(c.path, c.outward) for c in changes if c.old == DIRECTORY}
    for change in changes if deleted else ():
        above = ((each, not change.outward) for each in directories_above(change.path))
        if change.new and not deleted.isdisjoint(above):
            yield change


def sparing_directories(changes: Sequence[Change]) -> Iterator[Change]:
    """A directory in which one side has written wins over the other's file of that name."""
    filled = {(above, c.outward) for c in changes if c.new for above in directories_above(c.path)}
    for change in changes:
        if change.new not in (None, DIRECTORY) and (change.path, not change.outward) in filled:
            yield change._replace(old=DIRECTORY).reverse()
        else:
            yield change
