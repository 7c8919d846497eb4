"""Idempotency keys: however often and closely a request is repeated, one mission is made."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from weakref import WeakValueDictionary

from mission_es.app.creation import CreateMission

RECENT = 1_000


def digest(order: CreateMission, changes: Mapping[str, object]) -> str:
    """Of what was asked for. Not of the settings around it, which a restart may change."""
    given = sorted((name, value) for name, value in changes.items() if value is not None)
    asked = (order.root, order.directory, order.worker, order.command, order.function, given)
    return sha256(ascii(asked).encode()).hexdigest()[:32]


class IdempotencyKeys:
    """The read models lag behind the log, so the latest keys are kept here until they have them.

    `stored` asks the read models as they are, and `sync` brings them up to date.
    """

    def __init__(
        self,
        stored: Callable[[str, str], Awaitable[str | None]],
        sync: Callable[[], Awaitable[None]],
    ) -> None:
        self._stored, self._sync = stored, sync
        self._recent: dict[tuple[str, str], str] = {}
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, owner: str, key: str) -> AsyncIterator[str | None]:
        """The mission that the key has made, if any. Only its own repeats wait for the block."""
        if len(self._recent) >= RECENT:
            known = list(self._recent)
            await self._sync()
            for each in known:
                self._recent.pop(each, None)
        async with self._turns.setdefault((owner, key), asyncio.Lock()):
            yield self._recent.get((owner, key)) or await self._stored(owner, key)

    def note(self, owner: str, key: str, mission: str) -> None:
        """Call it with no await before the mission is recorded."""
        self._recent[owner, key] = mission
