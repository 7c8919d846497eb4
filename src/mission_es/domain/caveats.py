"""What an owner must know before taking "done" for a success."""

from mission_es.domain.state import Mission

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
        # The nodes of a plan that the owner sent back never ran, and are no shortfall.
        sent_back = mission.created.approve_plan and node.cancelled and not node.attempts
        failed += node.status == "failed" and not sent_back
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
    }
    saved = mission.root.saved
    unchanged = ["no change"] if saved and saved.merged and saved.empty else []
    leading = _OF_REVIEW.get(mission.review_verdict, []) + unchanged
    return leading + [f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items() if n]
