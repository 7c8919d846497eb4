"""`why`: the cause, what happens next and what to type, and then all the evidence.

Whatever has a `text` has `events` too: the positions in the log that show it.
"""

from collections.abc import Iterator

from mission_es.audit.explain import attempts, causes, history
from mission_es.audit.explain.mission_history import MissionHistory, Statement
from mission_es.audit.explain.next_step import next_step
from mission_es.audit.explain.view_types import NodeEvidence, NodeMention, WhyView
from mission_es.domain import views
from mission_es.domain.events import GaveUp
from mission_es.domain.state import Node

MAX_LISTED = 10


def why(case: MissionHistory, node: Node) -> WhyView:
    trail = causes.trail(node)
    focus, ahead = trail[-1], next_step(case, trail)
    failures = causes.failures_below(node)
    cause = causes.cause(case, node)
    if focus is not node:
        cause += _below(case, node, focus, failures)
    advice = f"To {ahead.purpose}: `{ahead.command}`"
    others = [other for other in failures if other not in trail]
    return {
        **_dossier(case, node),
        "mission": case.mission.id,
        "summary": " ".join([*map(str, cause), str(ahead.next), advice]),
        "cause": [statement.view() for statement in cause],
        "next": ahead.next.view(),
        "command": ahead.command,
        "purpose": ahead.purpose,
        "trail": [_mention(case, step) for step in trail] if focus is not node else [],
        "origin": _dossier(case, focus) if focus is not node else None,
        "other_failures": [_mention(case, other, whole=True) for other in others[:MAX_LISTED]],
        "more_failures": max(0, len(others) - MAX_LISTED),
    }


def _below(
    case: MissionHistory, node: Node, focus: Node, failures: list[Node]
) -> Iterator[Statement]:
    """The cause of `focus`, the node that explains `node`, and of the first failure below."""
    if case.mission.paused and not focus.terminal:  # the pause is stated already
        for said in causes.cause(case, focus)[1:2]:
            yield Statement(f"In node {focus.id}: {_lowered(said.text)}", said.events)
    elif not focus.terminal:
        yield from _joined("Below it," if node.awaited else "In turn,", causes.cause(case, focus))
    elif getattr(node.failure, "cause", None) == "prerequisite" or type(node.failure) is GaveUp:
        yield from _joined("The first cause:", causes.cause(case, focus))
        return
    if focus.terminal or failures:
        count = attempts.counted(len(failures), "node")
        first = focus if focus.terminal else failures[0]
        yield from _joined(f"Below it, {count} failed. The first:", causes.cause(case, first)[:2])


def _joined(opening: str, said: list[Statement]) -> list[Statement]:
    return [Statement(f"{opening} {_lowered(said[0].text)}", said[0].events), *said[1:]]


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _mention(case: MissionHistory, node: Node, whole: bool = False) -> NodeMention:
    said = causes.cause(case, node)[: 2 if whole else 1]
    events = sorted({position for statement in said for position in statement.events})
    text = " ".join(statement.text for statement in said)
    return {"id": node.id, "status": node.status, "text": text, "events": events}


def _dossier(case: MissionHistory, node: Node) -> NodeEvidence:
    return {
        "id": node.id,
        "title": node.title,
        "status": node.status,
        "troubled": node.troubled,
        "waiting_for": views.waiting_view(case.world, node, case.now, case.viewer),
        "attempts": [attempts.account(case, node, attempt) for attempt in node.attempts],
        "corrections": history.corrections(case, node),
        "meanwhile": history.meanwhile(case, node),
        "time": history.time_spent(case, node),
    }
