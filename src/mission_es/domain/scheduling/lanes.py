"""The queued nodes of one weight, indexed by unit, so that finding the next one takes no scan.

A lane is a tree of paths, like a file system. Each `PathNode` knows the oldest entry at or below it
whose unit is neither held nor reserved. So the root knows the lane's next node, and taking or
freeing a unit costs one walk from its path up to the root, however many nodes wait for it.

Waiting times need no visit to each entry either. The lane has a running total for each reason, and
each path has stopwatches for the time that it was busy. An entry reads them when it enters and when
it leaves, and the difference is its own wait.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

from mission_es.domain.state import Node
from mission_es.domain.units import Leases, lineage

_serial = count()  # breaks ties in the heaps, and never decides an order


@dataclass(slots=True, eq=False)
class QueueEntry:
    """One stay of a node in the queue."""

    node: Node
    since: int
    waited: dict[str, int] = field(default_factory=dict)
    """Time up to `since`, by reason."""
    hold: str | None = None
    """The node's own reason to wait, such as a cooldown. While it has one, it is in no lane."""
    place: PathNode | None = None
    lane_clocks: dict[str, int] | None = None
    """The lane's totals when it entered. `unit_clock` is the same for its path's stopwatches."""
    unit_clock: int = 0


class Stopwatch:
    __slots__ = ("since", "total")

    def __init__(self) -> None:
        self.total = 0
        self.since: int | None = None

    def read(self, now: int) -> int:
        return self.total if self.since is None else self.total + max(0, now - self.since)

    def run(self, running: bool, now: int) -> None:
        if running != (self.since is not None):
            self.total, self.since = self.read(now), now if running else None


class PathNode:
    __slots__ = ("below", "best", "crowded", "held", "here", "parent", "path", "size", "waiting")

    def __init__(self, path: str, parent: PathNode | None) -> None:
        self.path, self.parent = path, parent
        self.size = 0
        """How many entries are at or below this path."""
        self.waiting: dict[QueueEntry, None] = {}
        """The entries for exactly this path, longest wait first."""
        self.here: list[tuple[int, int, QueueEntry]] = []
        """The same entries as a heap, oldest node first. Those that have left are popped lazily."""
        self.below: list[tuple[int, int, QueueEntry, PathNode]] = []
        """A heap of the `best` of each child path. Outdated items are popped lazily."""
        self.best: QueueEntry | None = None
        """The oldest entry at or below this path whose unit is free."""
        self.held = Stopwatch()
        """Runs while a worker holds exactly this path."""
        self.crowded = Stopwatch()
        """Runs while a worker holds a path below this one."""


class Lane:
    def __init__(self, weight: float, leases: Leases, reserved_units: Leases) -> None:
        self.weight = weight
        self.root = PathNode("", None)  # nodes without a unit wait here
        self.places = {"": self.root}
        self._leases, self._reserved_units = leases, reserved_units
        self._reason: str | None = None
        self._since = 0
        self._clocks: dict[str, int] = {}

    def enter(self, entry: QueueEntry, path: str, now: int) -> None:
        """`path` is the one that it waits for, or empty if it needs none."""
        place = self._place_for(path) if path else self.root
        entry.place = place
        entry.lane_clocks = self._read(now)
        entry.unit_clock = self._unit_clock(place, now) if path else 0
        place.waiting[entry] = None
        heappush(place.here, (entry.node.order, next(_serial), entry))
        self._update_upward(place, now, +1)

    def leave(self, entry: QueueEntry, now: int) -> None:
        assert entry.place
        place, entry.place = entry.place, None
        del place.waiting[entry]
        self._update_upward(place, now, -1)

    def refresh(self, unit: str, now: int) -> None:
        """The unit was taken, freed, reserved or given up."""
        for path in lineage(unit):
            if place := self.places.get(path):
                return self._update_upward(place, now, 0)
        return None

    def wait_for(self, reason: str | None, now: int) -> None:
        """Count the time from now on under this reason, for the entries whose units are free."""
        if reason != self._reason:
            self._clocks = self._read(now)
            self._reason, self._since = reason, now

    def waited(self, entry: QueueEntry, now: int) -> dict[str, int]:
        """The entry's time in this lane, by reason. Time with a busy unit counts as `unit` only."""
        if now <= entry.since:
            return {}
        assert entry.place and entry.lane_clocks is not None
        spans, whole = {}, now - entry.since
        for reason, total in self._read(now).items():
            if span := total - entry.lane_clocks.get(reason, 0):
                spans[reason] = span
        if entry.place is self.root and sum(spans.values()) <= whole:
            return spans
        unit = min(whole, self._unit_clock(entry.place, now) - entry.unit_clock)
        share = min(1, (whole - unit) / max(1, sum(spans.values())))
        waited = {reason: int(span * share) for reason, span in spans.items()} | {"unit": unit}
        return {reason: span for reason, span in waited.items() if span > 0}

    def _read(self, now: int) -> dict[str, int]:
        """The lane's totals by reason. The dict is replaced on a change, so entries share it."""
        if self._reason and now > self._since:
            total = self._clocks.get(self._reason, 0) + now - self._since
            self._clocks, self._since = self._clocks | {self._reason: total}, now
        return self._clocks

    def _unit_clock(self, place: PathNode, now: int) -> int:
        # Leases never overlap, so at most one of these stopwatches runs at a time.
        total = place.crowded.read(now)
        while place.parent:
            total += place.held.read(now)
            place = place.parent
        return total

    def _place_for(self, unit: str) -> PathNode:
        place = self.root
        for path in reversed(lineage(unit)):
            if path not in self.places:
                self.places[path] = PathNode(path, place)
            place = self.places[path]
        return place

    def _update_upward(self, start: PathNode, now: int, growth: int) -> None:
        place: PathNode | None = start
        while place:
            place.size += growth
            best = self._best(place, now)
            if best is not place.best:
                place.best = best
                if best and place.parent:
                    heappush(place.parent.below, (best.node.order, next(_serial), best, place))
            if place.parent and not place.size:
                del self.places[place.path]
            place = place.parent

    def _best(self, place: PathNode, now: int) -> QueueEntry | None:
        here, below, path = place.here, place.below, place.path
        while here and here[0][2].place is not place:
            heappop(here)
        while below and below[0][3].best is not below[0][2]:
            heappop(below)
        own = here[0][2] if here else None
        if path:
            held, crowded = path in self._leases.at, path in self._leases.below
            place.held.run(held, now)
            place.crowded.run(crowded, now)
            if held or path in self._reserved_units.at:
                return None
            if crowded or path in self._reserved_units.below:
                own = None
        if below and (own is None or below[0][0] < own.node.order):
            return below[0][2]
        return own
