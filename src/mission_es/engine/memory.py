"""The reading for the memory gate: what is free, less what starting workers are about to take."""

from collections.abc import Hashable

from mission_es.engine.observed_clock import ObservedClock
from mission_es.engine.ports import Probe, or_unknown

MAX_READING_AGE_MS = 250
STARTING_MS = 15_000
"""How long after its dispatch a worker is expected to go on growing."""


class MemoryGauge:
    def __init__(self, probe: Probe, observed_clock: ObservedClock) -> None:
        self._probe, self._observed_clock = probe, observed_clock
        self.has_signal = probe.has_memory_signal
        self._free: int | None = None
        self._read_at: int | None = None
        self._starting: dict[Hashable, tuple[int, int, int]] = {}
        """For each starting worker: until when, the bytes expected, the bytes taken so far."""

    def expect(self, worker: Hashable, memory: int) -> None:
        """A worker has been dispatched that is expected to take this many bytes."""
        if memory:
            self._starting[worker] = (self._observed_clock.loop_ms() + STARTING_MS, memory, 0)

    def taken(self, worker: Hashable, memory: int | None) -> None:
        """A starting worker was measured at this many bytes, which the probe sees by itself."""
        if memory is not None and worker in self._starting:
            self._starting[worker] = (*self._starting[worker][:2], memory)
            self._read_at = None

    def forget(self, worker: Hashable) -> None:
        self._starting.pop(worker, None)

    def free(self) -> int | None:
        now = self._observed_clock.loop_ms()
        if self._read_at is None or now - self._read_at >= MAX_READING_AGE_MS:
            self._free, self._read_at = or_unknown(self._probe.free_memory), now
        if self._free is None or not self._starting:
            return self._free
        owed = (max(0, need - has) for until, need, has in self._starting.values() if until > now)
        return max(0, self._free - sum(owed))
