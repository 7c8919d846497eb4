"""Finding the queued nodes whose waiting reason has changed because of other nodes' events.

Queued nodes that need the same resources, and are held back by the same things of their own, always
wait for the same reason. They are kept in groups, and one node of each group is looked at, however
long the queue is.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from mission_es.domain.scheduling import admission
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.world import World
from mission_es.projections.rows import waiting_reason


@dataclass(slots=True)
class _Group:
    key: Hashable
    reason: str | None = "not looked at yet"
    nodes: dict[Node, None] = field(default_factory=dict)


class WaitingReasons:
    def __init__(self) -> None:
        self._groups: dict[Hashable, _Group] = {}
        self._group_of: dict[Node, _Group] = {}

    def update(self, world: World, touched: Iterable[Node]) -> None:
        """Move each node that an event touched into the group in which it now belongs."""
        for node in touched:
            if group := self._group_of.pop(node, None):
                del group.nodes[node]
                if not group.nodes:
                    del self._groups[group.key]
            if node.status in QUEUED:
                key = _group_key(world, node)
                if key not in self._groups:
                    self._groups[key] = _Group(key)
                group = self._group_of[node] = self._groups[key]
                group.nodes[node] = None

    def changed(self, world: World, everyone: bool = False) -> list[Node]:
        """The nodes whose reason has changed since the last call. With `everyone`, all nodes."""
        found: list[Node] = []
        for group in self._groups.values():
            reason = waiting_reason(world, next(iter(group.nodes)))
            if everyone or reason != group.reason:
                group.reason = reason
                found += group.nodes
        return found


def _group_key(world: World, node: Node) -> Hashable:
    hold = admission.own_reason(world, node, world.at)
    own = (hold["reason"] if hold else None, node.cooldown_until, node if node.reserved else None)
    unit = admission.needed_unit(world, node)
    providers = (node.provider, node.mission.created.fallback)
    return (*own, node.worker_kind, providers, node.round_weight, unit)
