"""What an owner must know before taking "done" for a success."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mission_es.domain import events as e
from mission_es.domain.state import Correction, Mission, Node
from mission_es.domain.text import one_line

_OF_REVIEW: dict[str | None, list[str]] = {
    "disputed": ["a disputed review"],
    "missing": ["no review"],
}


def caveats(mission: Mission) -> list[str]:
    """Short phrases that follow the word "with". Empty unless the mission is done."""
    if mission.root.status != "done":
        return []
    failed, assumptions = 0, 0
    denials: set[str] = set()
    for node in mission.nodes.values():
        failed += _is_shortfall(node)
        for attempt in node.attempts:
            denials.update(attempt.denials)
        for asked, answered in node.answers:
            assumptions += answered.by is None and answered.granted is None
            if answered.granted is False:
                denials.add(asked.question)
    counts = {
        "changed check file": len({change.path for change in mission.check_changes}),
        "failed node": failed,
        "denial": len(denials),
        "unanswered assumption": assumptions,
        "unread correction": len(list(_unread_corrections(mission))),
    }
    unchanged = ["no change"] * _is_unchanged(mission.root)
    leading = _OF_REVIEW.get(mission.review_verdict, []) + unchanged
    return leading + [f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items() if n]


def _is_unchanged(root: Node) -> bool:
    if root.saved:
        return bool(root.saved.merged and root.saved.empty)
    endings = (each.ending for each in reversed(root.attempts) if not each.dispatch.review)
    result = next(endings, None)
    return isinstance(result, e.Proposed | e.Submitted) and bool(result.unchanged)


class OpenPoint(NamedTuple):
    kind: Literal["Failed", "Denied", "Assumed", "Unread"]
    node: str
    text: str


def open_points(mission: Mission) -> Iterator[OpenPoint]:
    """Each unread correction, failed node, denied action, and assumption that nobody confirmed."""
    for correction in _unread_corrections(mission):
        yield OpenPoint("Unread", correction.node, one_line(correction.text, 300))
    for node in mission.nodes.values():
        if _is_shortfall(node):
            reason = one_line(node.result or "", 300)
            yield OpenPoint("Failed", node.id, f"{one_line(node.title, 80)}: {reason}")
        for asked, answered in node.answers:
            question = one_line(asked.question, 300)
            if answered.granted is False:
                yield OpenPoint("Denied", node.id, question)
            elif answered.by is None:
                yield OpenPoint("Assumed", node.id, f"{one_line(answered.text, 300)} ({question})")
        for action in dict.fromkeys(each for attempt in node.attempts for each in attempt.denials):
            yield OpenPoint("Denied", node.id, one_line(action, 300))


def _unread_corrections(mission: Mission) -> Iterator[Correction]:
    """Those that came after their node's last round had begun, and that its worker wasn't told."""
    for correction, attempts_before in mission.corrected:
        node = mission.nodes[correction.node]
        last = next((each for each in reversed(node.attempts) if not each.dispatch.review), None)
        if node.status != "done" or last is None or last.number > attempts_before:
            continue
        if correction in node.corrections[last.corrections_read :]:
            yield correction


def _is_shortfall(node: Node) -> bool:
    """The nodes of a plan that the owner sent back never ran, and are none."""
    sent_back = node.mission.created.approve_plan and node.cancelled and not node.attempts
    return node.status == "failed" and not sent_back
