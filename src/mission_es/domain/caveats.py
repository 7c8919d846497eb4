"""What an owner must know before taking "done" for a success."""

from mission_es.domain.state import Mission


def caveats(mission: Mission) -> list[str]:
    """Short phrases that follow the word "with". Empty unless the mission is done."""
    if mission.root.status != "done":
        return []
    failed, assumptions = 0, 0
    denials: set[str] = set()
    for node in mission.nodes.values():
        failed += node.status == "failed"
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
    return unchanged + [f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items() if n]
