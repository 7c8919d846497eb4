"""Reads across missions."""

import re
from typing import Annotated, Literal, cast

import sqlalchemy as sa
from pydantic import Field
from typing_extensions import TypedDict

from mission_es.domain.quantities import instant
from mission_es.domain.state import TERMINAL
from mission_es.domain.status import mission_state
from mission_es.domain.text import one_line, repair
from mission_es.domain.view_types import MissionSummary
from mission_es.domain.views import mark_stopped
from mission_es.projections import tables
from mission_es.projections.queries import Queries
from mission_es.queries.access import may_see_row

StateFilter = Literal["unfinished", "done", "failed", "paused", "attention"]

_INTERNAL_COLUMNS = {"settled", "first_position", "request_key"}


class ProgressView(TypedDict):
    unfinished: int
    unread: list[str]
    """The missions that have ended, and whose result nobody has read."""
    by_status: dict[str, int]
    """How many of the listed missions have each status, read or not."""
    had_trouble: bool
    """One of the unfinished missions has."""
    line: str


def missions(
    queries: Queries,
    owner: str | None,
    state: StateFilter | None = None,
    search: Annotated[str, Field(max_length=200)] | None = None,
    archived: bool = False,
    before: str | None = None,
    limit: Annotated[int, Field(ge=1, le=100_000)] = 100,
) -> list[MissionSummary]:
    """Missions, newest first. For the next page, pass the last one's id as `before`."""
    mission = tables.missions.c
    conditions = []
    if state:
        conditions.append(
            {
                "unfinished": mission.status.not_in(TERMINAL),
                "paused": mission.paused.is_not(None),
                "attention": mission.troubled
                | (mission.questions > 0)
                | mission.paused.is_not(None),
            }.get(state, mission.status == state)
        )
    if search:
        words = repair(search).strip()
        conditions.append(_in_title(words) | mission.id.startswith(words.lower(), autoescape=True))
    if before:
        anchor = tables.missions.alias().c
        first = sa.select(anchor.first_position).where(
            anchor.id == queries.locate(before, owner)[0]
        )
        conditions.append(mission.first_position < first.scalar_subquery())
    return select(queries, owner, archived, sa.and_(sa.true(), *conditions), limit)


def _in_title(words: str) -> sa.ColumnElement[bool]:
    """In any case. SQLite, and PostgreSQL in the C locale, know only the cases of ASCII letters."""
    title = tables.missions.c.title
    if words.isascii():
        return title.icontains(words, autoescape=True)
    cases = (dict.fromkeys((each, each.lower(), each.upper())) for each in words)
    return title.regexp_match("".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases))


def select(
    queries: Queries,
    owner: str | None = None,
    archived: bool = False,
    where: sa.ColumnElement[bool] | None = None,
    limit: int | None = None,
) -> list[MissionSummary]:
    """Missions, newest first. Archived ones are included only on request, deleted ones never."""
    mission = tables.missions.c
    query = sa.select(*(column for column in mission if column.name not in _INTERNAL_COLUMNS))
    cause = sa.select(tables.nodes.c.cause).where(tables.nodes.c.id == mission.id).scalar_subquery()
    query = query.add_columns(sa.case((mission.status == "failed", cause)).label("cause"))
    query = query.where(_is_listed(owner, archived), sa.true() if where is None else where)
    with queries.database.reading() as connection:
        found = connection.execute(query.order_by(mission.first_position.desc()).limit(limit))
        names = list(map(str, found.keys()))  # SQLAlchemy's subclass of str is slow to serialise
        rows = [dict(zip(names, row, strict=True)) for row in found.all()]
    for row in rows:
        paused, cancelled = row["paused"] is not None, row.pop("cause") == "cancelled"
        row["state"] = mission_state(row["status"], paused, row["questions"], cancelled)
        row["caveats"] = row["caveats"].split("\n") if row["caveats"] else []
        row["created_at"] = instant(row["created_at"])
        row["ended_at"] = row["ended_at"] and instant(row["ended_at"])
    summaries = cast(list[MissionSummary], rows)
    if (since := queries.stopped_since()) is not None:
        for each in summaries:
            mark_stopped(each, since)
    return summaries


def summary(queries: Queries, owner: str | None) -> ProgressView:
    """How many missions are unfinished, which have ended unread, and the progress line."""
    mission = tables.missions.c
    listed = _is_listed(owner, archived=False)
    query = sa.select(mission.id, mission.title, mission.status, mission.had_trouble)
    query = query.where(listed, ~mission.read).order_by(mission.first_position)
    counts = sa.select(mission.status, sa.func.count()).where(listed).group_by(mission.status)
    with queries.database.reading() as connection:
        found = connection.execute(query).all()
        by_status = {row[0]: row[1] for row in connection.execute(counts)}
    unread = [row for row in found if row.status in TERMINAL]
    unfinished = len(found) - len(unread)
    trouble = any(row.had_trouble for row in found if row.status not in TERMINAL)
    named = [f'{row.id} "{one_line(row.title, 60)}" ({row.status})' for row in unread]
    return {
        "unfinished": unfinished,
        "unread": [row.id for row in unread],
        "by_status": by_status,
        "had_trouble": trouble,
        "line": progress_line(unfinished, named, trouble),
    }


def progress_line(unfinished: int, unread: list[str], trouble: bool) -> str:
    """One line for an owning agent. It names no node, and is worded to stay true when read late."""
    parts = [f"{unfinished} unfinished"]
    if unread:
        more = f" and {len(unread) - 10} more" if len(unread) > 10 else ""
        parts.append(f"ended and unread: {', '.join(unread[:10])}{more}")
    if trouble:
        parts.append("at least one has had trouble")
    return f"Your missions as of this call: {'; '.join(parts)}."


def all_ids(queries: Queries) -> list[str]:
    """Oldest first. Deleted missions are among them, since deleting leaves their refs."""
    mission = tables.missions.c
    with queries.database.reading() as connection:
        return list(connection.scalars(sa.select(mission.id).order_by(mission.first_position)))


def owners(queries: Queries) -> list[str]:
    """The names of all who own a mission that is not deleted."""
    query = sa.select(tables.missions.c.owner).where(_is_listed(None, archived=True)).distinct()
    with queries.database.reading() as connection:
        return sorted(connection.scalars(query))


def _is_listed(owner: str | None, archived: bool) -> sa.ColumnElement[bool]:
    mission = tables.missions.c
    return sa.and_(
        ~mission.deleted,
        sa.true() if archived else ~mission.archived,
        may_see_row(owner, mission.owner),
    )
