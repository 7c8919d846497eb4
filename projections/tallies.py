"""Sums by hour, owner and worker, from which any period's statistics are quickly added up.

A mission that is settled is summed once, and kept in memory; only the rest are read each time.
The engine writes nothing for this.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from mission_es.domain import events as e
from mission_es.domain.world import Machine
from mission_es.projections import tables
from mission_es.projections.read_models import REBUILDS, ReadModels
from mission_es.store.log import chunks
from mission_es.store.schema import stored_events

HOUR_MS = 3_600_000
LONGEST_SPAN_HOURS = 24 * 366

_mission, _node, _attempt = tables.missions.c, tables.nodes.c, tables.attempts.c


@dataclass(slots=True)
class Cell:
    sums: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    waits: Counter[str] = field(default_factory=Counter)
    queue_ms: Counter[int] = field(default_factory=Counter)
    """How many nodes took each time, to two significant digits."""
    run_ms: Counter[int] = field(default_factory=Counter)

    def add(self, other: "Cell") -> None:
        for name in self.__slots__:
            getattr(self, name).update(getattr(other, name))


Cells = defaultdict[tuple[int, str, str], Cell]


class Tallies:
    def __init__(self, models: ReadModels) -> None:
        self._models, self._lock = models, threading.Lock()
        self._settled: Cells = defaultdict(Cell)
        self._position = self._rebuilds = 0
        self._floor: int | None = None
        """Missions that ended before this time are left out of `_settled`."""
        self._unsettled: set[str] = set()
        self._machine, self._machine_at = Machine(), 0
        self._offered: Counter[int] = Counter()

    def read(self, since: int, now: int) -> tuple[list[Cells], Counter[int]]:
        """The cells from `since` on, and the core-milliseconds that the engine offered by hour."""
        with self._lock:
            offered, now = self._capacity(now)
            if (rebuilds := self._models.position(name=REBUILDS)) != self._rebuilds:
                self._floor, self._rebuilds = None, rebuilds
            with self._models.snapshot() as (connection, position):
                if self._floor is None or since < self._floor or self._retried(connection):
                    self._settled, self._position, self._floor = defaultdict(Cell), 0, since
                self._settle(connection, position, now)
                live: Cells = defaultdict(Cell)
                _tally(connection, live, _mission.settled == sa.false(), now)
            return [self._settled, live], offered

    def _retried(self, connection: sa.Connection) -> bool:
        """Nothing else changes the figures of a settled mission."""
        query = sa.select(stored_events.c.originator_id).where(
            self._models.database.position > self._position,
            stored_events.c.topic == e.Retried.topic,
        )
        return any(id not in self._unsettled for id in connection.scalars(query))

    def _settle(self, connection: sa.Connection, position: int, now: int) -> None:
        new: Cells = defaultdict(Cell)
        changed = (_mission.settled == sa.true()) & (_mission.position > self._position)
        recent = _mission.ended_at >= self._floor
        _tally(
            connection, new, changed & recent & (_mission.first_position + 0 > self._position), now
        )
        unsettled = set(
            connection.scalars(sa.select(_mission.id).where(_mission.settled == sa.false()))
        )
        for ids in chunks(self._unsettled - unsettled if self._position else ()):
            _tally(connection, new, _mission.id.in_(ids), now)
        # Copied, not changed, since another thread may be adding up the old ones.
        for key, cell in new.items():
            cell.add(self._settled.get(key) or Cell())
        self._settled = defaultdict(Cell, self._settled | new) if new else self._settled
        self._position, self._unsettled = position, unsettled

    def _capacity(self, now: int) -> tuple[Counter[int], int]:
        """Also the time up to which an unfinished attempt counts as running."""
        log, machine = self._models.log, self._machine
        for record in log.stream(e.ENGINE, machine.version):
            if machine.running:
                crashed = isinstance(record.event, e.EngineStarted)
                last = next(log.read(record.position - 2, record.position)) if crashed else record
                _spread(self._offered, self._machine_at, last.at, machine.room.capacity)
            machine.evolve(record)
            self._machine_at = record.at
        offered = self._offered.copy()
        if machine.running:
            _spread(offered, self._machine_at, now, machine.room.capacity)
        return offered, now if machine.running else self._machine_at


def _spread(by_hour: Counter[int], start: int, end: int, weight: float) -> None:
    for hour in _hours(start // HOUR_MS, end // HOUR_MS):
        inside = min(end, (hour + 1) * HOUR_MS) - max(start, hour * HOUR_MS)
        by_hour[hour] += round(weight * max(0, inside))


def _hours(first: int, last: int) -> range:
    return range(max(first, last - LONGEST_SPAN_HOURS), last + 1)


def _tally(
    connection: sa.Connection, cells: Cells, which: sa.ColumnElement[bool], now: int
) -> None:
    nodes = tables.missions.join(tables.nodes, _node.mission == _mission.id)
    attempts = nodes.join(tables.attempts, _attempt.node == _node.id)

    def grouped(source: sa.Join, by: list[Any], *sums: Any) -> Iterator[Any]:
        places = [sa.text(str(place)) for place in range(1, len(by) + 2)]
        query = sa.select(_mission.owner, *by, *sums).select_from(source).where(which)
        return iter(connection.execute(query.group_by(*places)))

    by = [_node.worker, _node.ended_at // HOUR_MS, _node.status, _node.parent.is_(None)]
    by += [_rounded(_node.queue_ms), _rounded(_node.run_ms)]
    for owner, worker, hour, status, root, queue_ms, run_ms, count in grouped(
        nodes, by, sa.func.count()
    ):
        if hour is not None:
            cell = cells[hour, owner, worker]
            cell.sums[f"nodes_{status}"] += count
            cell.sums[f"missions_{status}"] += count * root
            if run_ms is not None:
                cell.queue_ms[queue_ms] += count
                cell.run_ms[run_ms] += count

    start, weight = _attempt.dispatched_at, _attempt.weight
    end = start + sa.func.coalesce(_attempt.run_ms, sa.case((start < now, now - start), else_=0))
    by = [_attempt.worker, start // HOUR_MS, end // HOUR_MS, _attempt.outcome]
    sums = {
        "attempts": sa.func.count(),
        "attempts_without_cost": sa.func.count() - sa.func.count(_attempt.cost),
        "input_tokens": sa.cast(sa.func.sum(_attempt.input_tokens), sa.BigInteger),
        "output_tokens": sa.cast(sa.func.sum(_attempt.output_tokens), sa.BigInteger),
        "cost": sa.func.sum(_attempt.cost),
    }
    edges = [weight, weight * (start % HOUR_MS), weight * (HOUR_MS - end % HOUR_MS)]
    for owner, worker, first, last, outcome, cores, before, after, *amounts in grouped(
        attempts, by, *map(sa.func.sum, edges), *sums.values()
    ):
        cell = cells[first, owner, worker]
        cell.sums.update({n: x for n, x in zip(sums, amounts, strict=True) if x is not None})
        if outcome:
            cells[last, owner, worker].outcomes[outcome] += amounts[0]
        for hour in _hours(first, last):
            idle = before * (hour == first) + after * (hour == last)
            cells[hour, owner, worker].sums["busy_ms"] += round(cores * HOUR_MS - idle)

    if connection.dialect.name == "sqlite":
        wait = sa.func.json_each(_attempt.waited).table_valued("key", "value")
    else:
        wait = sa.func.json_each_text(sa.cast(_attempt.waited, sa.JSON)).table_valued(
            "key", "value"
        )
    by = [_attempt.worker, start // HOUR_MS, wait.c.key]
    total = sa.func.sum(sa.cast(wait.c.value, sa.Double))
    for owner, worker, hour, reason, wait_ms in grouped(attempts.join(wait, sa.true()), by, total):
        cells[hour, owner, worker].waits[reason] += round(wait_ms)


def _rounded(time_ms: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    steps = [10**power for power in range(8)]
    nearest = [(time_ms < 100 * step, (time_ms + step // 2) // step * step) for step in steps]
    return sa.case(*nearest, else_=time_ms)
