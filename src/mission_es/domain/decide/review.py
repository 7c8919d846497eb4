"""The reviewer: a fresh agent that judges the root's work once that has passed its check.

It is a child of the root. Its findings reach the root as any child's conclusion does. If it
accepts, or the reviews are used up, the root's result counts without another round of its worker.
"""

import re

from mission_es.domain import events as e
from mission_es.domain.decide import new_node
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Node

_VERDICT = re.compile(r"\W*(?:verdict\W+)?(?:(accept(?:ed)?)|changes)\b", re.IGNORECASE)


def is_due(node: Node) -> bool:
    """Whether the result that the node proposes has yet to be reviewed."""
    mission = node.mission
    if node.parents or not mission.has_reviews_left:
        return False
    endings = (attempt.ending for attempt in reversed(node.attempts))
    latest = next((x for x in endings if isinstance(x, e.Proposed | e.ReviewRequested)), None)
    return isinstance(latest, e.Proposed)


def has_new_check(node: Node) -> bool:
    """Whether its checks have changed since it proposed its result, as during the review."""
    proposals = (a.number for a in node.attempts if isinstance(a.ending, e.Proposed))
    return not node.parents and max(proposals, default=0) <= node.mission.rounds_before_new_check


def request(root: Node, id: str, ended: bool = False) -> e.ReviewRequested:
    """End the root's review round with a child that reviews the work."""
    mission = root.mission
    child = Child(f"Review {len(mission.reviews) + 1}", "Review the mission's work.", unit="")
    node = new_node.create(
        id, child, mission.reviewer, mission.limits, mission.created.directory, own_worker=True
    )
    return e.ReviewRequested(
        node=root.id,
        attempt=len(root.attempts),
        result=root.proposal or "",
        reviewer=node,
        worker_ended=ended,
    )


def accepts(result: str) -> bool:
    found = _VERDICT.match(result)
    if not found or not (found[1] or result[found.end() :].strip(" *:.\n")):
        raise Refusal(
            "bad-input", "Begin your result with ACCEPT, or with CHANGES and then your findings."
        )
    return bool(found[1])
