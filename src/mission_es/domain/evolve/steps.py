"""The table of the fold's steps, one for each kind of event, and the helpers that they share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mission_es.domain import events as e
from mission_es.domain import notices, transitions
from mission_es.domain.state import QUEUED, STATUS, Attempt, Mission, Node

Touched = Sequence[Node]
"""What a step returns: the nodes that the event may have changed."""
_Step = TypeVar("_Step", bound=Callable[[Mission, Any, e.Record], Touched])
STEPS: dict[type[e.Event], Callable[[Mission, Any, e.Record], Touched]] = {}


class BrokenLog(Exception):
    """Events that no engine could have written in this order."""


def on(kind: type[e.Event]) -> Callable[[_Step], _Step]:
    """Register a function as the step for one kind of event."""

    def register(step: _Step) -> _Step:
        STEPS[kind] = step
        return step

    return register


def move(node: Node, trigger: transitions.NodeTrigger, at: int) -> None:
    """Take a node to the state that `transitions.NODE` gives for the trigger."""
    state = transitions.NODE[node.state].get(trigger)
    if state is None:
        raise BrokenLog(f"node {node.id} is {node.state}, and can't go on by {trigger}")
    node.state, status = state, STATUS[state]
    if state not in transitions.IN_REVIEW:
        node.proposal = None
    if state not in transitions.ASKING:
        node.question = None
    if status != node.status:
        node.status, node.reserved = status, False
        if status in QUEUED:
            node.queued_at = at


def move_attempt(node: Node, trigger: transitions.AttemptTrigger) -> None:
    """Only a node's latest attempt can change."""
    attempt = node.attempts[-1]
    state = transitions.ATTEMPT[attempt.state].get(trigger)
    if state is None:
        name = f"attempt {attempt.number} of node {node.id}"
        raise BrokenLog(f"{name} is {attempt.state}, and can't go on by {trigger}")
    attempt.state = state
    if state == "ended":
        node.live = None
        node.mission.workers -= 1


def move_mission(mission: Mission, trigger: transitions.MissionTrigger) -> None:
    state = transitions.MISSION[mission.state].get(trigger)
    if state is None:
        raise BrokenLog(f"mission {mission.id} is {mission.state}, and can't go on by {trigger}")
    mission.state = state
    if state != "paused":
        mission.paused = None


def latest_attempt(mission: Mission, event: e.AttemptEvent) -> tuple[Node, Attempt]:
    node = mission.nodes[event.node]
    if event.attempt != len(node.attempts):
        raise BrokenLog(f"attempt {event.attempt} is not the latest of node {node.id}")
    return node, node.attempts[-1]


def update_trouble(node: Node, record: e.Record) -> None:
    """Bring the mission's set of troubled nodes up to date, and tell the owner once for each."""
    mission = node.mission
    if node.terminal or not node.troubled:
        mission.troubled_nodes.discard(node.id)
        return
    mission.troubled_nodes.add(node.id)
    mission.had_trouble = True
    if not node.trouble_told:
        node.trouble_told = True
        notices.add("troubled", node, notices.trouble(node), record)
