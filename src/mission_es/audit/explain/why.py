"""`why`: the cause, what happens next and what to type, and then all the evidence.

Whatever has a `text` has `events` too: the positions in the log that show it.
"""

from collections.abc import Iterator

from mission_es.audit.explain import attempts, causes, node_timeline
from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.audit.explain.next_step import next_step
from mission_es.audit.explain.view_types import NodeEvidence, NodeMention, WhyView
from mission_es.domain import views
from mission_es.domain.events import GaveUp
from mission_es.domain.state import Node

MAX_LISTED = 10


def why(history: MissionHistory, node: Node) -> WhyView:
    trail = causes.path_to_cause(node)
    focus, upcoming = trail[-1], next_step(history, trail)
    failures = causes.failures_below(node)
    cause = causes.cause(history, node)
    if focus is not node:
        cause += _causes_below(history, node, focus, failures)
    advice = f"To {upcoming.purpose}: `{upcoming.command}`"
    others = [other for other in failures if other not in trail]
    return {
        **_node_details(history, node),
        "mission": history.mission.id,
        "summary": " ".join([*map(str, cause), str(upcoming.next), advice]),
        "cause": [statement.view() for statement in cause],
        "next": upcoming.next.view(),
        "command": upcoming.command,
        "purpose": upcoming.purpose,
        "trail": [_node_summary(history, step) for step in trail] if focus is not node else [],
        "origin": _node_details(history, focus) if focus is not node else None,
        "other_failures": [
            _node_summary(history, other, whole=True) for other in others[:MAX_LISTED]
        ],
        "more_failures": max(0, len(others) - MAX_LISTED),
    }


def _causes_below(
    history: MissionHistory, node: Node, focus: Node, failures: list[Node]
) -> Iterator[Statement]:
    """The cause of `focus`, the node that explains `node`, and of the first failure below."""
    if history.mission.paused and not focus.terminal:  # the pause is stated already
        for said in causes.cause(history, focus)[1:2]:
            yield Statement(f"In node {focus.id}: {_lowered(said.text)}", said.events)
    elif not focus.terminal:
        yield from _joined(
            "Below it," if node.awaited else "In turn,", causes.cause(history, focus)
        )
    elif getattr(node.failure, "cause", None) == "prerequisite" or type(node.failure) is GaveUp:
        yield from _joined("The first cause:", causes.cause(history, focus))
        return
    if focus.terminal or failures:
        count = attempts.count_of(len(failures), "node")
        first = focus if focus.terminal else failures[0]
        yield from _joined(
            f"Below it, {count} failed. The first:", causes.cause(history, first)[:2]
        )


def _joined(opening: str, said: list[Statement]) -> list[Statement]:
    return [Statement(f"{opening} {_lowered(said[0].text)}", said[0].events), *said[1:]]


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _node_summary(history: MissionHistory, node: Node, whole: bool = False) -> NodeMention:
    said = causes.cause(history, node)[: 2 if whole else 1]
    events = sorted({position for statement in said for position in statement.events})
    text = " ".join(statement.text for statement in said)
    return {"id": node.id, "status": node.status, "text": text, "events": events}


def _node_details(history: MissionHistory, node: Node) -> NodeEvidence:
    return {
        "id": node.id,
        "title": node.title,
        "status": node.status,
        "troubled": node.troubled,
        "waiting_for": views.waiting_view(history.world, node, history.now, history.viewer),
        "attempts": [attempts.attempt_view(history, node, attempt) for attempt in node.attempts],
        "corrections": node_timeline.corrections(history, node),
        "meanwhile": node_timeline.meanwhile(history, node),
        "time": node_timeline.time_spent(history, node),
    }
