"""Ids for new nodes.

Random ids of 8 hex characters collide in a large store, and a decision can't wait for a query. So
batches of ids are checked against the store in advance.
"""

import asyncio
import random
from collections import deque
from collections.abc import Callable

from mission_es.domain.refusal import Refusal
from mission_es.domain.world import World
from mission_es.engine.ports import Store

MIN_BATCH, MAX_BATCH = 64, 1_024
RETRY_S = 0.1
_random = random.Random()
"""Ids are no secrets, and asking the system for each would take ten times as long."""


def random_id() -> str:
    return _random.randbytes(4).hex()


class IdPool:
    def __init__(self, world: World, store: Store, source: Callable[[], str]) -> None:
        self._world, self._store, self._source = world, store, source
        self._free: deque[str] = deque()
        self._batch = MIN_BATCH
        self.lock = asyncio.Lock()
        self.take = self._free.popleft

    async def reserve(self, count: int, while_away: Callable[[], None] | None = None) -> None:
        """Make sure that the caller can `take` this many ids, as long as it doesn't await first.

        While the store is away this is refused. If `while_away` is given, it waits for the store
        instead, and calls that function after each failed try.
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
        """Forget the checked ids. An import brings ids of its own, which may be among them."""
        self._free.clear()

    async def _refill(self) -> None:
        # Every node is in memory or in the store's read models, so checking both misses none.
        taken = set(self._free)
        drawn = dict.fromkeys(self._source() for _ in range(self._batch))
        fresh = [id for id in drawn if id not in taken and id not in self._world.nodes]
        known = await self._store.known(fresh)
        if len(known) == len(fresh) and self._batch == MAX_BATCH:
            raise Refusal("already-exists", "The id source gives only ids that are taken.")
        self._free.extend(id for id in fresh if id not in known)
        self._batch = min(4 * self._batch, MAX_BATCH)
