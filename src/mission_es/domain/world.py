"""The state that admission looks at: the missions in memory, their load, and the engine's own."""

from collections.abc import Iterable
from weakref import WeakValueDictionary

from mission_es.domain import events as e
from mission_es.domain.evolve import BrokenLog, Touched, begin, evolve
from mission_es.domain.state import Batch, Mission, Node
from mission_es.domain.units import Leases
from mission_es.domain.values import CapacityConfig, Outage, Unit


class EngineState:
    """The fold of the engine's own stream."""

    def __init__(self) -> None:
        self.version = 0
        self.store: str | None = None
        self.running = False
        self.capacity_config = CapacityConfig(capacity=1, max_concurrent=6)
        self.kinds: tuple[str, ...] = ()
        """The kinds of worker that the engine can supply."""
        self.share = 1.0
        """The part of the capacity that may be used under the present pressure."""
        self.gate: e.GateClosed | None = None
        """Set while free memory is below the floor, which stops all dispatches."""
        self.outages: dict[str, Outage] = {}
        self.capacity = 1.0
        """The configured capacity times `share`."""

    def evolve(self, record: e.Record) -> None:
        self.version = record.version
        match event := record.event:
            case e.EngineStarted():
                self.store, self.capacity_config, self.kinds = event.store, event.room, event.kinds
                self.outages = {outage.provider: outage for outage in event.outages}
                self.running, self.share, self.gate = True, 1.0, None
            case e.EngineStopped():
                self.running = False
            case e.Resized():
                self.capacity_config = event.room
            case e.GateClosed():
                self.gate = event
            case e.GateOpened():
                self.gate = None
            case e.Narrowed():
                self.share = event.share
            case e.ProviderPaused():
                self.outages[event.outage.provider] = event.outage
            case e.ProviderRecovered():
                self.outages.pop(event.provider, None)
            case e.GapObserved() | e.ConnectionLost() | e.Imported() | e.Erasing() | e.Erased():
                pass
            case _:
                raise BrokenLog(f"{event.name} does not belong in the engine's stream")
        self.capacity = self.capacity_config.capacity * self.share


class Load:
    """What live workers hold, and who has reserved. Derived from the nodes; never stored."""

    def __init__(self) -> None:
        self.weight = 0.0
        self._millionths = 0
        """`weight` in millionths of a core. Adding integers builds up no rounding error."""
        self.workers = 0
        self.holders: dict[Node, float] = {}
        """Each node with a live worker, and its weight: 0 once it is abandoned."""
        self.keepers: set[Node] = set()
        """The nodes that have no live worker, and keep their unit while they wait."""
        self._leases: Leases | None = None
        self.reservers: list[Node] = []
        """The nodes that have reserved, longest wait first."""

    @property
    def leases(self) -> Leases:
        """The units that are held or kept. Built on first use, since most folds never need it."""
        if self._leases is None:
            self._leases = Leases()
            for node in self.holders:
                if node.unit:
                    self._leases.add(node, node.unit)
        return self._leases

    def update(self, node: Node) -> None:
        """Account for an event that has changed the node."""
        attempt = node.live
        weight = None if attempt is None else 0 if attempt.state == "abandoned" else attempt.weight
        before = self.holders.get(node)
        if node.unit and node in self.keepers and (attempt or not node.wants_to_keep_unit):
            self._stop_keeping(node)
        if weight != before:
            self._millionths += round(1e6 * ((weight or 0) - (before or 0)))
            self.weight = self._millionths / 1e6
            self.workers += bool(weight) - bool(before)
            if weight is None:
                del self.holders[node]
            else:
                self.holders[node] = weight
            if self._leases and node.unit:
                if before is None:
                    # Only in a log from before units were kept can a worker start on a kept one.
                    for other in self.keepers.intersection(self._leases.overlapping(node.unit)):
                        self._stop_keeping(other)
                    self._leases.add(node, node.unit)
                elif weight is None:
                    self._leases.remove(node, node.unit)
        if node.unit and node.saved and not attempt and node.wants_to_keep_unit:
            self._keep(node, node.unit)
        if node.reserved != (node in self.reservers):
            others = [other for other in self.reservers if other is not node]
            everyone = [*others, node] if node.reserved else others
            self.reservers = sorted(everyone, key=lambda other: (other.queued_at, other.order))

    def _keep(self, node: Node, unit: Unit) -> None:
        """Let a waiting node keep its unit, unless another took it, as one may in a pause."""
        if not any(self.leases.overlapping(unit)):
            self.keepers.add(node)
            self.leases.add(node, unit)

    def _stop_keeping(self, node: Node) -> None:
        assert node.unit
        self.keepers.remove(node)
        self.leases.remove(node, node.unit)


class World:
    def __init__(self, records: Iterable[e.Record] = ()) -> None:
        self.position = 0
        self.at = 0
        """The time of the latest event."""
        self.missions: dict[str, Mission] = {}
        self.nodes: dict[str, Node] = {}
        self.engine = EngineState()
        self.load = Load()
        self._batches: WeakValueDictionary[str, Batch] = WeakValueDictionary()
        for record in records:
            self.apply(record)

    def apply(self, record: e.Record) -> Touched:
        """Fold one event, and return the nodes that it may have changed."""
        if record.position > self.position:
            self.position, self.at = record.position, record.at
        if record.stream == e.ENGINE:
            self.engine.evolve(record)
            return ()
        mission = self.missions.get(record.stream)
        if mission is None:
            mission = self.missions[record.stream] = begin(record)
            self.join_batch(mission)
        touched = evolve(mission, record)
        for node in touched:
            if not node.attempts:  # a node that has had an attempt is known already
                self.nodes[node.id] = node
            self.load.update(node)
        return touched

    def next_record(self, stream: str, event: e.Event, at: int) -> e.Record:
        """The record that an event would become at the end of the log."""
        aggregate = self.engine if stream == e.ENGINE else self.missions.get(stream)
        version = aggregate.version if aggregate else 0
        return e.Record(self.position + 1, stream, version + 1, at, event)

    def add(self, mission: Mission) -> None:
        """Take in a mission that was folded elsewhere."""
        self.missions[mission.id] = mission
        self.nodes.update(mission.nodes)
        self.join_batch(mission)
        for node in mission.nodes.values():
            self.load.update(node)

    def join_batch(self, mission: Mission) -> None:
        if members := mission.created.batch:
            mission.batch = self._batches.setdefault(members[0], Batch())
            mission.batch[mission.id] = mission

    def forget(self, mission: Mission) -> None:
        """Drop a settled mission from memory. It can be folded from the log again."""
        del self.missions[mission.id]
        for node in mission.nodes:
            del self.nodes[node]
