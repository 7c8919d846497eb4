"""An event loop on virtual time: when nothing is ready, its clock jumps to the next timer."""

import asyncio
import selectors
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, TypeVar, TypeVarTuple

REAL_WAIT_S = 2.0
"""How long to wait for a thread, socket or process before virtual time moves on."""
MAX_TURNS_AN_INSTANT = 2_000_000
_EPSILON_S = 1e-7

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Ready = list[tuple[selectors.SelectorKey, int]]


class _Selector(selectors.DefaultSelector):
    def __init__(self, wait: Callable[[float | None], Ready]) -> None:
        super().__init__()
        self._wait = wait

    def select(self, timeout: float | None = None) -> Ready:
        return self._wait(timeout)

    def really_select(self, timeout: float) -> Ready:
        return super().select(timeout)


@contextmanager
def _other_loop_set_aside() -> Iterator[None]:
    """Let this thread run a loop inside a coroutine of another one, such as an async test.

    Despite their underscores, asyncio documents these functions for authors of event loops.
    """
    outer = asyncio._get_running_loop()
    if outer is None or isinstance(outer, VirtualLoop):  # asyncio then refuses, as it should
        yield
        return
    task = asyncio.current_task()
    if task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if task:
            asyncio._enter_task(outer, task)


class VirtualLoop(asyncio.SelectorEventLoop):
    """Threads, sockets and processes work as usual, and virtual time never outruns them."""

    def __init__(self) -> None:
        self._now = self._deadline = 0.0
        self._condition: Callable[[], object] = bool
        self._turns = 0
        self._threads = 0
        self._processes: list[asyncio.SubprocessTransport] = []
        self._sockets = _Selector(self._wait)
        super().__init__(self._sockets)

    def time(self) -> float:
        return self._now

    def skip(self, seconds: float) -> None:
        """Let time pass in which nothing runs, so that every timer within it is late."""
        self._now += seconds

    def run_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Run until nothing is ready and the condition holds, or for this long at most."""
        self._condition, self._deadline, self._turns = condition, self._now + seconds, 0
        with _other_loop_set_aside():
            self.run_forever()
        return bool(condition())

    @contextmanager
    def waiting_for_threads(self, count: int = 1) -> Iterator[None]:
        """Within the block, the clock waits for this many more threads. A negative count, fewer."""
        self._threads += count
        try:
            yield
        finally:
            self._threads -= count

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Ts], T], *args: *Ts
    ) -> asyncio.Future[T]:
        future = super().run_in_executor(executor, func, *args)
        self._threads += 1
        future.add_done_callback(self._thread_ended)
        return future

    def _thread_ended(self, _: object) -> None:
        self._threads -= 1

    async def subprocess_exec(self, *args: Any, **options: Any) -> Any:
        return self._watched(await super().subprocess_exec(*args, **options))

    async def subprocess_shell(self, *args: Any, **options: Any) -> Any:
        return self._watched(await super().subprocess_shell(*args, **options))

    def _watched(self, started: tuple[asyncio.SubprocessTransport, Any]) -> Any:
        self._processes.append(started[0])
        return started

    def _has_real_work(self) -> bool:
        if self._processes:
            self._processes = [p for p in self._processes if p.get_returncode() is None]
        # One socket is the loop's own, by which other threads wake it.
        return self._threads > 0 or bool(self._processes) or len(self._sockets.get_map()) > 1

    def _wait(self, timeout: float | None) -> Ready:
        """Stands in for the selector's wait: where that would sleep, the clock is moved instead."""
        real = self._has_real_work()
        if timeout == 0:
            self._turns += 1
            if self._turns > MAX_TURNS_AN_INSTANT and not real:
                raise AssertionError("Something spins without ever letting time pass.")
            return self._sockets.really_select(0) if real else []
        if real and (ready := self._sockets.really_select(REAL_WAIT_S)):
            return ready
        left = max(0.0, self._deadline - self._now)
        if self._condition():
            self.stop()
        elif timeout is not None and timeout <= left + _EPSILON_S:
            self._now += min(timeout, REAL_WAIT_S) if real else timeout
            self._turns = 0
        elif real and left > REAL_WAIT_S:
            self._now += REAL_WAIT_S
        else:
            self._now += left
            self.stop()
        return []
