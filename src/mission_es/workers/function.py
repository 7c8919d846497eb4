"""A Python function as a worker, in the engine's own process."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar, cast

from mission_es.domain.decide import work
from mission_es.domain.refusal import Refusal
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Worker
from mission_es.task import Task

T = TypeVar("T")
Function = Callable[[Task], Returned | Awaitable[Returned]]


class FunctionWorker(Worker):
    """An `async def` runs on the engine's loop and is stopped by cancelling it.

    A plain `def` runs on a thread, which can't be cancelled. Once its round is over, its next call
    to its task raises a `Refusal`, which ends it.
    """

    stop_s = 2.0

    def __init__(self, function: Function) -> None:
        self._function = function
        self._on_loop = inspect.iscoroutinefunction(function)

    async def run(self, claim: Claim) -> Returned:
        task = Task(claim.task(), _InProcessConnection(claim))
        returned = self._function(task) if self._on_loop else await self._on_thread(task)
        return await returned if inspect.isawaitable(returned) else returned

    async def _on_thread(self, task: Task) -> Returned | Awaitable[Returned]:
        outcome: Future[Returned | Awaitable[Returned]] = Future()

        def call() -> None:
            try:
                outcome.set_result(self._function(task))
            except StopIteration as error:  # which a future can't carry
                outcome.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))
            except BaseException as error:
                outcome.set_exception(error)

        # A daemon, so that a function that never returns doesn't keep the program from exiting.
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=[call], name=f"mission-{task.id}", daemon=True).start()
        ended = asyncio.wrap_future(outcome)
        with suppress(asyncio.CancelledError):
            await asyncio.wait([ended])
        return await ended


class _InProcessConnection:
    """The `EngineConnection` of a task in the engine's own process.

    A claim may only be used on the event loop, so calls from a thread are passed to that loop.
    """

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._progress_scheduled = False

    def prompt(self) -> str:
        return self._call(self._deliver_prompt)

    def _deliver_prompt(self) -> str:
        brief = self._claim.brief()
        if self._claim.attempt.baseline is None:
            self._claim.delivered(brief)
        return brief.text

    def read(self, node: str) -> dict[str, Any]:
        return self._call(lambda: self._claim.read(node))

    def progress(self) -> None:
        if not self._claim.held:
            work.authorise(self._claim.node, self._claim.number)
        if threading.get_ident() == self._loop_thread:
            self._claim.progress()
        elif not self._progress_scheduled:
            self._progress_scheduled = True
            self._loop.call_soon_threadsafe(self._deliver_progress)

    def _deliver_progress(self) -> None:
        self._progress_scheduled = False
        self._claim.progress()

    def note(self, analysis: str) -> Awaitable[None]:
        if threading.get_ident() == self._loop_thread:
            return self._note(analysis)
        return cast(Awaitable[None], self._wait(self._claim.note(analysis)))

    async def _note(self, analysis: str) -> None:
        try:
            await self._claim.note(analysis)
        finally:
            # A repeated or refused note returns without awaiting a commit. Yield anyway, or a
            # function that sends such notes in a loop would block the engine.
            await asyncio.sleep(0)

    def _call(self, function: Callable[[], T]) -> T:
        async def on_loop() -> T:
            return function()

        return function() if threading.get_ident() == self._loop_thread else self._wait(on_loop())

    def _wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if self._loop.is_closed():
            coroutine.close()
            raise Refusal("closed", "The engine has stopped.")
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
