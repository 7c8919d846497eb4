"""Reading the tallies of a period: one owner's, or everybody's."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from mission_es.projections import tables
from mission_es.projections.tallies import CORE_PARTS, HOUR_MS
from mission_es.queries.access import may_see_row

_tally = tables.tallies.c


def first_hour(connection: sa.Connection, owner: str | None) -> int | None:
    query = sa.select(sa.func.min(_tally.hour))
    hour: int | None = connection.scalar(query.where(_theirs(owner)))
    return hour


def tallied(
    connection: sa.Connection, owner: str | None, hours: range, step: int
) -> sa.CursorResult[*tuple[Any, ...]]:
    """Step, worker, kind, name and amount. All kinds but `sums` are added over the whole period."""
    index = sa.case((_tally.kind == "sums", _tally.hour // step), else_=0)
    query = sa.select(index, _tally.worker, _tally.kind, _tally.name, sa.func.sum(_tally.amount))
    query = query.where(_tally.hour >= hours.start, _tally.hour < hours.stop, _tally.kind != "load")
    query = query.where(_theirs(owner)).group_by(sa.text("1, 2, 3, 4"))
    return connection.execute(query)


def busy(connection: sa.Connection, owner: str | None, hours: range, now: int) -> dict[int, int]:
    """Core-milliseconds by hour. What hasn't ended counts up to `now`."""
    query = sa.select(_tally.name, _tally.hour, sa.func.sum(_tally.amount))
    query = query.where(_tally.kind == "load", _theirs(owner))
    load: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for name, hour, amount in connection.execute(query.group_by(_tally.name, _tally.hour)):
        load[name][hour] = round(amount)
    more, spared = load["cores"], load["spared"]
    running = more.total()
    more[now // HOUR_MS] -= running
    spared[now // HOUR_MS] -= running * (now % HOUR_MS)
    by_hour, cores = {}, 0
    changes = sorted({*more, *spared})
    for start, end in pairwise([*changes, changes[-1] + 1]):
        cores += more[start]
        for hour in range(max(start, hours.start), min(end if cores else start + 1, hours.stop)):
            if (parts := cores * HOUR_MS - spared[hour]) > 0:
                by_hour[hour] = parts // CORE_PARTS
    return by_hour


def _theirs(owner: str | None) -> sa.ColumnElement[bool]:
    return may_see_row(owner, _tally.owner)
