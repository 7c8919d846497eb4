"""Reopening a failed node, and all that failed with it."""

from collections import defaultdict

from mission_es.domain import events as e
from mission_es.domain.decide import budget, plan
from mission_es.domain.decide.failure import cancel_id
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node, walk


def retry(node: Node, by: str) -> list[e.Event]:
    mission = node.mission
    if mission.archived or mission.deleted or mission.cleaned:
        raise Refusal("closed", f"Mission {mission.id} is closed; start a new one.")
    if node.status != "failed":
        raise Refusal(
            "not-failed", f"Node {node.id} is {node.status}; only a failed one is retried."
        )

    cancels: defaultdict[int | None, list[Node]] = defaultdict(list)
    for other in mission.nodes.values():
        if cancel_id(other):
            cancels[cancel_id(other)].append(other)
    reopened: set[Node] = set()

    def failed_with(other: Node) -> list[Node]:
        reopened.add(other)
        # A follower stays failed if it also runs after a failed node that isn't being reopened.
        followers = (
            follower
            for follower in other.followers
            if isinstance(follower.failure, e.Failed)
            and follower.failure.cause == "prerequisite"
            and all(first in reopened or first.status != "failed" for first in follower.after)
        )
        same_cancel = cancels.pop(cancel_id(other), ())
        related = (*_waiting_parents(other), *other.after, *followers, *same_cancel)
        return [relative for relative in related if relative.status == "failed"]

    nodes = sorted(walk([node], failed_with), key=lambda other: other.order)
    for other in nodes:
        for parent in _waiting_parents(other):
            if parent.status in ("running", "done"):
                raise Refusal(
                    "not-retryable",
                    f"Node {parent.id}, the parent of {other.id}, is {parent.status} and would not "
                    "see a new result; adjust the mission, or start a new one.",
                )
    if mission.root.status == "done":
        raise Refusal("not-retryable", f"Mission {mission.id} is done; start a new one.")
    if mission.root.terminal and mission.root not in reopened:
        raise Refusal("not-retryable", f"Nothing waits for node {node.id}; retry the mission.")
    retried = e.Retried(node=node.id, reopened=tuple(other.id for other in nodes), by=by)
    if mission.plan_unapproved and any(other.parents for other in nodes):
        return [retried, plan.awaiting_approval(mission.id)]
    # A mission that ends is no longer paused. If its budget is spent, pause it again, or else
    # cancelling and retrying would be a way around the budget.
    spent = mission.root.terminal and budget.reached_limit(
        mission, mission.budget, mission.updated_at
    )
    return [retried, e.Paused(cause="budget", reason=spent)] if spent else [retried]


def _waiting_parents(node: Node) -> list[Node]:
    return [parent for parent in node.parents if node not in parent.detached]
