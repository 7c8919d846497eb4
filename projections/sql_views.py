"""Reading the documented SQL views, with the same values on both databases."""

import json
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from mission_es.domain.quantities import instant
from mission_es.store.database import Database

DATED_BY = {
    "missions": "created_at",
    "nodes": "created_at",
    "attempts": "dispatched_at",
    "waits": "dispatched_at",
    "failure_causes": "day",
    "throughput": "hour",
    "timing": "day",
    "usage": "day",
    "events": "at",
}
"""Each view, and the column by which a period selects its rows."""

_FLAGS = {"troubled", "archived", "deleted"}
_STEP_MS = {"day": 86_400_000, "hour": 3_600_000}


def rows(
    database: Database, view: str, since: int | None, until: int | None, limit: int | None
) -> Iterator[list[Any]]:
    """The names of the columns, then the rows, newest first."""
    name = DATED_BY[view]
    time: sa.ColumnClause[Any] = sa.column(name)
    order = [sa.text("1 DESC")] if view == "events" else [time.desc(), sa.text("1"), sa.text("2")]
    query = sa.select(sa.text("*")).select_from(sa.table(view)).order_by(*order)
    with database.reading() as connection:
        sqlite = connection.dialect.name == "sqlite"

        def bound(at: int) -> sa.BindParameter[Any]:
            moment = datetime.fromisoformat(instant(at - at % _STEP_MS.get(name, 1)))
            if sqlite:
                return sa.literal(f"{moment:%Y-%m-%d %H:%M:%S.%f}"[: 10 if name == "day" else 23])
            return sa.literal(moment.date() if name == "day" else moment)

        if since is not None:
            query = query.where(time >= bound(since))
        if until is not None:
            query = query.where(time <= bound(max(0, until - 1)))
        found = connection.execution_options(yield_per=1_000).execute(query.limit(limit))
        names = list(found.keys())
        yield names
        for row in found:
            yield [_plain(name, value, sqlite) for name, value in zip(names, row, strict=True)]


def _plain(name: str, value: Any, sqlite: bool) -> Any:
    if value is None:
        return None
    if sqlite and (name in ("at", "hour") or name.endswith("_at")):
        value = datetime.fromisoformat(value).replace(tzinfo=UTC)
    if isinstance(value, datetime):
        return instant(round(value.timestamp() * 1000))
    if isinstance(value, date):
        return value.isoformat()
    if sqlite and name == "event":
        return json.loads(value)
    return bool(value) if name in _FLAGS else value
