"""Finding the queued nodes whose rows are stale because of other nodes' events.

Nodes that ask for the same and have the same holds of their own wait for the same reason, until an
event touches them. So one of each kind is looked at, however long the queue is.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from mission_es.domain import admission
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.world import World
from mission_es.projections.rows import waiting_reason


@dataclass(slots=True)
class _Alike:
    likeness: Hashable
    reason: str | None = ""
    nodes: dict[Node, None] = field(default_factory=dict)


class Reasons:
    def __init__(self) -> None:
        self._kinds: dict[Hashable, _Alike] = {}
        self._kind_of: dict[Node, _Alike] = {}

    def update(self, world: World, touched: Iterable[Node]) -> None:
        for node in touched:
            if kind := self._kind_of.pop(node, None):
                del kind.nodes[node]
                if not kind.nodes:
                    del self._kinds[kind.likeness]
            if node.status in QUEUED:
                likeness = _likeness(world, node)
                if likeness not in self._kinds:
                    self._kinds[likeness] = _Alike(likeness)
                kind = self._kind_of[node] = self._kinds[likeness]
                kind.nodes[node] = None

    def changed(self, world: World, everyone: bool = False) -> list[Node]:
        """The nodes whose reason is another than at the last call."""
        found: list[Node] = []
        for kind in self._kinds.values():
            reason = waiting_reason(world, next(iter(kind.nodes)))
            if everyone or reason != kind.reason:
                kind.reason = reason
                found += kind.nodes
        return found


def _likeness(world: World, node: Node) -> Hashable:
    hold = admission.held(world, node, world.at)
    own = (hold["reason"] if hold else None, node.cooldown_until, node if node.reserved else None)
    return (*own, node.worker_kind, node.provider, node.round_weight, node.unit)
