"""Queued nodes of one weight, arranged by unit so that the oldest free one is always at hand.

A lane is a tree of paths. Each branch knows the oldest ticket at or below it that no lease or
reservation blocks, so taking or freeing a unit costs one walk up its path, however many nodes
wait for it. Time is kept the same way: by clocks on the lane and its branches, which a ticket
reads when it enters and when it leaves.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

from mission_es.domain.scheduling.units import Leases, lineage
from mission_es.domain.state import Node

_serial = count()  # breaks ties in the heaps, and never decides an order


@dataclass(slots=True, eq=False)
class Ticket:
    """One stay of a node in the queue."""

    node: Node
    since: int
    waited: dict[str, int] = field(default_factory=dict)
    """Time up to `since`, by reason."""
    hold: str | None = None
    branch: Branch | None = None
    lane_clocks: dict[str, int] | None = None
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


class Branch:
    __slots__ = ("below", "best", "crowded", "held", "here", "parent", "path", "size", "waiting")

    def __init__(self, path: str, parent: Branch | None) -> None:
        self.path, self.parent = path, parent
        self.size = 0
        self.waiting: dict[Ticket, None] = {}
        """The tickets for exactly this path, longest wait first."""
        self.here: list[tuple[int, int, Ticket]] = []
        self.below: list[tuple[int, int, Ticket, Branch]] = []
        self.best: Ticket | None = None
        self.held = Stopwatch()
        self.crowded = Stopwatch()
        """Runs while a narrower unit is held."""


class Lane:
    def __init__(self, weight: float, leases: Leases, fences: Leases) -> None:
        self.weight = weight
        self.root = Branch("", None)  # nodes without a unit wait here
        self.branches = {"": self.root}
        self._leases, self._fences = leases, fences
        self._reason: str | None = None
        self._since = 0
        self._clocks: dict[str, int] = {}

    def enter(self, ticket: Ticket, now: int) -> None:
        branch = self._grow(ticket.node.unit) if ticket.node.unit else self.root
        ticket.branch = branch
        ticket.lane_clocks = self._read(now)
        ticket.unit_clock = self._unit_clock(branch, now)
        branch.waiting[ticket] = None
        heappush(branch.here, (ticket.node.order, next(_serial), ticket))
        self._climb(branch, now, +1)

    def leave(self, ticket: Ticket, now: int) -> None:
        assert ticket.branch
        branch, ticket.branch = ticket.branch, None
        del branch.waiting[ticket]
        self._climb(branch, now, -1)

    def refresh(self, unit: str, now: int) -> None:
        """The unit was taken, freed, reserved or given up."""
        for path in lineage(unit):
            if branch := self.branches.get(path):
                return self._climb(branch, now, 0)
        return None

    def wait_for(self, reason: str | None, now: int) -> None:
        """From now on, this is why the lane's free nodes don't run."""
        if reason != self._reason:
            self._clocks = self._read(now)
            self._reason, self._since = reason, now

    def waited(self, ticket: Ticket, now: int) -> dict[str, int]:
        """The ticket's time in this lane, by reason. A busy unit outranks the lane's reasons."""
        if now <= ticket.since:
            return {}
        assert ticket.branch and ticket.lane_clocks is not None
        before = ticket.lane_clocks
        spans = {reason: span - before.get(reason, 0) for reason, span in self._read(now).items()}
        whole = now - ticket.since
        unit = min(whole, self._unit_clock(ticket.branch, now) - ticket.unit_clock)
        share = min(1, (whole - unit) / max(1, sum(spans.values())))
        waited = {reason: int(span * share) for reason, span in spans.items()} | {"unit": unit}
        return {reason: span for reason, span in waited.items() if span > 0}

    def _read(self, now: int) -> dict[str, int]:
        """The lane's clocks. They are replaced, never changed, so tickets can share a reading."""
        if self._reason and now > self._since:
            total = self._clocks.get(self._reason, 0) + now - self._since
            self._clocks, self._since = self._clocks | {self._reason: total}, now
        return self._clocks

    def _unit_clock(self, branch: Branch, now: int) -> int:
        # Leases never overlap, so at most one of these stopwatches runs at a time.
        total = branch.crowded.read(now)
        while branch.parent:
            total += branch.held.read(now)
            branch = branch.parent
        return total

    def _grow(self, unit: str) -> Branch:
        branch = self.root
        for path in reversed(lineage(unit)):
            if path not in self.branches:
                self.branches[path] = Branch(path, branch)
            branch = self.branches[path]
        return branch

    def _climb(self, start: Branch, now: int, growth: int) -> None:
        branch: Branch | None = start
        while branch:
            branch.size += growth
            best = self._best(branch, now)
            if best is not branch.best:
                branch.best = best
                if best and branch.parent:
                    heappush(branch.parent.below, (best.node.order, next(_serial), best, branch))
            if branch.parent and not branch.size:
                del self.branches[branch.path]
            branch = branch.parent

    def _best(self, branch: Branch, now: int) -> Ticket | None:
        here, below, path = branch.here, branch.below, branch.path
        while here and here[0][2].branch is not branch:
            heappop(here)
        while below and below[0][3].best is not below[0][2]:
            heappop(below)
        own = here[0][2] if here else None
        if path:
            held, crowded = path in self._leases.at, path in self._leases.below
            branch.held.run(held, now)
            branch.crowded.run(crowded, now)
            if held or path in self._fences.at:
                return None
            if crowded or path in self._fences.below:
                own = None
        if below and (own is None or below[0][0] < own.node.order):
            return below[0][2]
        return own
