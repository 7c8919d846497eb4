"""Committed events as server-sent events.

Each reader has only its position, and pulls a page from the log once it has taken the last one.
So the engine never waits for a reader, and nothing queues up behind a slow one.
"""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

from fastapi import Header, Query, Request
from sse_starlette import EventSourceResponse, ServerSentEvent

from mission_es.domain.refusal import Refusal
from mission_es.domain.views import event_view
from mission_es.queries import access, live
from mission_es.server.owner_api.access import Caller
from mission_es.server.owner_api.dependencies import Reader, TheEngine
from mission_es.server.owner_api.routing import api_router
from mission_es.store.codec import decode_stored
from mission_es.store.event_store import EventStore

PAGE_EVENTS = 500
PAGE_BYTES = 256 * 1024
BATCH_DELAY_S = 0.02
"""Once a reader has caught up, events gather for this long before the next read."""
HEARTBEAT_S = 15
RECONNECT_MS = 500
MAX_FEEDS_EACH = 100

router = api_router("feed", "/v1")

After = Annotated[int | None, Query(ge=0, description="A position. Left out, the feed starts now.")]
LastEventId = Annotated[int | None, Header(ge=0, description="Takes the place of `after`.")]

_thread = ThreadPoolExecutor(1, "mission-feed")
_open_feeds: Counter[str] = Counter()


@router.get("/feed")
async def feed(
    request: Request,
    caller: Reader,
    engine: TheEngine,
    after: After = None,
    last_event_id: LastEventId = None,
) -> EventSourceResponse:
    """The events of all your missions, as they are committed. A message's id is its position."""
    log = await engine.query(lambda queries: queries.log)

    @lru_cache(maxsize=4_096)
    def wanted(stream: str) -> bool:
        return access.may_see_stream(log, stream, caller.owner)

    return Feed(request, caller, log, wanted, _start(request, after, last_event_id)).response()


@router.get("/missions/{id}/feed")
async def mission_feed(
    id: str,
    request: Request,
    caller: Reader,
    engine: TheEngine,
    after: After = None,
    last_event_id: LastEventId = None,
) -> EventSourceResponse:
    """The events of one mission, as they are committed. A message's id is its position."""
    log = await engine.query(lambda queries: queries.log)
    mission = (await engine.find(id, caller.owner, deleted_too=True)).mission
    start = max(_start(request, after, last_event_id), mission.first_position - 1)
    return Feed(request, caller, log, mission.id.__eq__, start).response()


def _start(request: Request, after: int | None, last_event_id: int | None) -> int:
    end: int = request.app.state.engine.runtime.journal.committed
    start = next(each for each in (last_event_id, after, end) if each is not None)
    if start > end:
        raise Refusal("bad-input", f"The log ends at position {end}; start there or earlier.")
    return start


class Feed:
    """One reader's place in the log. `wanted` says whether the reader gets a stream's events."""

    def __init__(
        self,
        request: Request,
        caller: Caller,
        log: EventStore,
        wanted: Callable[[str], bool],
        start: int,
    ) -> None:
        if _open_feeds[caller.name] >= MAX_FEEDS_EACH:
            raise Refusal("capacity-busy", f"You have {MAX_FEEDS_EACH} feeds open; close one.")
        self._request, self._name, self._log, self._wanted = request, caller.name, log, wanted
        self._position, self._state = start, request.app.state

    def response(self) -> EventSourceResponse:
        return EventSourceResponse(
            self._messages(),
            headers={"Content-Type": "text/event-stream"},  # always UTF-8, so no charset
            sep="\n",
            ping=HEARTBEAT_S,
            ping_message_factory=lambda: ServerSentEvent(comment="nothing new", sep="\n"),
        )

    async def _messages(self) -> AsyncIterator[bytes]:
        """Pages of encoded messages, until the server stops or the reader's token is revoked."""
        journal, stop = self._state.engine.runtime.journal, self._state.stop
        loop = asyncio.get_running_loop()
        _open_feeds[self._name] += 1
        try:
            # An id alone gives a reader its place, though no event of its own may come for hours.
            yield ServerSentEvent(id=str(self._position), retry=RECONNECT_MS, sep="\n").encode()
            with suppress(Refusal):  # the feed just ends; on reconnecting, the reader is told why
                while not stop.is_set():
                    await live.wait_for_events(journal, self._position, HEARTBEAT_S, stop)
                    end = min(journal.committed, self._position + PAGE_EVENTS)
                    page = await loop.run_in_executor(_thread, self._read_page, end)
                    self._state.access.caller(self._request)  # refuses a revoked token
                    if page:
                        yield page
                    if journal.committed - self._position < PAGE_EVENTS:
                        await asyncio.sleep(BATCH_DELAY_S)
        finally:
            _open_feeds[self._name] -= 1

    def _read_page(self, end: int) -> bytes:
        page = bytearray()
        for stored in self._log.stored(self._position, end):
            if self._wanted(str(stored.originator_id)):
                record = decode_stored(stored)
                # `json.dumps` writes ASCII. Some clients would end a line at U+2028 and the like.
                # It is one line, so the slower, general encoder of `ServerSentEvent` isn't needed.
                page += f"id: {stored.id}\ndata: {json.dumps(event_view(record))}\n\n".encode()
            self._position = stored.id
            if len(page) >= PAGE_BYTES:
                break
        return bytes(page)
