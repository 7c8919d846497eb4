"""Waking the coroutines that wait for a mission or a node to change."""

import asyncio
from collections.abc import Callable

from mission_es.domain.events import Record
from mission_es.domain.evolve import Touched
from mission_es.domain.state import Mission, Node
from mission_es.engine.journal import Journal

Condition = Callable[[Mission], object]


class Waiters:
    """A waiter wakes when an event is applied in memory, which is before it is committed."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._conditions: dict[str, dict[Callable[[], None], Condition]] = {}
        """By mission id: how to wake each waiter, and when."""
        self._node_changed: dict[Node, asyncio.Event] = {}

    async def until(self, mission: Mission, condition: Condition) -> None:
        """Wait for an event after which the condition holds. Raises if the engine stops first."""
        waiters = self._conditions.setdefault(mission.id, {})
        mine: list[Callable[[], None]] = []

        def register(wake: Callable[[], None]) -> None:
            mine.append(wake)
            waiters[wake] = condition

        try:
            await self._journal.wait_for_callback(register)
        finally:
            for wake in mine:
                del waiters[wake]
            if not waiters:
                self._conditions.pop(mission.id, None)

    async def next_change(self, node: Node) -> None:
        await self._node_changed.setdefault(node, asyncio.Event()).wait()

    def on_event(self, record: Record, touched: Touched) -> None:
        if self._node_changed:
            for node in touched:
                if changed := self._node_changed.pop(node, None):
                    changed.set()
        if waiters := self._conditions.get(record.stream):
            mission = self._journal.world.missions[record.stream]
            for wake, condition in waiters.items():
                if condition(mission):
                    wake()
