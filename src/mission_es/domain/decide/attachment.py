"""The owner takes over one node for a while. That is a round of the node, at no charge."""

from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.decide.actor import actor
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.values import Evidence


def attach(node: Node, by: str, now: int) -> list[e.Event]:
    """Stop the node's worker, and make its next round the owner's. A paused mission stays so."""
    if obstacle := _obstacle(node):
        raise Refusal("not-dispatchable", f"Node {node.id} {obstacle}.")
    seen = Evidence(error=f"{actor(node.mission, by).capitalize()} attached to it.")
    stopped = recovery.reclaim(node, len(node.attempts), "paused", now, evidence=seen)
    return [e.Attached(node=node.id, by=by), *stopped]


def _obstacle(node: Node) -> str | None:
    if node.mission.plan_waits:
        return f"waits for the approval of the plan; see `mission wait {node.mission.id}`"
    if waits_on := node.needs():
        return f"waits for other nodes; attach to one of those, such as {waits_on[0].id}"
    if node.question:
        return "has a question; answer that first"
    if node.proposal is not None:
        return "has handed in its result, which is being merged and checked"
    if node.is_reviewer:
        return "is a reviewer, whose copy is thrown away"
    return None
