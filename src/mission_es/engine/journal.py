"""The journal applies decided events to the engine's state, and commits them to the store.

`record` gives each event its position and applies it at once, so the next decision sees it. One
task commits in the background, and all that is recorded while a commit is in flight shares the next
one. So the state in memory is ahead of the log, and anything that the outside can see must wait
for `after_commit` or `durable`.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Protocol

from mission_es.domain.events import Event, Record
from mission_es.domain.evolve import Touched
from mission_es.domain.refusal import Refusal
from mission_es.domain.world import World
from mission_es.engine.ports import Clock, Store

log = logging.getLogger("mission_es")

SLOW_COMMIT_S = 1.0
MAX_RETRY_S = 1.0


class JournalHooks(Protocol):
    """The engine's reactions to what is recorded. `flow.py` has them, in order."""

    def on_event(self, record: Record, touched: Touched) -> None: ...

    def before_commit(self) -> None: ...


class Journal:
    def __init__(self, world: World, store: Store, clock: Clock) -> None:
        self.world = world
        """The state after every recorded event, committed or not."""
        self.committed = world.position
        """The position of the last event that is safely in the store."""
        self.store_error: Refusal | None = None
        """Why commits are failing. None while they succeed."""
        self.observers: list[Callable[[Record, Touched], None]] = []
        """For metrics, traces and logs: told of each event after the hooks. They only read."""
        self._store, self._clock = store, clock
        self._loop = asyncio.get_running_loop()
        self.stopped: asyncio.Future[Refusal] = self._loop.create_future()
        """Done once nothing can be committed any more, with the reason."""
        self._pending: list[Record] = []
        """Recorded, and not yet sent to the store."""
        self._effects: list[Callable[[], object]] = []
        """To be called after the next commit."""
        self._effects_in_flight: list[Callable[[], object]] = []
        """To be called after the commit that is under way."""
        self._in_flight_since: float | None = None
        self._waiters: set[asyncio.Future[None]] = set()
        self._commit_done = asyncio.Event()
        """Set and cleared again at each commit. It stays set once the journal has stopped."""
        self._commit_requested = asyncio.Event()

    def start(self, hooks: JournalHooks) -> None:
        """Start the task that commits. Nothing may be recorded before this."""
        self._hooks = hooks
        self._commit_task = self._loop.create_task(self._commit_loop())

    def now(self) -> int:
        """Milliseconds since the epoch."""
        return round(self._clock() * 1000)

    @property
    def stalled(self) -> bool:
        """Whether commits are failing, or the current one is taking long."""
        since = self._in_flight_since
        return bool(self.store_error) or (
            since is not None and self._loop.time() - since > SLOW_COMMIT_S
        )

    def record(self, stream: str, events: Iterable[Event], at: int | None = None) -> None:
        """Apply the events now, and queue them for the next commit."""
        if self.stopped.done():
            raise self.stopped.result()
        world, at = self.world, self.now() if at is None else at
        try:
            for event in events:
                record = world.next_record(stream, event, at)
                touched = world.apply(record)
                self._pending.append(record)
                self._hooks.on_event(record, touched)
                for observe in self.observers:
                    observe(record, touched)
                self._commit_requested.set()
        except Exception as error:
            # The state may be half changed, so stop. The next engine starts from the log.
            raise self.crash(error) from error

    def request_commit(self) -> None:
        """Run `before_commit` soon, though nothing was recorded."""
        self._commit_requested.set()

    def after_commit(self, effect: Callable[[], object]) -> None:
        """Call `effect` once all that is recorded so far is committed."""
        if self._pending:
            self._effects.append(effect)
        elif self._in_flight_since is not None:
            self._effects_in_flight.append(effect)
        else:
            effect()

    async def durable(self) -> None:
        """Wait until all that is recorded so far is committed."""
        if self.committed < self.world.position:
            await self.wait_for_callback(self.after_commit)

    async def confirm(self) -> None:
        """Wait until the store shows, after this call, that no other engine has taken over."""
        self.request_commit()
        await self.wait_for_callback(self._effects.append)

    async def wait_past(self, position: int) -> int:
        """Wait until the log is longer than `position`, and return its length."""
        while self.committed <= position:
            if self.stopped.done():
                raise self.stopped.result()
            await self._commit_done.wait()
        return self.committed

    async def wait_for_callback(self, register: Callable[[Callable[[], None]], object]) -> None:
        """Pass `register` a callback, and wait for its call. Raises if the engine stops first."""
        if self.stopped.done():
            raise self.stopped.result()
        future = self._loop.create_future()
        self._waiters.add(future)
        register(lambda: None if future.done() else future.set_result(None))
        try:
            await future
        finally:
            self._waiters.discard(future)

    def crash(self, error: Exception) -> Refusal:
        """Stop because of a bug. Returns the refusal that callers get from now on."""
        log.error("The engine stops on an internal error.", exc_info=error)
        return self.stop(Refusal("store-unavailable", f"The engine stopped on a fault: {error!r}."))

    def stop(self, reason: Refusal) -> Refusal:
        """Commit nothing more, and fail everybody who waits. The first reason given stays."""
        if not self.stopped.done():
            self.stopped.set_result(reason)
            self._commit_task.cancel()
            self._commit_done.set()
            for future in self._waiters:
                if not future.done():
                    future.set_exception(reason)
        return self.stopped.result()

    async def _commit_loop(self) -> None:
        try:
            while True:
                await self._commit_requested.wait()
                self._hooks.before_commit()
                self._commit_requested.clear()
                if self._pending or self._effects:
                    await self._commit()
                    # Let the workers that were just started run, so that the results of
                    # those that end at once are in the next commit.
                    await asyncio.sleep(0)
        except Refusal as refusal:
            log.error("%s", refusal)
            self.stop(refusal)
        except Exception as error:
            self.crash(error)

    async def _commit(self) -> None:
        batch, self._pending = self._pending, []
        self._effects_in_flight, self._effects = self._effects, []
        self._in_flight_since = self._loop.time()
        await self._append(batch)
        self._in_flight_since, self.committed = None, self.committed + len(batch)
        effects, self._effects_in_flight = self._effects_in_flight, []
        for effect in effects:
            effect()
        self._commit_done.set()
        self._commit_done.clear()

    async def _append(self, batch: list[Record]) -> None:
        """Try until the store takes the batch. It has its positions, so it can't be stored twice.

        The first failure is retried at once and not reported: it is usually a dropped connection.
        """
        delay_s = 0.0
        while True:
            try:
                await self._store.append(batch)
            except Refusal as refusal:
                if refusal.code != "store-unavailable":
                    raise
                if delay_s and not self.store_error:
                    log.warning("%s Work is held until it is back.", refusal)
                self.store_error = refusal if delay_s else None
                await asyncio.sleep(delay_s)
                delay_s = min(2 * delay_s or 0.05, MAX_RETRY_S)
            else:
                if self.store_error:
                    log.warning("The store is back.")
                self.store_error = None
                return
