"""Sums by hour, owner and worker, from which any period's statistics are quickly added up.

Each row of a node or an attempt counts for whole numbers of its own. So the sums stay exact when a
write takes off what the old rows counted for, and adds what the new ones do.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import isclose
from typing import Any

import sqlalchemy as sa

from mission_es.projections import tables
from mission_es.store.database import Database

HOUR_MS = 3_600_000
LONGEST_SPAN_HOURS = 24 * 366
CORE_PARTS = 1_000
REPORTED = {"input_tokens": 1, "output_tokens": 1, "cost": 10**9}
"""What a worker may report, and into how many parts one of it is cut to make a whole number."""

Key = tuple[int, str, str, str, str]
"""Hour, owner, worker, kind and name.

The kinds are `sums`, `outcomes`, `waits`, and `queue_ms` and `run_ms`, which count the nodes that
took each time, to two significant digits.
"""
Query = sa.Select[*tuple[Any, ...]]

_node, _attempt, _tally = tables.nodes.c, tables.attempts.c, tables.tallies.c


@contextmanager
def following(
    database: Database, connection: sa.Connection, nodes: Collection[str]
) -> Iterator[None]:
    """Keep the sums right while the rows of these nodes, and of their attempts, are written."""
    if not nodes:
        yield
        return
    ids = (_node.id, _attempt.node, _attempt.node)
    pairs = zip(_queries(connection.dialect.name), ids, strict=True)
    queries = [query.where(database.one_of(id, nodes)) for query, id in pairs]
    before = _count(connection, queries)
    yield
    change = _count(connection, queries)
    change.subtract(before)
    add(database, connection, change)


def add(database: Database, connection: sa.Connection, change: Counter[Key]) -> None:
    rows = [(*key, n) for key, n in change.items() if n]
    database.upsert(connection, tables.tallies, rows, adding=True)
    if lowered := [key[0] for key, n in change.items() if n < 0]:
        hours = _tally.hour.between(min(lowered), max(lowered))
        connection.execute(tables.tallies.delete().where(hours, _tally.amount == 0))


def corrections(snapshot: sa.Connection) -> Counter[Key]:
    """What the stored sums lack, against a count of all rows."""
    change = _count(snapshot, _queries(snapshot.dialect.name))
    for hour, owner, worker, kind, name, stored in snapshot.execute(tables.tallies.select()):
        right = change.pop(key := (hour, owner, worker, kind, name), 0)
        if not isclose(right, stored, rel_tol=1e-14):  # past 2**53, the order of a sum matters
            change[key] = right - stored
    return change


def spread(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The hours of a span, each with the milliseconds that it has of it."""
    for hour in _hours(start // HOUR_MS, end // HOUR_MS):
        yield hour, max(0, min(end, (hour + 1) * HOUR_MS) - max(start, hour * HOUR_MS))


def _hours(first: int, last: int) -> range:
    return range(max(first, last - LONGEST_SPAN_HOURS), last + 1)


def _count(connection: sa.Connection, queries: Sequence[Query]) -> Counter[Key]:
    found: Counter[Key] = Counter()
    nodes, attempts, waits = (connection.execute(query).all() for query in queries)
    for owner, worker, hour, status, root, queue_ms, run_ms, count, queued, ran in nodes:
        found[hour, owner, worker, "sums", f"nodes_{status}"] += count
        if root:
            found[hour, owner, worker, "sums", f"missions_{status}"] += count
        if queue_ms is not None and run_ms is not None:
            found[hour, owner, worker, "queue_ms", str(queue_ms)] += count
            found[hour, owner, worker, "run_ms", str(run_ms)] += count
            found[hour, owner, worker, "sums", "queue_ms"] += queued
            found[hour, owner, worker, "sums", "run_ms"] += ran
    for owner, worker, first, last, outcome, cores, before, after, *sums in attempts:
        for name, amount in zip(_SUMS, sums, strict=True):
            found[first, owner, worker, "sums", name] += amount or 0
        if outcome and last is not None and cores:
            found[last, owner, worker, "outcomes", outcome] += sums[0]
            for hour in _hours(first, last):
                idle = before * (hour == first) + after * (hour == last)
                found[hour, owner, worker, "sums", "busy"] += cores * HOUR_MS - idle
    for owner, worker, hour, reason, wait_ms in waits:
        found[hour, owner, worker, "waits", reason] += wait_ms
    return +found


def _total(amount: sa.ColumnElement[Any], parts: int = 1) -> sa.ColumnElement[Any]:
    """In floating point, which is exact for whole numbers and can't overflow."""
    return sa.func.sum(sa.func.round(sa.cast(amount, sa.Double) * parts))


_SUMS = {
    "attempts": sa.func.count(),
    **{name: _total(_attempt[name], parts) for name, parts in REPORTED.items()},
    **{f"with_{name}": sa.func.count(_attempt[name]) for name in REPORTED},
}


@cache
def _queries(dialect: str) -> tuple[Query, ...]:
    """Over the nodes that have ended, the attempts, and their waits."""
    by = [_node.ended_at // HOUR_MS, _node.status, _node.parent.is_(None)]
    by += [_rounded(_node.queue_ms), _rounded(_node.run_ms)]
    sums = [sa.func.count(), _total(_node.queue_ms), _total(_node.run_ms)]
    nodes = _grouped(_node.ended_at, by, sums)

    start = _attempt.dispatched_at
    end, cores = start + _attempt.run_ms, sa.func.round(_attempt.weight * CORE_PARTS)
    by = [start // HOUR_MS, end // HOUR_MS, _attempt.outcome]
    edges = [cores, cores * (start % HOUR_MS), cores * (HOUR_MS - end % HOUR_MS)]
    attempts = _grouped(start, by, [*map(sa.func.sum, edges), *_SUMS.values()])

    if dialect == "sqlite":
        each = sa.func.json_each(_attempt.waited)
    else:
        each = sa.func.json_each_text(sa.cast(_attempt.waited, sa.JSON))
    wait = each.table_valued("key", "value", joins_implicitly=True)
    reason = sa.func.substr(wait.c.key, 1, 40)  # an import may have any, and it is indexed
    waits = _grouped(start, [start // HOUR_MS, reason], [_total(wait.c.value)])
    return nodes, attempts, waits.where(_attempt.waited.is_not(None))


def _grouped(time: sa.Column[Any], by: list[Any], sums: list[Any]) -> Query:
    owner, worker = time.table.c.owner, time.table.c.worker
    places = [sa.text(str(place)) for place in range(1, len(by) + 3)]
    whole = [column.is_not(None) for column in (time, owner, worker)]
    return sa.select(owner, worker, *by, *sums).where(*whole).group_by(*places)


def _rounded(time_ms: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    steps = [10**power for power in range(8)]
    nearest = [(time_ms < 100 * step, (time_ms + step // 2) // step * step) for step in steps]
    return sa.case(*nearest, else_=time_ms)
