"""Applying the rules of `domain/visibility.py` to a mission without folding its whole stream."""

import sqlalchemy as sa

from mission_es.domain import events as e
from mission_es.domain import visibility
from mission_es.domain.refusal import Refusal
from mission_es.projections.queries import Queries
from mission_es.store.event_store import EventStore


def may_see_stream(log: EventStore, stream: str, viewer: str | None) -> bool:
    """Whether the viewer may see a stream of the log. A mission's first event names its owner."""
    if viewer is None:
        return True
    first = next((record.event for record in log.stream(stream, 0, 1)), None)
    return visibility.may_see(viewer, first.owner if isinstance(first, e.Created) else None)


def may_see_id(queries: Queries, id: str, viewer: str | None) -> bool:
    """Whether the id, or id prefix, names a node that exists and that the viewer may see."""
    try:
        mission, _ = queries.locate(id, viewer)
    except Refusal as refusal:
        if refusal.code != "not-found":
            raise
        return False
    return may_see_stream(queries.log, mission, viewer)


def may_see_row(viewer: str | None, owner: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """`visibility.may_see` as an SQL condition on a column of owners."""
    return sa.true() if viewer is None else owner == viewer
