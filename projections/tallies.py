"""Sums by hour, owner and worker, from which any period's statistics are quickly added up.

Each row of a node or an attempt contributes integers to some of the sums. A write subtracts what
the old rows contributed, and adds what the new ones do. Integers keep that exact.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from math import isclose
from typing import Any, NamedTuple

import sqlalchemy as sa

from mission_es.projections import tables
from mission_es.store.database import Database

HOUR_MS = 3_600_000
CORE_PARTS = 4
"""Weights are summed in quarters of a core."""
REPORTED = {"input_tokens": 1, "output_tokens": 1, "cost": 10**9}
"""What a worker may report, and the factor that makes it an integer."""
MAX_AMOUNT = 1e14
"""The most that one row adds. Sums are floats, which can't overflow and are exact to 9e15."""

Key = tuple[int, str, str, str, str]
"""Hour, owner, worker, kind and name. The kinds:

- `sums`: named totals, such as `nodes_done` or `cost`. `nodes_failed` includes `nodes_cancelled`.
- `outcomes`: how many attempts had each outcome. `waits`: the time queued for each reason.
- `queue_ms` and `run_ms`: how many nodes took each time, to two significant digits.
- `load`: `cores` is how many more cores are busy at the hour's end than at its start. An hour's
  busy time is the cores busy at its end times an hour, less `spared`, in core-milliseconds. So an
  attempt touches only the hours in which it starts and ends, however long it runs.
"""
Query = sa.Select[*tuple[Any, ...]]
Amounts = Iterator[tuple[int, str, str, float]]
"""What a group of rows contributes, by hour, kind and name."""

_node, _attempt, _tally = tables.nodes.c, tables.attempts.c, tables.tallies.c


class _Source(NamedTuple):
    """A grouped query over rows, its column of node ids, and what each group contributes."""

    groups: Query
    node: sa.Column[str]
    amounts: Callable[[Any], Amounts]


@contextmanager
def adjusting_for(
    database: Database, connection: sa.Connection, nodes: Collection[str]
) -> Iterator[None]:
    """Keep the sums right while the rows of these nodes, and of their attempts, are written."""
    if not nodes:
        yield
        return
    sources, parameters = (
        _sources_for_nodes(type(database), connection.dialect.name),
        {"nodes": database.pack_ids(nodes)},
    )
    before = _count(connection, sources, parameters)
    yield
    change = _count(connection, sources, parameters)
    change.subtract(before)
    add(database, connection, change)


def add(database: Database, connection: sa.Connection, change: Counter[Key]) -> None:
    if rows := [(*key, amount) for key, amount in change.items() if amount]:
        database.upsert(connection, tables.tallies, rows, adding=True)
        hours = _tally.hour.between(min(rows)[0], max(rows)[0])
        connection.execute(tables.tallies.delete().where(hours, _tally.amount == 0))


def corrections(snapshot: sa.Connection) -> Counter[Key]:
    """What must be added to the stored sums to make them equal a fresh count of all rows."""
    change = _count(snapshot, _sources(snapshot.dialect.name))
    for hour, owner, worker, kind, name, stored in snapshot.execute(tables.tallies.select()):
        key = (hour, owner, worker, kind, name)
        same = isclose(change[key], stored, rel_tol=1e-14)  # past 9e15, the order of adding matters
        change[key] = 0 if same else change[key] - stored
    return Counter({key: amount for key, amount in change.items() if amount})


def _count(
    connection: sa.Connection, sources: Iterable[_Source], parameters: dict[str, str] | None = None
) -> Counter[Key]:
    found: Counter[Key] = Counter()
    for source in sources:
        for group in connection.execute(source.groups, parameters).all():
            owner, worker = group[:2]
            for hour, kind, name, amount in source.amounts(group):
                found[hour, owner, worker, kind, name] += round(amount or 0)
    return found


@cache
def _sources(dialect: str) -> list[_Source]:
    return [_ended_nodes(), _attempts(), _waits(dialect)]


@cache
def _sources_for_nodes(kind: type[Database], dialect: str) -> list[_Source]:
    """`_sources`, limited to the parameter `nodes`. Building these at each write would be slow."""
    nodes = sa.bindparam("nodes", type_=sa.Text)
    return [
        source._replace(groups=source.groups.where(kind.in_packed_ids(source.node, nodes)))
        for source in _sources(dialect)
    ]


def _ended_nodes() -> _Source:
    def amounts(group: Any) -> Amounts:
        _, _, hour, ending, root, queue_ms, run_ms, count, all_queue_ms, all_run_ms = group
        for status in ("failed", ending) if ending == "cancelled" else (ending,):
            yield hour, "sums", f"nodes_{status}", count
            if root:
                yield hour, "sums", f"missions_{status}", count
        if queue_ms is not None and run_ms is not None:
            yield hour, "queue_ms", str(queue_ms), count
            yield hour, "run_ms", str(run_ms), count
            yield hour, "sums", "queue_ms", all_queue_ms
            yield hour, "sums", "run_ms", all_run_ms

    times = (_node.queue_ms, _node.run_ms)
    ending = sa.case((_node.cause == "cancelled", _node.cause), else_=_node.status)
    by = [ending, _node.parent.is_(None), *map(_two_significant_digits, times)]
    groups = _grouped(_node.ended_at, by, [sa.func.count(), *map(_total, times)])
    return _Source(groups, _node.id, amounts)


def _attempts() -> _Source:
    def amounts(group: Any) -> Amounts:
        for name in sums:
            yield group.hour, "sums", name, getattr(group, name)
        yield group.hour, "load", "cores", group.cores
        yield group.hour, "load", "spared", group.before_start
        if group.end_hour is not None:
            yield group.end_hour, "outcomes", str(group.outcome), group.attempts
            yield group.end_hour, "load", "cores", -(group.cores or 0)
            yield group.end_hour, "load", "spared", -(group.before_end or 0)

    start, end = _attempt.dispatched_at, _attempt.dispatched_at + _attempt.run_ms
    cores = _integer(_attempt.weight, CORE_PARTS)
    sums = {
        "attempts": sa.func.count(),
        **{name: _total(_attempt[name], parts) for name, parts in REPORTED.items()},
        **{f"with_{name}": sa.func.count(_attempt[name]) for name in REPORTED},
    }
    load = {
        "cores": sa.func.sum(cores),
        "before_start": sa.func.sum(cores * (start % HOUR_MS)),
        "before_end": sa.func.sum(cores * (end % HOUR_MS)),
    }
    by = [(end // HOUR_MS).label("end_hour"), _attempt.outcome]
    groups = _grouped(start, by, [total.label(name) for name, total in (sums | load).items()])
    return _Source(groups, _attempt.node, amounts)


def _waits(dialect: str) -> _Source:
    def amounts(group: Any) -> Amounts:
        yield group.hour, "waits", group.reason, group.wait_ms

    if dialect == "sqlite":
        each = sa.func.json_each(_attempt.waited)
    else:
        each = sa.func.json_each_text(sa.cast(_attempt.waited, sa.JSON))
    wait = each.table_valued("key", "value", joins_implicitly=True)
    reason = sa.func.substr(wait.c.key, 1, 40)  # an index can't hold an import's long one
    groups = _grouped(
        _attempt.dispatched_at, [reason.label("reason")], [_total(wait.c.value).label("wait_ms")]
    )
    return _Source(groups.where(_attempt.waited.like("{%}")), _attempt.node, amounts)


def _grouped(time: sa.Column[Any], by: list[Any], sums: list[Any]) -> Query:
    """The `sums` grouped by owner, worker, the hour of `time`, and the columns in `by`."""
    owner, worker = time.table.c.owner, time.table.c.worker
    by = [owner, worker, (time // HOUR_MS).label("hour"), *by]
    places = [sa.text(str(place + 1)) for place in range(len(by))]
    known = [column.is_not(None) for column in (time, owner, worker)]
    return sa.select(*by, *sums).where(*known).group_by(*places)


def _total(amount: sa.ColumnElement[Any], parts: int = 1) -> sa.ColumnElement[Any]:
    return sa.func.sum(_integer(amount, parts))


def _integer(amount: sa.ColumnElement[Any], parts: int) -> sa.ColumnElement[Any]:
    number = sa.cast(amount, sa.Double)
    huge = sa.func.abs(number) > MAX_AMOUNT / parts
    return sa.case((huge, MAX_AMOUNT), else_=sa.func.round(number * parts))


def _two_significant_digits(time_ms: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    steps = [10**power for power in range(10)]
    nearest = [(time_ms < 100 * step, (time_ms + step // 2) // step * step) for step in steps]
    return sa.case(*nearest, else_=time_ms)
