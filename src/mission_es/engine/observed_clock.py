"""Time as the engine observed it, which stands still while the engine can't look."""

import asyncio

SLACK_MS = 100
"""How late a look may come before the delay counts against no worker."""


class ObservedClock:
    def __init__(self) -> None:
        self._time = asyncio.get_running_loop().time
        self._lost_ms = 0
        self._horizon = self.loop_ms() + SLACK_MS

    def loop_ms(self) -> int:
        return round(self._time() * 1000)

    def now(self) -> int:
        return min(self.loop_ms(), self._horizon) - self._lost_ms

    def expect(self, delay_ms: int) -> None:
        """The engine is looking, and means to look again after this delay."""
        loop_ms = self.loop_ms()
        self._lost_ms += max(0, loop_ms - self._horizon)
        self._horizon = loop_ms + delay_ms + SLACK_MS
