"""Committed events as server-sent events.

Each reader has only its position, and pulls a page from the log once it has taken the last one.
So the engine never waits for a reader, and nothing queues up behind a slow one.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.types import Receive, Scope, Send

from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.domain.views import event_view
from mission_es.server.owner_api.access import Caller, Reader, TheEngine
from mission_es.store.codec import decode_stored
from mission_es.store.event_store import EventStore

PAGE_EVENTS = 500
PAGE_BYTES = 256 * 1024
REST_S = 0.02
"""Events gather for this long between two reads, once a reader has caught up."""
HEARTBEAT_S = 15
RECONNECT_MS = 500
MAX_FEEDS_EACH = 100

router = APIRouter(prefix="/v1", tags=["feed"])

After = Annotated[int | None, Query(ge=0, description="A position. Left out, the feed starts now.")]
LastEventId = Annotated[int | None, Header(ge=0, description="Takes the place of `after`.")]

_thread = ThreadPoolExecutor(1, "mission-feed")
_open: Counter[str] = Counter()


@router.get("/feed")
async def feed(
    request: Request,
    caller: Reader,
    engine: TheEngine,
    after: After = None,
    last_event_id: LastEventId = None,
) -> Response:
    """The events of all your missions, as they are committed. A message's id is its position."""
    log = await engine.query(lambda queries: queries.log)

    @lru_cache(maxsize=4_096)
    def wanted(stream: str) -> bool:
        if caller.owner is None:
            return True
        first = log.stream(stream, 0, 1)[0].event
        return isinstance(first, e.Created) and first.owner == caller.owner

    return Feed(request, caller, log, wanted, _start(request, after, last_event_id))


@router.get("/missions/{id}/feed")
async def mission_feed(
    id: str,
    request: Request,
    caller: Reader,
    engine: TheEngine,
    after: After = None,
    last_event_id: LastEventId = None,
) -> Response:
    """The events of one mission, as they are committed. A message's id is its position."""
    log = await engine.query(lambda queries: queries.log)
    mission = (await engine.find(id, caller.owner, deleted_too=True)).mission
    start = max(_start(request, after, last_event_id), mission.first_position - 1)
    return Feed(request, caller, log, mission.id.__eq__, start)


def _start(request: Request, after: int | None, last_event_id: int | None) -> int:
    end: int = request.app.state.engine.runtime.journal.committed
    start = next(each for each in (last_event_id, after, end) if each is not None)
    if start > end:
        raise Refusal("bad-input", f"The log ends at position {end}; start there or earlier.")
    return start


class Feed(Response):
    def __init__(
        self,
        request: Request,
        caller: Caller,
        log: EventStore,
        wanted: Callable[[str], bool],
        start: int,
    ) -> None:
        if _open[caller.name] >= MAX_FEEDS_EACH:
            raise Refusal("capacity-busy", f"You have {MAX_FEEDS_EACH} feeds open; close one.")
        self._request, self._name, self._log, self._wanted = request, caller.name, log, wanted
        self._position, self._state = start, request.app.state
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": more})

        async def hung_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        headers = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        if scope["method"] != "HEAD":
            ways_to_end = (self._follow(write), hung_up(), self._state.stop.wait())
            tasks = [asyncio.create_task(each) for each in ways_to_end]
            _open[self._name] += 1
            try:
                for first in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                    with suppress(Refusal):  # on reconnecting, the reader is told why
                        first.result()
            finally:
                _open[self._name] -= 1
                for task in tasks:
                    task.cancel()
        await write(b"", more=False)

    async def _follow(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        journal, loop = self._state.engine.runtime.journal, asyncio.get_running_loop()
        # An id alone gives a reader its place, though no event of its own may come for hours.
        await write(b"retry: %d\nid: %d\n\n" % (RECONNECT_MS, self._position))
        written_at = loop.time()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(written_at + HEARTBEAT_S):
                    await journal.beyond(self._position)
            end = min(journal.committed, self._position + PAGE_EVENTS)
            page = await loop.run_in_executor(_thread, self._read, end)
            self._state.access.caller(self._request)
            if page or loop.time() >= written_at + HEARTBEAT_S:
                await write(page or b": nothing new\n\n")
                written_at = loop.time()
            if journal.committed - self._position < PAGE_EVENTS:
                await asyncio.sleep(REST_S)

    def _read(self, end: int) -> bytes:
        page = bytearray()
        for stored in self._log.stored(self._position, end):
            if self._wanted(str(stored.originator_id)):
                record = decode_stored(stored)
                # In ASCII, since some clients also end a line at U+2028 and the like.
                page += f"id: {stored.id}\ndata: {json.dumps(event_view(record))}\n\n".encode()
            self._position = stored.id
            if len(page) >= PAGE_BYTES:
                break
        return bytes(page)
