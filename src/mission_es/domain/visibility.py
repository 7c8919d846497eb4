"""The one definition of what an owner may see.

Owners share a machine, but none may learn of another's missions. A `viewer` is the name of the
owner who asks, or None for the operator and for observers, who see everything.
"""

from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Mission, Node
from mission_es.domain.world import World

HIDDEN_NODE = "another owner's node"
"""What a viewer is told in place of the id of a node that they may not see."""

NODE_ID_FIELDS = ("holder", "reserved_by", "probe")
"""The fields of a waiting reason that can hold the id of another mission's node."""


def may_see(viewer: str | None, owner: str | None) -> bool:
    """Whether the viewer may see, and so steer, a mission of this owner.

    The engine's own stream has no owner, so only those who see everything may see it.
    """
    return viewer is None or viewer == owner


def require_access(mission: Mission, viewer: str | None) -> None:
    if not may_see(viewer, mission.owner):
        raise Refusal("no-authority", f"Only its owner may see or steer mission {mission.id}.")


def require_not_deleted(mission: Mission) -> None:
    if mission.deleted:
        raise Refusal(
            "not-found",
            f"Mission {mission.id} was deleted; `mission log {mission.id}` has its history.",
        )


def require_not_erased(mission: Mission) -> None:
    """For what needs its texts or paths."""
    if mission.erasure:
        raise Refusal("closed", f"Mission {mission.id} was erased; start a new one.")


def node_name(node: Node, viewer: str | None) -> str:
    """The node's id, or `HIDDEN_NODE` if the viewer may not see it."""
    return node.id if may_see(viewer, node.mission.owner) else HIDDEN_NODE


def waiting_for(world: World, node: Node, now: int, viewer: str | None) -> admission.Waiting | None:
    """Why a queued node waits, with `HIDDEN_NODE` in place of other owners' nodes."""
    waiting = admission.waiting_for(world, node, now)
    if waiting and viewer is not None:
        for field in NODE_ID_FIELDS:
            if waiting.get(field):
                waiting[field] = node_name(world.nodes[waiting[field]], viewer)
    return waiting
