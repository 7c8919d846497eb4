"""Units are absolute paths. Two overlap when one is the other or lies below it."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache

from mission_es.domain import text
from mission_es.domain.state import Node

MAX_UNIT = 1_024


def resolve(spelling: object, directory: str) -> str | None:
    """The one form of a path, however it is spelled. A blank one is no unit."""
    unit = text.optional(spelling, "unit", MAX_UNIT)
    if unit is None:
        return None
    path = posixpath.join(directory, unit.strip().replace("\\", "/"))
    return "/" + posixpath.normpath(path).lstrip("/")


def shown(unit: str, directory: str) -> str:
    """A unit as its mission's workers know it: relative, if it lies in their directory."""
    return posixpath.relpath(unit, directory) if directory in lineage(unit) else unit


@lru_cache(maxsize=4_096)
def lineage(unit: str) -> tuple[str, ...]:
    """The unit itself, then each directory above it."""
    paths = [unit]
    while (above := posixpath.dirname(paths[-1])) != paths[-1]:
        paths.append(above)
    return tuple(paths)


def overlap(one: str, other: str) -> bool:
    return one in lineage(other) or other in lineage(one)


class Leases:
    """Nodes by their units, to find an overlap in the time it takes to read the path."""

    def __init__(self) -> None:
        self.at: dict[str, dict[Node, None]] = {}
        self.below: dict[str, dict[Node, None]] = {}

    def add(self, node: Node, unit: str) -> None:
        for index, path in self._places(unit):
            index.setdefault(path, {})[node] = None

    def remove(self, node: Node, unit: str) -> None:
        for index, path in self._places(unit):
            del index[path][node]
            if not index[path]:
                del index[path]

    def overlapping(self, unit: str) -> Iterator[Node]:
        for path in lineage(unit):
            yield from self.at.get(path, ())
        yield from self.below.get(unit, ())

    def _places(self, unit: str) -> list[tuple[dict[str, dict[Node, None]], str]]:
        return [(self.at, unit), *((self.below, path) for path in lineage(unit)[1:])]
