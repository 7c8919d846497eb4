"""`why`: the cause, what happens next and what to type, and then all the evidence.

Whatever has a `text` has `events` too: the positions in the log that show it.
"""

from mission_es.audit import attempts, causes, history
from mission_es.audit.case import Case, Statement
from mission_es.audit.outlook import outlook
from mission_es.domain import views
from mission_es.domain.state import Node

MOST_LISTED = 10


def why(case: Case, node: Node) -> views.View:
    trail = causes.trail(node)
    focus, ahead = trail[-1], outlook(case, trail)
    failures = causes.failures_below(node)
    cause = causes.cause(case, node)
    if focus is not node:
        cause += _lead(case, node, focus, failures)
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
        "other_failures": [_mention(case, other, whole=True) for other in others[:MOST_LISTED]],
        "more_failures": max(0, len(others) - MOST_LISTED),
    }


def _lead(case: Case, node: Node, focus: Node, failures: list[Node]) -> list[Statement]:
    """The cause of the node at the end of the trail, joined on to what came before."""
    first, *rest = causes.cause(case, focus)
    if case.mission.paused and not focus.terminal:  # the pause is stated already
        return [Statement(f"In node {focus.id}: {_lowered(s.text)}", s.events) for s in rest[:1]]
    if not focus.terminal:
        opening = "Below it," if node.awaited else "In turn,"
    elif node.status == "failed" and getattr(node.failure, "cause", None) != "cancelled":
        opening = "The first cause:"
    else:
        opening = f"Below it, {attempts.counted(len(failures), 'node')} failed. The first cause:"
    return [Statement(f"{opening} {_lowered(first.text)}", first.events), *rest]


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _mention(case: Case, node: Node, whole: bool = False) -> views.View:
    said = causes.cause(case, node)[: 2 if whole else 1]
    events = sorted({position for statement in said for position in statement.events})
    text = " ".join(statement.text for statement in said)
    return {"id": node.id, "status": node.status, "text": text, "events": events}


def _dossier(case: Case, node: Node) -> views.View:
    return {
        "id": node.id,
        "title": node.title,
        "status": node.status,
        "troubled": node.troubled,
        "waiting_for": case.waiting_for(node),
        "attempts": [attempts.account(case, node, attempt) for attempt in node.attempts],
        "corrections": history.corrections(case, node),
        "meanwhile": history.meanwhile(case, node),
        "time": history.time_spent(case, node),
    }
