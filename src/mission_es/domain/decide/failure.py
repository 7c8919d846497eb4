"""How a failure spreads: to what runs after a node, and to what only that node needed."""

from collections.abc import Iterable

from mission_es.domain import events as e
from mission_es.domain.state import Mission, Node, walk
from mission_es.domain.text import one_line


def with_consequences(event: e.Submitted | e.GaveUp | e.Failed, node: Node) -> list[e.Event]:
    """The event that ends `node`, together with the failures that follow from it.

    When a node fails, so do the nodes that run after it. When the root ends, every other unfinished
    node is cancelled.
    """
    if not node.parents:
        return [
            *cancelled(node.mission, _unfinished_others(node), "The mission ended without it."),
            event,
        ]
    if not node.followers or isinstance(event, e.Submitted):
        return [event]
    events: list[e.Event] = [event]
    failed = {node}
    for follower in walk([node], lambda n: (f for f in n.followers if not f.terminal)):
        if follower is not node:
            first = next(other for other in follower.after if other in failed)
            reason = f'It runs after "{one_line(first.title, 80)}" ({first.id}), which failed.'
            events.append(
                e.Failed(
                    node=follower.id, cause="prerequisite", reason=reason, prerequisite=first.id
                )
            )
            failed.add(follower)
    return events


def _unfinished_others(root: Node) -> list[Node]:
    """A shared child can still be unfinished when no node waits for it any more."""
    if root.mission.unfinished == 1:
        return []
    return [n for n in root.mission.nodes.values() if not n.terminal and n is not root]


def cancel_id(node: Node) -> int | None:
    return node.failure.cancel if isinstance(node.failure, e.Failed) else None


def cancelled(
    mission: Mission, nodes: Iterable[Node], reason: str, by: str | None = None
) -> list[e.Event]:
    """Fail the nodes as one cancel, the youngest first so that the root is last."""
    # A replay lacks some events of other missions, so their versions may lag behind a past cancel.
    cancel = 1 + max(mission.version, *(cancel_id(node) or 0 for node in mission.nodes.values()))
    return [
        e.Failed(node=node.id, cause="cancelled", reason=reason, cancel=cancel, by=by)
        for node in sorted(nodes, key=lambda node: -node.order)
    ]
