"""Which queued node is dispatched next, and how long each has waited for what.

`admission.py` has the rules. This is an index over the world that applies them without scanning the
queue. A node with a reason of its own to wait is set aside until an event or the time changes that.
Every other node is in the `Lane` for its weight.
"""

from collections.abc import Iterator
from heapq import heappop, heappush

from mission_es.domain import events as e
from mission_es.domain.scheduling import admission
from mission_es.domain.scheduling.lanes import Lane, QueueEntry
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.units import Leases, paths
from mission_es.domain.values import Unit
from mission_es.domain.world import World

_PATHS_PER_MS = 10
"""Spaces out the search for overdue nodes, so that it takes a small share of the time."""


class Queue:
    def __init__(self, world: World) -> None:
        self.entries: dict[Node, QueueEntry] = {}
        self.may_reserve = True
        """A replay turns this off while it takes the reservations from its recording."""
        self._world = world
        self._lanes: dict[float, Lane] = {}
        self._lane_of: dict[QueueEntry, Lane] = {}
        self._leased = {node for node in (*world.load.holders, *world.load.keepers) if node.unit}
        """The nodes whose units the lanes know to be held."""
        self._reserved_units = Leases()
        self._unit_reservations: dict[Node, Unit] = {}
        self._reservations_changed_at = 0
        self._cooling: list[tuple[int, int, str]] = []
        """A heap of the nodes in a cooldown, by when it ends."""
        self._outages: object = []
        """The providers' outages as every entry last saw them. None if the entries differ."""
        self._reservers: set[Node] = set()
        self._search_at: int | None = None
        """When to search again for nodes that have waited long enough to reserve."""
        self._no_search_before = 0

    def update(self, node: Node, now: int) -> None:
        """Account for an event that has changed the node."""
        load = self._world.load
        if node.unit and (node in self._leased) != (node in load.holders or node in load.keepers):
            self._leased ^= {node}
            self._refresh(node.unit, now)
        entry = self.entries.get(node)
        if node.status not in QUEUED:
            if entry:
                self._withdraw(self.entries.pop(node), now)
                if node in self._reservers:  # the next in line may be overdue already
                    self._search_at = max(now, self._no_search_before)
            return
        waiting = admission.own_reason(self._world, node, now)
        hold = waiting["reason"] if waiting else None
        if entry is None:
            entry = self.entries[node] = QueueEntry(node, now)
        elif hold == entry.hold and (hold or self._is_in_place(entry)):
            return
        else:
            entry.waited = self.waited(node, now)
            self._withdraw(entry, now)
        entry.since, entry.hold = now, hold
        if hold is None:
            self._enter(entry, now)
        elif hold == "cooldown" and node.cooldown_until:
            heappush(self._cooling, (node.cooldown_until, node.order, node.id))
        elif hold == "provider" and self._outages_at(now) != self._outages:
            self._outages = None  # the outage may be over again before the next dispatch

    def candidate(self, now: int) -> Node | None:
        """The node to dispatch next, if any can run."""
        world = self._world
        self._release_expired_holds(now)
        if world.engine.gate:
            return None
        if world.load.reservers or self._unit_reservations:
            reservations = admission.reservations(world, now)
            self._set_unit_reservations({node: unit for node, unit in reservations if unit}, now)
            if reservations and reservations[-1][1] is None:
                reserver = reservations[-1][0]
                return None if admission.capacity_reason(world, reserver.round_weight) else reserver
        # A clock that is set back can return a node to its cooldown. And a node with several paths
        # waits under one of them, so when that is free it may have to move on to another.
        while (best := self._oldest_that_fits()) and (
            now < (best.cooldown_until or now) or not self._is_in_place(self.entries[best])
        ):
            self.update(best, now)
        return best

    def settle(self, now: int) -> None:
        """Call it when nothing more can be dispatched. It notes why, for the waiting times."""
        reservations = admission.reservations(self._world, now)
        reserver = reservations[-1][0] if reservations and not reservations[-1][1] else None
        for weight, lane in list(self._lanes.items()):
            full = admission.capacity_reason(self._world, weight)
            if not lane.root.size:
                del self._lanes[weight]
            elif self._world.engine.gate:
                lane.wait_for("memory", now)
            elif reserver and reserver.round_weight != weight:
                lane.wait_for("aging", now)
            else:
                lane.wait_for(full["reason"] if full else None, now)

    def overdue(self, now: int) -> Iterator[tuple[Node, e.Reserved]]:
        """The nodes that have waited long enough to reserve, each with its event.

        Record each event before asking for the next, since a reservation changes why the others
        wait.
        """
        if self._search_at is None or now < self._search_at:
            return
        reserve_after_ms = self._world.engine.capacity_config.reserve_after_ms
        oldest = [
            next(iter(place.waiting))
            for lane in self._lanes.values()
            for place in lane.places.values()
            if place.waiting
        ]
        oldest.sort(key=lambda entry: (entry.node.queued_at, entry.node.order))
        soonest = reserve_after_ms
        for node in (entry.node for entry in oldest if not entry.node.reserved):
            waited = self._starved_ms(node, now) if self.may_reserve else None
            if waited is not None and waited >= reserve_after_ms:
                yield node, e.Reserved(node=node.id, waited_ms=waited)
            else:
                soonest = min(
                    soonest, reserve_after_ms // 10 if waited is None else reserve_after_ms - waited
                )
        self._reservers = set(self._world.load.reservers)
        self._no_search_before = now + len(oldest) // _PATHS_PER_MS
        self._search_at = max(now + max(soonest, 1), self._no_search_before) if oldest else None

    def waited(self, node: Node, now: int) -> dict[str, int]:
        """The time that a queued node has waited so far, by reason."""
        entry = self.entries[node]
        whole = now - entry.since
        if whole <= 0:
            return entry.waited
        if entry.hold:
            spans = {entry.hold: whole}
        else:
            spans = self._lane_of[entry].waited(entry, now)
            if not (node.unit or entry.waited):
                return spans
            if node.unit and (
                self._unit_reservations or self._reservations_changed_at > entry.since
            ):
                spans["aging"] = spans.get("aging", 0) + whole - sum(spans.values())
        for reason, span in entry.waited.items():
            spans[reason] = spans.get(reason, 0) + span
        return {reason: span for reason, span in spans.items() if span}

    def due(self, now: int) -> int | None:
        """When time alone may next let a node run or reserve."""
        times = [o.until for o in self._world.engine.outages.values() if o.until > now]
        if self._cooling:
            times.append(self._cooling[0][0])
        if self._search_at is not None and self._lanes:
            times.append(self._search_at)
        return min(times, default=None)

    def _oldest_that_fits(self) -> Node | None:
        best: Node | None = None
        for lane in self._lanes.values():
            entry = lane.root.best
            older = entry and (best is None or entry.node.order < best.order)
            if entry and older and not admission.capacity_reason(self._world, lane.weight):
                best = entry.node
        return best

    def _starved_ms(self, node: Node, now: int) -> int | None:
        """How long the node has lacked cores, or a unit of which others keep taking a part.

        None if it waits for anything else, which gives no right to reserve.
        """
        waiting = admission.waiting_for(self._world, node, now) or {}
        if waiting.get("resource") == "cpu":
            waited = self.waited(node, now)
            return waited.get("capacity", 0) + waited.get("aging", 0)
        is_wide = isinstance(node.unit, tuple) or node.unit in self._world.load.leases.below
        if waiting.get("reason") == "unit" and is_wide:
            return self.waited(node, now).get("unit", 0)
        return None

    def _path_to_wait_for(self, node: Node) -> str:
        """The first of its paths that is held or reserved, if any is."""
        unit = node.unit and admission.needed_unit(self._world, node)
        if not isinstance(unit, tuple):
            return unit or ""
        taken = (self._world.load.leases, self._reserved_units)
        return next((p for p in unit if any(any(each.overlapping(p)) for each in taken)), unit[0])

    def _is_in_place(self, entry: QueueEntry) -> bool:
        assert entry.place
        has_lane = self._lane_of[entry].weight == entry.node.round_weight
        return has_lane and entry.place.path == self._path_to_wait_for(entry.node)

    def _enter(self, entry: QueueEntry, now: int) -> None:
        weight = entry.node.round_weight
        if weight not in self._lanes:
            self._lanes[weight] = Lane(weight, self._world.load.leases, self._reserved_units)
        lane = self._lane_of[entry] = self._lanes[weight]
        lane.enter(entry, self._path_to_wait_for(entry.node), now)
        if self._search_at is None:
            self._search_at = now + self._world.engine.capacity_config.reserve_after_ms

    def _withdraw(self, entry: QueueEntry, now: int) -> None:
        if lane := self._lane_of.pop(entry, None):
            lane.leave(entry, now)

    def _refresh(self, unit: Unit, now: int) -> None:
        for lane in self._lanes.values():
            for path in paths(unit):
                lane.refresh(path, now)

    def _set_unit_reservations(self, reservations: dict[Node, Unit], now: int) -> None:
        before, self._unit_reservations = self._unit_reservations, reservations
        for node, unit in (before | reservations).items():
            if (node in before) != (node in reservations):
                if node in reservations:
                    self._reserved_units.add(node, unit)
                else:
                    self._reserved_units.remove(node, unit)
                self._refresh(unit, now)
                self._reservations_changed_at = now

    def _release_expired_holds(self, now: int) -> None:
        while self._cooling and self._cooling[0][0] <= now:
            if node := self._world.nodes.get(heappop(self._cooling)[2]):
                self.update(node, now)
        # When an outage begins, ends or gets its probing node, which is rare, update them all.
        outages = self._outages_at(now) if self._world.engine.outages else []
        if outages != self._outages:
            self._outages = outages
            for node in list(self.entries):
                self.update(node, now)

    def _outages_at(self, now: int) -> object:
        return [
            (outage, now >= outage.until, admission.probing_node(self._world, outage))
            for outage in self._world.engine.outages.values()
        ]
