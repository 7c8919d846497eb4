"""The table of the fold's steps, one for each event, and the moves that they share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mission_es.domain import events as e
from mission_es.domain import notices
from mission_es.domain.state import QUEUED, TRANSITIONS, Attempt, Mission, Node, Status

Touched = Sequence[Node]
_Step = TypeVar("_Step", bound=Callable[[Mission, Any, e.Record], Touched])
STEPS: dict[type[e.Event], Callable[[Mission, Any, e.Record], Touched]] = {}


class BrokenLog(Exception):
    """Events that no engine could have written in this order."""


def on(kind: type[e.Event]) -> Callable[[_Step], _Step]:
    def register(step: _Step) -> _Step:
        STEPS[kind] = step
        return step

    return register


def move(node: Node, status: Status, at: int) -> None:
    if status not in TRANSITIONS[node.status]:
        raise BrokenLog(f"node {node.id} can't go from {node.status} to {status}")
    node.status = status
    node.reserved = False
    if status in QUEUED:
        node.queued_at = at


def latest(mission: Mission, event: e.AttemptEvent) -> tuple[Node, Attempt]:
    node = mission.nodes[event.node]
    if event.attempt != len(node.attempts):
        raise BrokenLog(f"attempt {event.attempt} is not the latest of node {node.id}")
    return node, node.attempts[-1]


def review_trouble(node: Node, record: e.Record) -> None:
    mission = node.mission
    if node.terminal or not node.troubled:
        mission.troubled_nodes.discard(node.id)
        return
    mission.troubled_nodes.add(node.id)
    mission.had_trouble = True
    if not node.trouble_told:
        node.trouble_told = True
        notices.post("troubled", node, notices.trouble(node), record)
