"""The clock by which workers are judged. It stands still while the engine can't watch them.

The watchdog says when it will tick next. If that tick is late, because the process was frozen or
the store was away, this clock stops at the time that was promised, and goes on from there
afterwards.
"""

import asyncio

SLACK_MS = 100
"""How late a tick may be before the clock stops."""


class ObservedClock:
    def __init__(self) -> None:
        self._time = asyncio.get_running_loop().time
        self._lost_ms = 0
        self._horizon = self.loop_ms() + SLACK_MS

    def loop_ms(self) -> int:
        return round(self._time() * 1000)

    def now(self) -> int:
        loop_ms = self.loop_ms()
        return (loop_ms if loop_ms < self._horizon else self._horizon) - self._lost_ms

    def expect(self, delay_ms: int) -> None:
        """The watchdog is running now, and will tick again within this delay."""
        loop_ms = self.loop_ms()
        self._lost_ms += max(0, loop_ms - self._horizon)
        self._horizon = loop_ms + delay_ms + SLACK_MS
