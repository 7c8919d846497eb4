"""Admission: dispatching queued nodes for as long as the next one fits."""

from collections.abc import Callable

from mission_es.domain import events as e
from mission_es.domain.decide import budget
from mission_es.domain.scheduling import admission, measures
from mission_es.domain.scheduling.queue import Queue
from mission_es.engine.dispatcher import Dispatcher
from mission_es.engine.journal import Journal
from mission_es.engine.memory import MemoryGauge


class Admitter:
    def __init__(
        self,
        journal: Journal,
        queue: Queue,
        memory: MemoryGauge,
        dispatcher: Dispatcher,
        may_admit: Callable[[], bool] | None = None,
    ) -> None:
        """`may_admit` is asked before each pass and after each dispatch. See `Playback`."""
        self._journal, self._queue, self._memory = journal, queue, memory
        self._dispatcher, self._may_admit = dispatcher, may_admit

    @property
    def is_held(self) -> bool:
        """Only a replay holds it. That asks for a pass when it lets go."""
        return self._may_admit is not None and not self._may_admit()

    def admit(self) -> None:
        """One pass. It never awaits, so the load can't change between a choice and its dispatch."""
        if self.is_held:
            return
        journal, queue, world = self._journal, self._queue, self._journal.world
        now = journal.now()
        if world.engine.gate:  # a closed gate leaves no candidate, so look whether it can open
            self._update_memory_gate(now)
        for overdue, reserved in queue.overdue(now):
            journal.record(overdue.mission.id, [reserved], now)
        while (node := queue.candidate(now)) and self._update_memory_gate(now):
            if over_budget := budget.enforce(node.mission, now):
                journal.record(node.mission.id, over_budget, now)
                continue
            dispatched = admission.dispatch(world, node, now, queue.waited(node, now))
            journal.record(node.mission.id, dispatched, now)
            self._dispatcher.start_after_commit(node)
            if self.is_held:
                break
        queue.settle(now)

    def _update_memory_gate(self, now: int) -> bool:
        """Close or open the gate according to the free memory, and return whether it is open."""
        engine = self._journal.world.engine
        is_gated = self._memory.has_signal and engine.capacity_config.memory_floor
        if is_gated and (events := measures.memory_gate(engine, self._memory.free())):
            self._journal.record(e.ENGINE, events, now)
        return engine.gate is None
