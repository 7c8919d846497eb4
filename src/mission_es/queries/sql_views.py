"""Reading the documented SQL views, with the same values on both databases."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field
from pydantic_core import to_json

from mission_es.audit.explain import moments
from mission_es.domain.quantities import instant
from mission_es.domain.refusal import Refusal
from mission_es.projections.queries import Queries
from mission_es.queries.stats import When
from mission_es.queries.streaming import chunked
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
    "node_events": "at",
    "engine": "since",
    "waiting": "since",
    "trouble": "last_at",
    "load": "hour",
}
"""Each view, and the column by which a period selects its rows."""

_FLAGS = {"troubled", "was_troubled", "archived", "deleted", "running", "memory_short"}
_STEP_MS = {"day": 86_400_000, "hour": 3_600_000}


def view(
    queries: Queries,
    owner: str | None,
    view: str,
    since: When = None,
    until: When = None,
    limit: Annotated[int, Field(ge=1, le=2**62)] | None = None,
) -> Iterator[bytes]:
    """One of the SQL views, newest first: a JSON array a line, the first with the columns."""
    if owner is not None:
        raise Refusal("no-authority", "The SQL views hold every owner's missions; ask for stats.")
    if view not in DATED_BY:
        known = ", ".join(DATED_BY)
        raise Refusal("not-found", f"There is no view {view!r:.40}; choose from {known}.")
    period = moments.period(since, until, round(time.time() * 1000))
    return chunked(to_json(row) + b"\n" for row in rows(queries.database, view, *period, limit))


def rows(
    database: Database, view: str, since: int | None, until: int | None, limit: int | None
) -> Iterator[list[Any]]:
    """The names of the columns, then the rows, newest first."""
    name = DATED_BY[view]
    time: sa.ColumnClause[Any] = sa.column(name)
    newest: sa.ColumnClause[Any] = sa.column("position") if name == "at" else time
    query = sa.select(sa.text("*")).select_from(sa.table(view))
    query = query.order_by(newest.desc(), sa.text("1, 2"))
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
    if sqlite and (name in ("at", "hour", "since") or name.endswith("_at")):
        value = datetime.fromisoformat(value).replace(tzinfo=UTC)
    if isinstance(value, datetime):
        return instant(round(value.timestamp() * 1000))
    if isinstance(value, date):
        return value.isoformat()
    if sqlite and name == "event":
        return json.loads(value)
    return bool(value) if name in _FLAGS else value
