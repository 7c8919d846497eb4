"""The asyncio task in which one worker runs, and the steps by which it is stopped.

| phase      | means                                       | next                           |
|------------|---------------------------------------------|--------------------------------|
| dispatched | the dispatch is not committed yet           | running; ended, if taken back  |
| running    | `Worker.run` has been called                | stopping, ended                |
| stopping   | its round is over, and it will be cancelled | cancelled, ended               |
| cancelled  | after `Worker.stop_s` it is abandoned       | ended                          |
| ended      | `Worker.run` has returned                   |                                |
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from mission_es.engine.claim import Claim
from mission_es.engine.worker import Worker

Phase = Literal["dispatched", "running", "stopping", "cancelled", "ended"]


class WorkerTask:
    __slots__ = ("_abandon", "_timer", "claim", "phase", "task", "worker")

    def __init__(self, claim: Claim, worker: Worker, abandon: Callable[[Claim], None]) -> None:
        """`abandon` is called if the worker is still there `Worker.stop_s` after its cancelling."""
        self.claim, self.worker, self._abandon = claim, worker, abandon
        self.phase: Phase = "dispatched"
        self.task: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def start(self, loop: asyncio.AbstractEventLoop, run: Coroutine[Any, Any, None]) -> None:
        self.phase, self.task = "running", loop.create_task(run)

    def begin_stopping(self) -> None:
        if self.phase == "running":
            self.phase = "stopping"

    def cancel_after(self, delay_s: float) -> None:
        """A later call replaces the delay. A worker is cancelled only once."""
        self.begin_stopping()
        if self.phase == "stopping":
            self._set_timer(delay_s, self._cancel)

    def end(self) -> None:
        self.phase = "ended"
        if self._timer:
            self._timer.cancel()

    def _cancel(self) -> None:
        assert self.task
        self.phase = "cancelled"
        self.task.cancel()
        self._set_timer(self.worker.stop_s, lambda: self._abandon(self.claim))

    def _set_timer(self, delay_s: float, action: Callable[[], None]) -> None:
        assert self.task
        if self._timer:
            self._timer.cancel()
        self._timer = self.task.get_loop().call_later(delay_s, action)
