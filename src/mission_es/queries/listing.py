"""Reads across missions."""

from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from mission_es.domain.state import TERMINAL
from mission_es.domain.text import repair
from mission_es.domain.views import View
from mission_es.projections import tables
from mission_es.projections.queries import Queries

State = Literal["unfinished", "done", "failed", "paused", "attention"]


def missions(
    queries: Queries,
    owner: str | None,
    state: State | None = None,
    search: Annotated[str, Field(max_length=200)] | None = None,
    archived: bool = False,
    before: str | None = None,
    limit: Annotated[int, Field(ge=1, le=100_000)] = 100,
) -> list[View]:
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
        words = repair(search)
        conditions.append(mission.title.icontains(words, autoescape=True) | (mission.id == words))
    if before:
        anchor = tables.missions.alias().c
        first = sa.select(anchor.first_position).where(
            anchor.id == queries.locate(before, owner)[0]
        )
        conditions.append(mission.first_position < first.scalar_subquery())
    return queries.missions(
        owner, archived=archived, where=sa.and_(sa.true(), *conditions), limit=limit
    )


def summary(queries: Queries, owner: str | None) -> View:
    """How many missions are unfinished, which have ended unread, and the progress line."""
    return queries.summary(owner)
