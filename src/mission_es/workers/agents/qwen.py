"""Qwen's own count of its tokens.

Its protocol updates and its saved history both leave out the calls that it makes on the side, such
as those that compress a long conversation.
"""

import asyncio
from contextlib import suppress

from mission_es.workers.agents.json_rpc import RequestError
from mission_es.workers.agents.session import Session
from mission_es.workers.agents.tokens import Tokens, count
from mission_es.workers.agents.transport import get_in
from mission_es.workers.agents.usage_tracker import UsageTracker

ANSWER_LIMIT_S = 2


class Statistics:
    """Call `read_usage` once before the first prompt: that reading is from earlier rounds."""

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
