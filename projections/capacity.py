"""How much capacity the engines of a store have offered in each hour, for utilisation figures.

It is a fold of the engine's stream that is kept in memory. Each call reads only the new events.
"""

import threading
from collections import Counter

from mission_es.domain import events as e
from mission_es.domain.world import EngineState
from mission_es.projections.tallies import HOUR_MS
from mission_es.store.event_store import EventStore

MAX_SPAN_HOURS = 24 * 366
"""Bounds the work for one span between two events, in case a clock was far off."""


class CapacityHistory:
    def __init__(self, log: EventStore) -> None:
        self._log, self._lock = log, threading.Lock()
        self._engine, self._at = EngineState(), 0
        self._offered: Counter[int] = Counter()

    def offered(self, now: int) -> tuple[Counter[int], int]:
        """Core-milliseconds by hour, and the time up to which an engine has run."""
        with self._lock:
            log, engine = self._log, self._engine
            for record in log.stream(e.ENGINE, engine.version):
                if engine.running:
                    # A start while one is running means a crash, at about the event before it.
                    crashed = isinstance(record.event, e.EngineStarted)
                    end = log.time_at(record.position - 1) if crashed else record.at
                    self._offered.update(self._offered_until(end))
                engine.evolve(record)
                self._at = record.at
            if engine.running:
                return self._offered + self._offered_until(now), now
            return self._offered.copy(), self._at

    def _offered_until(self, end: int) -> Counter[int]:
        """The core-milliseconds by hour from the last folded event to `end`."""
        start, last, cores = self._at, end // HOUR_MS, self._engine.capacity_config.capacity
        offered: Counter[int] = Counter()
        for hour in range(max(start // HOUR_MS, last - MAX_SPAN_HOURS), last + 1):
            inside_ms = min(end, (hour + 1) * HOUR_MS) - max(start, hour * HOUR_MS)
            offered[hour] = round(cores * max(0, inside_ms))
        return offered
