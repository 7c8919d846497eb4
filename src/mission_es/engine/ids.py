"""Ids of 8 hex characters collide in a large store, so they are checked before they are needed."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable

from mission_es.domain.refusal import Refusal
from mission_es.domain.world import World
from mission_es.engine.ports import Store

MIN_BATCH, MAX_BATCH = 64, 4_096
RETRY_S = 0.1


def random_id() -> str:
    return secrets.token_hex(4)


class IdPool:
    def __init__(self, world: World, store: Store, source: Callable[[], str]) -> None:
        self._world, self._store, self._source = world, store, source
        self._free: deque[str] = deque()
        self._batch = MIN_BATCH
        self.lock = asyncio.Lock()
        self.take = self._free.popleft

    async def reserve(self, count: int, while_away: Callable[[], None] | None = None) -> None:
        """Until the caller next awaits, it can `take` this many.

        Given `while_away`, it waits for an absent store and calls that meanwhile.
        """
        while len(self._free) < count:
            try:
                async with self.lock:
                    if len(self._free) < count:
                        await self._refill()
            except Refusal as refusal:
                if refusal.code != "store-unavailable" or while_away is None:
                    raise
                while_away()
                await asyncio.sleep(RETRY_S)

    def discard(self) -> None:
        """Nodes have come in under ids of their own."""
        self._free.clear()

    async def _refill(self) -> None:
        # A node leaves the world only after the store knows it, so the two checks miss nothing.
        taken = set(self._free)
        drawn = dict.fromkeys(self._source() for _ in range(self._batch))
        fresh = [id for id in drawn if id not in taken and id not in self._world.nodes]
        known = await self._store.known(fresh)
        if len(known) == len(fresh) and self._batch == MAX_BATCH:
            raise Refusal("already-exists", "The id source gives only ids that are taken.")
        self._free.extend(id for id in fresh if id not in known)
        self._batch = min(4 * self._batch, MAX_BATCH)
