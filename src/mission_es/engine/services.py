"""The parts of an engine that all of its claims share."""

from dataclasses import dataclass

from mission_es.domain.events import Event
from mission_es.domain.state import Node
from mission_es.engine.ids import IdPool
from mission_es.engine.journal import Journal
from mission_es.engine.memory import MemoryGauge
from mission_es.engine.observed_clock import ObservedClock
from mission_es.engine.tokens import ClaimTokens
from mission_es.engine.waiters import Waiters


@dataclass(frozen=True, slots=True)
class Services:
    journal: Journal
    observed_clock: ObservedClock
    ids: IdPool
    tokens: ClaimTokens
    memory: MemoryGauge
    waiters: Waiters

    def signal(self, node: Node, *events: Event) -> None:
        """Record events that nobody waits for. They are dropped if the engine has stopped."""
        if events and not self.journal.stopped.done():
            self.journal.record(node.mission.id, events)
