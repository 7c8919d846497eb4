"""The liveness clocks of one running round, which the watchdog reads to find stuck workers."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mission_es.domain.decide.liveness import LivenessClocks
from mission_es.domain.state import Node
from mission_es.domain.values import Clocks, Evidence
from mission_es.engine.observed_clock import ObservedClock
from mission_es.engine.ports import or_unknown

MIN_MEASURED_ROUND_MS = 100
"""A shorter round ends without its clocks in the event, which keeps the log of quick work small."""


class RoundLiveness:
    """Reached as `claim.liveness`. Nothing here writes to the log."""

    __slots__ = ("_evidence_source", "_node", "_observed_clock", "clocks")

    def __init__(self, node: Node, observed_clock: ObservedClock) -> None:
        self._node, self._observed_clock = node, observed_clock
        self._evidence_source: Callable[[], Evidence] | None = None
        self.clocks = LivenessClocks(observed_clock.now())

    @property
    def sample_interval_s(self) -> float:
        """How often to look at the worker's processes: several times in each stale window."""
        return min(2.0, self._node.mission.limits.stale_after_ms / 4000)

    def restart(self, at: int | None = None) -> None:
        """Count the round from now, or from `at` on the timeline: the time before was a wait."""
        self.clocks = LivenessClocks(self._observed_clock.now() if at is None else at)

    def activity(self) -> None:
        self.clocks.activity(self._observed_clock.now())

    def busy(self) -> None:
        """Count as progress what prints nothing, such as a command or tool call that uses CPU."""
        self.clocks.progress(self._observed_clock.now())

    def set_awaits_model(self, awaits_model: bool) -> None:
        """True while an agent has no tool call open. Its silence is then `hung`, not `stalled`."""
        self.clocks.awaits_model = awaits_model

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold off the stale window while the engine does its own work for this round.

        The round limit goes on counting.
        """

        async def keep_busy() -> None:
            while True:
                self.busy()
                await asyncio.sleep(self.sample_interval_s)

        heartbeat = asyncio.create_task(keep_busy())
        try:
            yield
        finally:
            heartbeat.cancel()
            self.busy()

    def set_evidence_source(self, source: Callable[[], Evidence]) -> None:
        """`source` gives the last output and tool call, to be recorded if the round times out."""
        self._evidence_source = source

    def evidence(self) -> Evidence | None:
        return or_unknown(self._evidence_source) if self._evidence_source else None

    def snapshot(self) -> Clocks | None:
        """The clocks as the event that ends the round records them."""
        now = self._observed_clock.now()
        if now - self.clocks.began_at < MIN_MEASURED_ROUND_MS:
            return None
        return self.clocks.read(self._node, now)
