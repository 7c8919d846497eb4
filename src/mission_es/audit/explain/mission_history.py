"""A mission's state at one moment, with indexes of the events that led to it, for citing them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from mission_es.audit.explain.view_types import StatementView
from mission_es.domain import events as e
from mission_es.domain import views, visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling import admission
from mission_es.domain.state import Node, Status
from mission_es.domain.values import Limits
from mission_es.domain.view_types import MissionView
from mission_es.domain.world import World

E = TypeVar("E", bound=e.Event)


class Statement(NamedTuple):
    """A sentence or two, and the positions of the events that show it."""

    text: str
    events: tuple[int, ...] = ()

    def __str__(self) -> str:
        cited = ", ".join(f"#{position}" for position in self.events)
        return f"{self.text} [{cited}]" if cited else self.text

    def view(self) -> StatementView:
        return {"text": self.text, "events": list(self.events)}


class StatusChange(NamedTuple):
    status: Status
    record: e.Record


class NodeCounters(NamedTuple):
    """A node's counters just after a round was taken back, and the limits of that time."""

    counts: dict[str, int]
    limits: Limits


class MissionHistory:
    def __init__(self, records: Iterable[e.Record], now: int) -> None:
        """`records` are the mission's stream up to the moment; `now` is the time then."""
        self.now = now
        self.world = World()
        self.records: list[e.Record] = []
        self.engine_records: list[e.Record] = []
        self.stopped_since: int | None = None
        """Set by a caller who knows that no engine is alive: when the last one last wrote."""
        self.viewer: str | None = None
        """The owner who asks, from whom other owners' nodes are hidden. None is the operator."""
        self.status_changes: defaultdict[Node, list[StatusChange]] = defaultdict(list)
        self.counters_after: dict[int, NodeCounters] = {}
        """By the position of each `Reclaimed` event."""
        self.past_pauses: list[tuple[int, int]] = []
        """When each pause that is over began and ended."""
        self._paused_since: int | None = None
        self._records_by_node: defaultdict[str | None, list[e.Record]] = defaultdict(list)
        self._record_of_event: dict[int, e.Record] = {}
        """By the identity of the event, since equal events occur at different positions."""
        for record in records:
            self.apply(record)
        self.mission = self.world.missions[self.records[0].stream]

    def apply(self, record: e.Record) -> None:
        """Add the mission's next event."""
        event = record.event
        self.records.append(record)
        self._record_of_event[id(event)] = record
        self._records_by_node[getattr(event, "node", None)].append(record)
        for node in self.world.apply(record):
            changes = self.status_changes[node]
            if not changes or changes[-1].status != node.status:
                changes.append(StatusChange(node.status, record))
        if self.world.missions[record.stream].paused:
            self._paused_since = self._paused_since or record.at
        elif self._paused_since:
            self.past_pauses.append((self._paused_since, record.at))
            self._paused_since = None
        if type(event) is e.Reclaimed:
            node = self.world.nodes[event.node]
            counts = {counter: getattr(node, counter) for counter in event.counts}
            self.counters_after[record.position] = NodeCounters(counts, node.mission.limits)

    def add_context(self, context: Iterable[e.Record]) -> None:
        """Add the engine's stream and other missions, each in its own order."""
        for record in context:
            self._record_of_event[id(record.event)] = record
            self.world.apply(record)
            if record.stream == e.ENGINE:
                self.engine_records.append(record)

    def node(self, prefix: str | None = None) -> Node:
        """A node of the mission by a unique prefix of its id. The root if there is none."""
        nodes, prefix = self.mission.nodes, (prefix or self.mission.id).strip().lower()
        found = [prefix] if prefix in nodes else [id for id in nodes if id.startswith(prefix)]
        if not found:
            raise Refusal(
                "not-found", f"Mission {self.mission.id} had no node {prefix:.40} at that point."
            )
        if len(found) > 1:
            ids = ", ".join(found[:5])
            raise Refusal("ambiguous-id", f"The id {prefix} could be {ids}; type more of it.")
        return nodes[found[0]]

    @property
    def no_engine_since(self) -> int | None:
        """Since when nothing has run, as the caller knows or the log says."""
        stopped = not self.world.engine.running and self.last_engine_record(e.EngineStopped)
        return stopped.at if stopped else self.stopped_since

    def name_of(self, node: Node) -> str:
        """The node's id, or a placeholder if the viewer may not see it."""
        return visibility.node_name(node, self.viewer)

    def waiting_for(self, node: Node) -> admission.Waiting | None:
        return visibility.waiting_for(self.world, node, self.now, self.viewer)

    def tree(self) -> MissionView:
        return views.tree(self.world, self.mission, self.now, viewer=self.viewer)

    def record_of(self, event: e.Event) -> e.Record:
        return self._record_of_event[id(event)]

    def cite(self, text: str, *sources: e.Event | e.Record | None) -> Statement:
        """The text, with the positions of these events as its evidence."""
        records = (self.record_of(s) if isinstance(s, e.Event) else s for s in sources if s)
        return Statement(text, tuple(sorted({record.position for record in records})))

    def events_of(self, node: Node | None, kind: type[E], attempt: int | None = None) -> list[E]:
        """The events of one kind that name a node (or none), and perhaps one of its attempts."""
        events = (
            record.event for record in self._records_by_node.get(node.id if node else None, ())
        )
        return [
            event
            for event in events
            if isinstance(event, kind) and attempt in (None, getattr(event, "attempt", None))
        ]

    def last_status_change(self, node: Node) -> e.Record:
        """The event that gave a node its status."""
        return self.status_changes[node][-1].record

    def last_engine_record(self, *kinds: type[e.Event]) -> e.Record | None:
        return next((r for r in reversed(self.engine_records) if isinstance(r.event, kinds)), None)
