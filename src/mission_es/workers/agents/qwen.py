"""What Qwen leaves out of its protocol updates: some of its tokens, and all of its retries."""

import asyncio
from contextlib import suppress
from pathlib import Path

from mission_es.workers.agents import outages
from mission_es.workers.agents.history import HistoryReader
from mission_es.workers.agents.json_rpc import RequestError
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.session import Session
from mission_es.workers.agents.tokens import Tokens, count
from mission_es.workers.agents.transport import get_in
from mission_es.workers.agents.usage_tracker import UsageTracker

ANSWER_LIMIT_S = 2
POLL_S = 1
_ANSWERED, _FAILED = "qwen-code.api_response", "qwen-code.api_error"


class Statistics:
    """Its own count, which alone has the calls on the side, as to compress a long conversation.

    Call `read_usage` once before the first prompt: that reading is from earlier rounds.
    """

    def __init__(self, session: Session, usage_tracker: UsageTracker) -> None:
        self._session, self._usage_tracker = session, usage_tracker
        self._before: Tokens | None = None
        self._is_first = True

    async def read_usage(self) -> None:
        is_first, self._is_first = self._is_first, False
        with suppress(RequestError, ConnectionError, TimeoutError):  # older releases lack it
            async with asyncio.timeout(ANSWER_LIMIT_S):
                models = get_in(await self._session.request("qwen/status/session/stats"), "models")
            tokens = Tokens()
            for model in models.values() if isinstance(models, dict) else ():
                counts = (count(model, "tokens", name) for name in ("prompt", "cached", "total"))
                tokens += Tokens.from_total(*counts)
            if is_first:
                self._before = tokens
            elif self._before:
                self._usage_tracker.on_own_count(tokens.since(self._before))


class FailedCalls:
    """Its saved history has each failed call, though not how long it will wait to try again.

    Creating this blocks on the disk, in order to skip the calls of earlier rounds.
    """

    def __init__(self, folders: dict[str, Path], conversation: str) -> None:
        self._top, self._conversation = folders[".qwen"], conversation
        self._history = HistoryReader()
        self._new_calls()

    async def follow(self, observer: Observer) -> None:
        while True:
            await asyncio.sleep(POLL_S)
            for error in await asyncio.to_thread(self._new_calls):
                if error is None:
                    observer.retries.clear()
                # Any other error ends its turn, or it gets over that, as by compressing.
                elif isinstance(outages.from_text(error), outages.TemporaryError):
                    observer.retrying(error)

    def _new_calls(self) -> list[str | None]:
        """The error of each, or None for one that was answered."""
        calls: list[str | None] = []
        with suppress(OSError):  # the next reading catches up
            for record in self._history.new_records(self._top, "projects", self._conversation):
                event = get_in(record, "systemPayload", "uiEvent")
                if get_in(event, "event.name") == _ANSWERED:
                    calls.append(None)
                elif get_in(event, "event.name") == _FAILED:
                    calls.append(str(get_in(event, "error_message")))
        return calls
