"""A user's own worker function, on virtual time."""

import asyncio
from collections.abc import Awaitable
from contextvars import ContextVar
from typing import cast

from mission_es.domain import quantities
from mission_es.engine.worker import Returned
from mission_es.simulation.loop import VirtualLoop
from mission_es.task import Task
from mission_es.workers.function import FunctionWorker

Duration = float | str
"""Seconds, or text such as `30m`."""

_loop: ContextVar[VirtualLoop] = ContextVar("loop")


class TimedFunction(FunctionWorker):
    """A function worker whose thread the virtual clock waits for."""

    async def _on_thread(self, task: Task) -> Returned | Awaitable[Returned]:
        loop = cast(VirtualLoop, asyncio.get_running_loop())
        _loop.set(loop)
        with loop.waiting_for_threads():
            return await super()._on_thread(task)


def sleep(duration: Duration) -> None:
    """Block a plain worker function for this much virtual time. An async one has asyncio's."""
    loop, seconds = _loop.get(None), quantities.seconds(duration)
    if loop is None:
        raise RuntimeError("`sleep` is for a plain worker function that a Scenario runs.")

    async def wait() -> None:
        with loop.waiting_for_threads(-1):
            await asyncio.sleep(seconds)

    asyncio.run_coroutine_threadsafe(wait(), loop).result()
