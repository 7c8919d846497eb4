"""Freeing the missions that reads have folded.

A mission and its nodes refer to each other, so only Python's cycle collector frees them. That one
counts objects and not bytes, and would let hundreds of copies of a large result pile up.
"""

import gc
import sys

MIN_BYTES = 8 << 20
BYTES_PER_BLOCK = 8
"""A collection takes longer in a larger heap, so there it waits for more garbage."""


class GarbageBudget:
    def __init__(self) -> None:
        self._bytes = 0

    def add(self, fetched_bytes: int) -> None:
        """Count what was read from the log. Threads may lose an update, which does no harm."""
        self._bytes += fetched_bytes

    def collect_if_due(self) -> None:
        """Call it between reads, when the earlier ones' missions are no longer in use."""
        if self._bytes > MIN_BYTES and self._bytes > BYTES_PER_BLOCK * sys.getallocatedblocks():
            self.reset()
            gc.collect()

    def reset(self) -> None:
        self._bytes = 0
