"""A unit is one or several absolute paths. Two overlap when one is another or lies below it."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache

from mission_es.domain import text
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.values import Unit

MAX_UNIT = 1_024
MAX_PATHS = 32


def resolve(spelling: object, directory: str) -> Unit | None:
    """The one form of a path or a list of paths, however it is spelled. A blank one is no unit."""
    if not isinstance(spelling, list | tuple):
        return _resolve_path(spelling, directory)
    if len(spelling) > MAX_PATHS:
        raise Refusal(
            "too-large", f"A unit lists {MAX_PATHS} paths at most; name their directories instead."
        )
    given = dict.fromkeys(filter(None, (_resolve_path(each, directory) for each in spelling)))
    widest = tuple(path for path in given if given.keys().isdisjoint(lineage(path)[1:]))
    return widest if len(widest) > 1 else next(iter(widest), None)


def _resolve_path(spelling: object, directory: str) -> str | None:
    given = text.optional(spelling, "unit", MAX_UNIT)
    if given is None:
        return None
    path = posixpath.join(directory, given.strip().replace("\\", "/"))
    return "/" + posixpath.normpath(path).lstrip("/")


def paths(unit: Unit | None) -> tuple[str, ...]:
    return (unit,) if isinstance(unit, str) else unit or ()


def relative(unit: Unit, directory: str) -> list[str]:
    """Its paths as a mission's workers know them: relative, if they lie in their directory."""
    return [posixpath.relpath(p, directory) if directory in lineage(p) else p for p in paths(unit)]


def shown(unit: Unit, directory: str) -> str:
    return ", ".join(relative(unit, directory))


@lru_cache(maxsize=4_096)
def lineage(path: str) -> tuple[str, ...]:
    """The path itself, then each directory above it."""
    found = [path]
    while (above := posixpath.dirname(found[-1])) != found[-1]:
        found.append(above)
    return tuple(found)


def overlap(one: Unit, other: Unit) -> bool:
    return any(a in lineage(b) or b in lineage(a) for a in paths(one) for b in paths(other))


class Leases:
    """An index of nodes by their units. Finding an overlap takes one lookup per part of a path."""

    def __init__(self) -> None:
        self.at: dict[str, dict[Node, None]] = {}
        """By path: the nodes that have exactly this path."""
        self.below: dict[str, dict[Node, None]] = {}
        """By path: the nodes that have a path below this one."""

    def add(self, node: Node, unit: Unit) -> None:
        for index, path in self._places(unit):
            index.setdefault(path, {})[node] = None

    def remove(self, node: Node, unit: Unit) -> None:
        for index, path in self._places(unit):
            del index[path][node]
            if not index[path]:
                del index[path]

    def overlapping(self, unit: Unit) -> Iterator[Node]:
        for own in paths(unit):
            for path in lineage(own):
                yield from self.at.get(path, ())
            yield from self.below.get(own, ())

    def _places(self, unit: Unit) -> list[tuple[dict[str, dict[Node, None]], str]]:
        above = dict.fromkeys(path for own in paths(unit) for path in lineage(own)[1:])
        return [*((self.at, own) for own in paths(unit)), *((self.below, path) for path in above)]
