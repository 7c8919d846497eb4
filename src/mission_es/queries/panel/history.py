"""The panel's reads of a mission's history."""

from bisect import bisect_right
from collections.abc import Sequence

from typing_extensions import TypedDict

from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.view_types import WhyView
from mission_es.audit.explain.why import why
from mission_es.domain import views
from mission_es.domain.events import Dispatched, Record
from mission_es.domain.state import Node
from mission_es.domain.view_types import EventView
from mission_es.queries.panel.tree_view import TreeView, tree_view

SAME_COMMIT_MS = 500
"""Admission adds its dispatches to the commit that made room for them, a moment later."""


class PastTreeView(TreeView):
    at: int
    event: EventView
    """The mission's latest event at that position."""
    why: WhyView


class LatestEvents(TypedDict):
    events: list[EventView]
    total: int


def settled_position(records: Sequence[Record], position: int, back: bool) -> int:
    """`position`, unless it lies among a mission's events of one commit.

    No reader ever saw the state between those, so it moves to the last of them, or `back` to before
    the first. The log does not mark commits, but the journal gives all of a decision's events one
    time, and a dispatch follows its cause at once. Other missions' events may lie between them.
    """

    def continues(count: int) -> bool:
        if not 0 < count < len(records):
            return False
        last, following = records[count - 1], records[count]
        allowed_ms = SAME_COMMIT_MS if isinstance(following.event, Dispatched) else 0
        return abs(following.at - last.at) <= allowed_ms

    given = count = bisect_right(records, position, key=lambda record: record.position)
    while back and continues(count):
        count -= 1
    count = count or given  # there is nothing before the first
    while continues(count):
        count += 1
    return position if count == given else records[count - 1].position


def past_tree(history: MissionHistory, position: int) -> PastTreeView:
    """The tree and its `why`, from a history that ends at `position`."""
    return {
        **tree_view(history.world, history.mission, history.now, history.viewer, position),
        "at": position,
        "event": views.event_view(history.records[-1]),
        "why": why(history, history.mission.root),
    }


def latest_events(history: MissionHistory, node: Node, limit: int) -> LatestEvents:
    """The events that name a node or changed its status, newest first. The root gets them all."""
    status_changes = {change.record.position for change in history.status_changes[node]}
    own = [
        record
        for record in reversed(history.records)
        if not node.parents
        or record.position in status_changes
        or getattr(record.event, "node", None) == node.id
    ]
    return {"events": [views.event_view(record) for record in own[:limit]], "total": len(own)}
