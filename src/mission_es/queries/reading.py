"""Reads of one mission."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mission_es.audit import loader
from mission_es.domain import events as e
from mission_es.domain import views
from mission_es.domain.decide import owner as owners
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.processes import transcript as transcripts
from mission_es.projections.queries import Queries

Count = Annotated[int, Field(ge=0, lt=2**62)]


def show(queries: Queries, owner: str | None, id: str, at: str | None = None) -> views.View:
    """The mission that the id belongs to, with all its nodes: now, or `at` a position or time."""
    if at is None:
        return queries.show(id, owner)
    case, _ = loader.case(queries, id, owner, at)
    owners.visible(case.mission)
    return case.tree()


def node(queries: Queries, owner: str | None, id: str) -> views.View:
    """One node with nothing cut: its description, notes, corrections and whole result."""
    found = _node(queries, owner, id)
    owners.visible(found.mission)
    return views.task(found)


def log(
    queries: Queries,
    owner: str | None,
    id: str,
    after: Count = 0,
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1_000,
) -> views.View:
    """A page of a mission's events, or of one node's, after the version `after`.

    The answer's `next` is the version to go on from, and `more` says whether to.
    """
    mission, node = (e.ENGINE, e.ENGINE) if id == e.ENGINE else queries.locate(id, owner)
    if owner is not None:
        first = queries.log.stream(mission, 0, 1)
        if not (first and isinstance(first[0].event, e.Created) and first[0].event.owner == owner):
            raise Refusal("no-authority", f"Only its owner may see the log of {mission}.")
    records = queries.log.stream(mission, after, limit)
    return {
        "mission": mission,
        "events": [
            views.event_view(r) for r in records if node == mission or _names(r.event, node)
        ],
        "next": records[-1].version if records else after,
        "more": len(records) == limit,
    }


def _names(event: e.Event, node: str) -> bool:
    if isinstance(event, e.Decomposed) and node in (getattr(c, "id", None) for c in event.children):
        return True
    return getattr(event, "node", None) == node or node in getattr(event, "reopened", ())


def transcript(
    queries: Queries, owner: str | None, id: str, attempt: Count | None = None, after: Count = 0
) -> views.View:
    """What a node's workers said and did: each attempt's entries, or one attempt's.

    `after` leaves out the entries before that time, in milliseconds since the epoch.
    """
    found = _node(queries, owner, id)
    if attempt is not None and not 1 <= attempt <= len(found.attempts):
        raise Refusal("not-found", f"Node {found.id} has had {len(found.attempts)} attempts.")
    attempts = []
    for each in found.attempts if attempt is None else [found.attempts[attempt - 1]]:
        entries = _entries(queries.database.home, each.transcript, after)
        attempts.append({"number": each.number, "outcome": each.outcome, "entries": entries})
    more = not found.terminal or found.live is not None
    return {"id": found.id, "attempts": attempts, "more": more}


def _entries(home: Path, path: str | None, after: int) -> list[dict[str, Any]] | None:
    """None if there is no transcript, or no longer. An imported log could name any file."""
    file = (home / (path or "")).resolve()
    if not file.is_relative_to((home / transcripts.DIRECTORY).resolve()) or not file.is_file():
        return None
    return [entry for entry in transcripts.read(file) if entry["at"] >= after]


def _node(queries: Queries, owner: str | None, id: str) -> Node:
    mission_id, node_id = queries.locate(id, owner)
    mission = queries.log.mission(mission_id)
    owners.authorise(mission, owner)
    return mission.nodes[node_id]
