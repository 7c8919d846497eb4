"""A simulated machine that runs the real engine, and can let time pass, crash it and restart it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from random import Random
from typing import Self, TypeVar

from mission_es.config.settings import Settings
from mission_es.domain import quantities
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Notice
from mission_es.domain.values import EMBEDDED, CapacityConfig
from mission_es.engine.journal import Journal, log
from mission_es.engine.owner_commands import OwnerCommands
from mission_es.engine.playback import Playback
from mission_es.engine.ports import Listener, or_unknown
from mission_es.engine.runtime import Runtime
from mission_es.engine.worker import Worker
from mission_es.simulation.functions import Duration, TimedFunction
from mission_es.simulation.loop import VirtualLoop
from mission_es.simulation.probe import SettableProbe
from mission_es.simulation.store import MemoryStore, Violation
from mission_es.testing.script import Script
from mission_es.workers.function import Function

T = TypeVar("T")

START_MS = 1_767_225_600_000
"""2026-01-01, at midnight."""
DEFAULT_TIMEOUT = "2d"
CANCEL_PASSES = 3

_KILLED = "The engine was killed."


@contextmanager
def log_disabled() -> Iterator[None]:
    """Keep the warnings of an engine that isn't real out of the diagnostic log."""
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


class VirtualHost:
    """Nothing runs between two calls. Each returns when nothing more can happen at that instant.

    Settings are keywords, and none is read from the environment or from a file.
    """

    journal: Journal
    """The journal of the latest engine, even one that has stopped."""

    def __init__(
        self,
        worker: Function | Worker | None = None,
        *,
        workers: Mapping[str, Function | Worker] | None = None,
        listeners: Sequence[Listener] = (),
        probe: SettableProbe | None = None,
        store: MemoryStore | None = None,
        now: int = START_MS,
        seed: int = 0,
        started: bool = True,
        playback: Playback | None = None,
        **settings: object,
    ) -> None:
        self.settings = Settings().changed(settings)
        given = {EMBEDDED: Script() if worker is None else worker, **(workers or {})}
        self.workers: dict[str, Worker] = {
            kind: each if isinstance(each, Worker) else TimedFunction(each)
            for kind, each in given.items()
        }
        """By kind. A change takes effect at the next start."""
        self.store, self.probe = store or MemoryStore(), probe or SettableProbe()
        self.notices: list[Notice] = []
        """Every notice that listeners were given, repeats included."""
        self.loop = VirtualLoop()
        self._listeners = [self.notices.append, *listeners]
        self._clock_s = now / 1000
        self._playback = playback
        self._random = Random(seed)
        self._runtime: Runtime | None = None
        self._background: set[asyncio.Future[None]] = set()
        self._errors: list[BaseException] = []
        self.loop.set_exception_handler(
            lambda _, seen: self._errors.append(seen.get("exception") or Violation(seen["message"]))
        )
        if started:
            self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the engine and all its workers. The store can still be read."""
        if self._runtime:
            self._runtime.journal.stop(Refusal("closed", _KILLED))
            self._runtime = None
        if self.loop.is_closed():
            return
        # An unstoppable worker ignores the first request.
        for _ in range(CANCEL_PASSES):
            for task in asyncio.all_tasks(self.loop):
                task.cancel()
            self.loop.run_until(bool, 0)
        self.loop.close()

    # The engine.

    @property
    def running(self) -> bool:
        return self._runtime is not None

    @property
    def runtime(self) -> Runtime:
        if self._runtime is None:
            raise Refusal("closed", "The engine is not running; start it first.")
        return self._runtime

    @property
    def engine(self) -> OwnerCommands:
        """The owner's commands as coroutines, for `run` and `spawn`."""
        return OwnerCommands(self.runtime)

    def start(self, config: CapacityConfig | None = None, **settings: object) -> None:
        if self._runtime:
            raise Refusal("store-busy", "The engine is running already; stop it or crash it.")
        self.settings = self.settings.changed(settings)
        self.run(self._start(config or self.settings.capacity_config(or_unknown(self.probe.cores))))

    async def _start(self, config: CapacityConfig) -> None:
        runtime: Runtime | None = None

        def while_alive(listener: Listener) -> Listener:
            return lambda notice: (
                None if runtime and runtime.journal.stopped.done() else listener(notice)
            )

        self._runtime = runtime = await Runtime.start(
            self.store,
            config,
            dict(self.workers),
            self.probe,
            clock=self._clock,
            ids=lambda: f"{self._random.getrandbits(32):08x}",
            listeners=[while_alive(listener) for listener in self._listeners],
            store_id="virtual",
            playback=self._playback,
        )
        self.journal = runtime.journal

    def stop(self, *, wait: bool = True) -> None:
        """Stop the engine in good order."""
        runtime, self._runtime = self.runtime, None
        (self.run if wait else self.background)(runtime.stop())

    def crash(self) -> None:
        """Kill the engine. What it has not committed is lost, and its workers are cancelled."""
        self.journal.stop(Refusal("closed", _KILLED))
        if self._runtime:
            self.stop(wait=False)
        self.advance(0)

    def restart(self, **settings: object) -> None:
        """Stop the engine if it runs, and start it again, with other settings if any are given."""
        if self._runtime:
            self.stop()
        self.start(None, **settings)

    # Time.

    @property
    def now(self) -> int:
        """Milliseconds since the epoch."""
        return round(self._clock() * 1000)

    def _clock(self) -> float:
        return self._clock_s + self.loop.time()

    def advance(self, duration: Duration, unless: Callable[[], object] = bool) -> None:
        """Let this much time pass, or less if `unless` comes true."""
        self._run(unless, duration)

    def until(self, condition: Callable[[], object], within: Duration = DEFAULT_TIMEOUT) -> None:
        if not self._run(condition, within):
            raise AssertionError(f"That did not happen within {_formatted(within)}.")

    def settle(self, within: Duration = DEFAULT_TIMEOUT) -> None:
        """Run until nothing more will happen unless an owner asks for it."""
        runtime = self.runtime
        journal = runtime.journal
        if not self._run(
            lambda: runtime.idle and journal.committed == journal.world.position, within
        ):
            left = [node for node in runtime.world.nodes.values() if node.live or not node.terminal]
            raise AssertionError(f"Not settled within {_formatted(within)}: {left[:10]}")

    def sleep_host(self, duration: Duration) -> None:
        """Suspend the machine: the time of day moves on, and no timer notices."""
        self.step_clock(quantities.seconds(duration))

    def set_clock_back(self, duration: Duration) -> None:
        self.step_clock(-quantities.seconds(duration))

    def step_clock(self, seconds: float) -> None:
        self._clock_s += seconds

    def freeze(self, duration: Duration) -> None:
        """Stop the engine's process for a while: both clocks move on, and its timers are late."""
        self.loop.skip(quantities.seconds(duration))
        self.advance(0)

    # Coroutines.

    def spawn(self, work: Awaitable[T]) -> asyncio.Future[T]:
        """Begin something, such as a call on a claim, without waiting for it."""
        return asyncio.ensure_future(work, loop=self.loop)

    def background(self, work: Awaitable[None]) -> None:
        """Like `spawn`, for work whose result nobody reads. If it fails, so does the test."""

        def ended(future: asyncio.Future[None]) -> None:
            self._background.discard(future)
            if not future.cancelled() and (error := future.exception()):
                self._errors.append(error)

        future = self.spawn(work)
        self._background.add(future)
        future.add_done_callback(ended)

    def run(self, work: Awaitable[T], within: Duration = DEFAULT_TIMEOUT) -> T:
        future = self.spawn(work)
        self.until(future.done, within)
        return future.result()

    def _run(self, condition: Callable[[], object], within: Duration) -> bool:
        self.loop.run_until(lambda: self._fault() or condition(), quantities.seconds(within))
        if fault := self._fault():
            raise fault
        return bool(condition())

    def _fault(self) -> BaseException | None:
        if self.store.violations:
            return Violation("; ".join(self.store.violations[:5]))
        if self._runtime and self._runtime.journal.stopped.done():
            return Violation(self._runtime.journal.stopped.result().message)
        return self._errors[0] if self._errors else None


def _formatted(duration: Duration) -> str:
    return quantities.format_duration(quantities.milliseconds(duration))
