"""Idempotency keys: however often and closely a request is repeated, one mission is made."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from weakref import WeakValueDictionary

from mission_es.app.creation import CreateMission

RECENT = 1_000


def digest(request: CreateMission, changes: Mapping[str, object]) -> str:
    """A hash of the request. It leaves out the engine's settings, which a restart may change."""
    given = sorted((name, value) for name, value in changes.items() if value is not None)
    asked = (
        request.root,
        request.directory,
        request.worker,
        request.command,
        request.function,
        given,
    )
    follows = request.follows and request.follows.id
    more = (request.plan, request.each, request.approve_plan, request.pull_request)
    if any(extra := (*more, follows or request.start)):  # otherwise stored digests stay valid
        return sha256(ascii((asked, extra)).encode()).hexdigest()[:32]
    return sha256(ascii(asked).encode()).hexdigest()[:32]


class IdempotencyKeys:
    """The read models lag behind the log, so the latest keys are kept here until they have them.

    `find_stored` looks a key up in the read models as they are, and `sync` brings them up to date.
    """

    def __init__(
        self,
        find_stored: Callable[[str, str], Awaitable[str | None]],
        sync: Callable[[], Awaitable[None]],
    ) -> None:
        self._find_stored, self._sync = find_stored, sync
        self._recent: dict[tuple[str, str], str] = {}
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def lock(self, owner: str, key: str) -> AsyncIterator[str | None]:
        """Lock one key for the block, and yield the id of the mission that it has made, if any."""
        if len(self._recent) >= RECENT:
            known = list(self._recent)
            await self._sync()
            for each in known:
                self._recent.pop(each, None)
        async with self._locks.setdefault((owner, key), asyncio.Lock()):
            yield self._recent.get((owner, key)) or await self._find_stored(owner, key)

    def remember(self, owner: str, key: str, mission: str) -> None:
        """Remember a key. There must be no await between this call and recording the mission."""
        self._recent[owner, key] = mission
