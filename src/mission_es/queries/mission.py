"""Reads of one mission."""

from pathlib import Path
from typing import Annotated, cast

from pydantic import Field
from typing_extensions import TypedDict

from mission_es.audit import loader
from mission_es.domain import events as e
from mission_es.domain import views, visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.view_types import EventView, MissionView, TaskView
from mission_es.processes import transcript as transcripts
from mission_es.projections.queries import Queries
from mission_es.queries.access import may_see_stream

Count = Annotated[int, Field(ge=0, lt=2**62)]


class EventPage(TypedDict):
    mission: str
    events: list[EventView]
    next: int
    """The version to pass as `after` for the next page."""
    more: bool


class TranscriptEntry(TypedDict):
    at: int
    """In milliseconds since the epoch."""
    kind: str
    text: str


class AttemptTranscript(TypedDict):
    number: int
    outcome: str | None
    entries: list[TranscriptEntry] | None
    """Null if no transcript was kept, or it was pruned."""


class TranscriptView(TypedDict):
    id: str
    attempts: list[AttemptTranscript]
    more: bool
    """Whether more entries may still be written."""


def show(queries: Queries, owner: str | None, id: str, at: str | None = None) -> MissionView:
    """The mission that the id belongs to, with all its nodes: now, or `at` a position or time."""
    if at is None:
        view = tree(queries, owner, id)
        views.mark_stopped(view, queries.stopped_since())
        return view
    history, _ = loader.mission_history(queries, id, owner, at)
    visibility.require_not_deleted(history.mission)
    return history.tree()


def tree(queries: Queries, owner: str | None, id: str, position: int | None = None) -> MissionView:
    """`show` as of a position, or of the read models'. It is quicker than a whole history."""
    world, found = queries.node(id, owner, position)
    visibility.require_not_deleted(found.mission)
    return views.tree(world, found.mission, world.at, viewer=owner)


def node(queries: Queries, owner: str | None, id: str) -> TaskView:
    """One node with nothing truncated: its description, notes, corrections and whole result."""
    found = _node(queries, owner, id)
    visibility.require_not_deleted(found.mission)
    return views.task(found)


def log(
    queries: Queries,
    owner: str | None,
    id: str,
    after: Count = 0,
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1_000,
) -> EventPage:
    """A page of a mission's events, or of one node's, after the version `after`.

    The answer's `next` is the version to go on from, and `more` says whether to.
    """
    mission, node = (e.ENGINE, e.ENGINE) if id == e.ENGINE else queries.locate(id, owner)
    if not may_see_stream(queries.log, mission, owner):
        raise Refusal("no-authority", f"Only its owner may see the log of {mission}.")
    records = queries.log.stream(mission, after, limit)
    return {
        "mission": mission,
        "events": [
            views.event_view(r) for r in records if node == mission or _concerns(r.event, node)
        ],
        "next": records[-1].version if records else after,
        "more": len(records) == limit,
    }


def _concerns(event: e.Event, node: str) -> bool:
    if isinstance(event, e.Decomposed) and node in (getattr(c, "id", None) for c in event.children):
        return True
    return getattr(event, "node", None) == node or node in getattr(event, "reopened", ())


def transcript(
    queries: Queries, owner: str | None, id: str, attempt: Count | None = None, after: Count = 0
) -> TranscriptView:
    """What a node's workers said and did: each attempt's entries, or one attempt's.

    `after` leaves out the entries before that time, in milliseconds since the epoch.
    """
    found = _node(queries, owner, id)
    if attempt is not None and not 1 <= attempt <= len(found.attempts):
        raise Refusal("not-found", f"Node {found.id} has had {len(found.attempts)} attempts.")
    attempts: list[AttemptTranscript] = []
    for each in found.attempts if attempt is None else [found.attempts[attempt - 1]]:
        entries = _entries(queries.database.home, each.transcript, after)
        attempts.append({"number": each.number, "outcome": each.outcome, "entries": entries})
    more = not found.terminal or found.live is not None
    return {"id": found.id, "attempts": attempts, "more": more}


def _entries(home: Path, path: str | None, after: int) -> list[TranscriptEntry] | None:
    """A transcript's entries, or None if there is no such file.

    An imported log could name any path, so only files in the transcripts' directory are read.
    """
    file = (home / (path or "")).resolve()
    if not file.is_relative_to((home / transcripts.DIRECTORY).resolve()) or not file.is_file():
        return None
    return [
        cast(TranscriptEntry, entry) for entry in transcripts.read(file) if entry["at"] >= after
    ]


def _node(queries: Queries, owner: str | None, id: str) -> Node:
    mission_id, node_id = queries.locate(id, owner)
    mission = queries.log.mission(mission_id)
    visibility.require_access(mission, owner)
    return mission.nodes[node_id]
