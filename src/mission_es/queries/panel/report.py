"""What the log says of a mission's work, for the review page. `diff.py` reads the repository."""

from typing import Literal

from typing_extensions import TypedDict

from mission_es.domain import events as e
from mission_es.domain.caveats import open_points
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import Evidence


class CheckRun(TypedDict):
    outcome: Literal["passed", "failed", "unable"]
    output: str | None


class Checks(TypedDict):
    commands: list[str]
    before: CheckRun | None
    """On the commit that the mission started from."""
    after: CheckRun | None
    """On the root's latest result."""


class ReviewRound(TypedDict):
    node: str
    accepted: bool | None
    findings: str | None


class OpenPointView(TypedDict):
    kind: str
    node: str
    text: str


class Report(TypedDict):
    goal: str
    corrections: list[str]
    result: str | None
    checks: Checks
    reviews: list[ReviewRound]
    open_points: list[OpenPointView]


def report(mission: Mission) -> Report:
    root, trial = mission.root, mission.trial
    return {
        "goal": root.description,
        "corrections": [correction.text for correction in root.corrections],
        "result": root.result,
        "checks": {
            "commands": list(root.checks),
            "before": _run(trial.outcome, trial.evidence) if trial else None,
            "after": _latest_check(root),
        },
        "reviews": [
            {"node": node.id, "accepted": node.accepted, "findings": node.result}
            for node in mission.reviews
        ],
        "open_points": [
            {"kind": point.kind, "node": point.node, "text": point.text}
            for point in open_points(mission)
        ],
    }


def _run(outcome: Literal["passed", "failed", "unable"], evidence: Evidence | None) -> CheckRun:
    parts = (evidence.output, evidence.error) if evidence else ()
    return {"outcome": outcome, "output": "\n".join(filter(None, parts)) or None}


def _latest_check(root: Node) -> CheckRun | None:
    """A pass counts only for a mission that is done, or while its reviewer reads that result."""
    if root.status == "done":
        return _run("passed", None)
    with_this_check = root.attempts[root.mission.rounds_before_new_check :]
    endings = [attempt.ending for attempt in with_this_check if attempt.ending]
    if endings and isinstance(endings[-1], e.ReviewRequested):
        return _run("passed", None)
    for ending in reversed(endings):
        if isinstance(ending, e.ReviewRequested):
            break
        if isinstance(ending, e.Reclaimed) and ending.cause == "check-failed":
            return _run("failed", ending.evidence)
    return None
