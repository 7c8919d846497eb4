"""A mission as the tree and the timeline show it, small enough to send ten thousand nodes."""

from collections.abc import Sequence
from typing import NotRequired

from typing_extensions import TypedDict

from mission_es.domain import views
from mission_es.domain.quantities import instant
from mission_es.domain.state import QUEUED, Mission, Node
from mission_es.domain.status import NodeState, node_state
from mission_es.domain.text import one_line
from mission_es.domain.view_types import MissionSummary, MissionView, QuestionView
from mission_es.domain.world import World
from mission_es.queries.live import changed_nodes
from mission_es.queries.panel.steering import Steering, steering
from mission_es.queries.panel.timeline import AttemptTimes, Span, spans

MAX_NOTE = 200
MAX_QUESTIONS = 20


class TreeRow(TypedDict):
    id: str
    title: str
    state: NodeState
    troubled: bool
    parent: str | None
    children: Sequence[str]
    note: str | None
    """Why it waits, or why it failed."""
    spans: list[Span]
    misses_corrections: NotRequired[bool]
    """It is running, on a kind of worker that can't be told anything during an attempt."""


class OpenQuestion(QuestionView):
    node: str
    title: str
    attempt: int
    until: str


class TreeView(TypedDict):
    mission: MissionView | MissionSummary
    version: NotRequired[int]
    """How many events the mission has. A preview lacks it."""
    steering: NotRequired[Steering]
    """A preview lacks it."""
    now: int
    questions: list[OpenQuestion]
    """The first ones. The mission has their number."""
    nodes: list[TreeRow]
    seen: int
    """Pass it back as `after`."""


def tree_view(
    world: World, mission: Mission, now: int, viewer: str | None, seen: int, after: int = 0
) -> TreeView:
    """With `after`, it has only the nodes that may have changed since that position."""
    asking = sorted((mission.nodes[id] for id in mission.asking), key=lambda node: node.order)
    return {
        "mission": views.tree(world, mission, now, ()),
        "version": mission.version,
        "steering": steering(mission, now),
        "now": now,
        "questions": [_question(node) for node in asking[:MAX_QUESTIONS]],
        "nodes": [_row(world, node, now, viewer) for node in changed_nodes(mission, after)],
        "seen": seen,
    }


def _row(world: World, node: Node, now: int, viewer: str | None) -> TreeRow:
    waiting = views.waiting_view(world, node, now, viewer)
    reason = waiting["reason"] if waiting else None
    queued = None
    if node.status in QUEUED:
        is_memory = waiting and waiting.get("resource") == "memory"
        queued = ("memory" if is_memory else reason or "queued", node.queued_at)
    attempts = [
        AttemptTimes(each.dispatched_at, each.ended_at, each.outcome, each.dispatch.waited or {})
        for each in node.attempts
    ]
    note = waiting["words"] if waiting else node.failure.reason if node.failure else None
    row: TreeRow = {
        "id": node.id,
        "title": node.title,
        "state": node_state(node.status, reason or getattr(node.failure, "cause", None)),
        "troubled": node.troubled,
        "parent": node.parents[0].id if node.parents else None,
        "children": [child.id for child in node.children],
        "note": note and one_line(note, MAX_NOTE),
        "spans": spans(
            node.mission.root.created_at, node.created_at, attempts, node.ended_at, queued
        ),
    }
    if node.status == "running" and node.worker.kind != "agent":
        row["misses_corrections"] = True
    return row


def _question(node: Node) -> OpenQuestion:
    asked = node.question
    assert asked
    return {
        "node": node.id,
        "title": node.title,
        "attempt": asked.attempt,
        "question": asked.question,
        "assumption": asked.assumption,
        "until": instant(node.answer_by),
        "number": node.question_number,
    }
