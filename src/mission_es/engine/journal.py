"""From decided to durable. Whatever is decided while a commit is in flight shares the next one."""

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
    """`world` is ahead of the log by the pending events, so no effect may come before `durable`."""

    def __init__(self, world: World, store: Store, clock: Clock) -> None:
        self.world = world
        self.committed = world.position
        self.trouble: Refusal | None = None
        """Why commits are failing, while they are."""
        self.observers: list[Callable[[Record, Touched], None]] = []
        """For metrics, traces and logs: told of each event after the hooks. They only read."""
        self._store, self._clock = store, clock
        self._loop = asyncio.get_running_loop()
        self.stopped: asyncio.Future[Refusal] = self._loop.create_future()
        """Done once nothing can be committed any more, with the reason."""
        self._pending: list[Record] = []
        self._effects: list[Callable[[], object]] = []
        self._effects_in_flight: list[Callable[[], object]] = []
        self._in_flight_since: float | None = None
        self._waiting: set[asyncio.Future[None]] = set()
        self._moved = asyncio.Event()
        """Pulses at each commit, and at the stop."""
        self._wanted = asyncio.Event()

    def start(self, hooks: JournalHooks) -> None:
        """Start the writer task. Nothing may be recorded before this."""
        self._hooks = hooks
        self._writer = self._loop.create_task(self._write())

    def now(self) -> int:
        return round(self._clock() * 1000)

    @property
    def stalled(self) -> bool:
        since = self._in_flight_since
        return bool(self.trouble) or (
            since is not None and self._loop.time() - since > SLOW_COMMIT_S
        )

    def record(self, stream: str, events: Iterable[Event], at: int | None = None) -> None:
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
                self._wanted.set()
        except Exception as error:
            # Memory may be half changed. The log is not, and the next start reads it.
            raise self.crash(error) from error

    def nudge(self) -> None:
        """Run `before_commit` soon, though nothing was recorded."""
        self._wanted.set()

    def after_commit(self, effect: Callable[[], object]) -> None:
        """Call `effect` once all that is recorded so far is committed."""
        if self._pending:
            self._effects.append(effect)
        elif self._in_flight_since is not None:
            self._effects_in_flight.append(effect)
        else:
            effect()

    async def durable(self) -> None:
        if self.committed < self.world.position:
            await self.signal(self.after_commit)

    async def confirm(self) -> None:
        """Wait until the store shows, after this call, that no other engine has taken over."""
        self.nudge()
        await self.signal(self._effects.append)

    async def beyond(self, position: int) -> int:
        """Wait until the log is longer than `position`, and return its length."""
        while self.committed <= position:
            if self.stopped.done():
                raise self.stopped.result()
            await self._moved.wait()
        return self.committed

    async def signal(self, register: Callable[[Callable[[], None]], object]) -> None:
        """Wait for the callback that `register` is given. Raises if the engine stops first."""
        if self.stopped.done():
            raise self.stopped.result()
        future = self._loop.create_future()
        self._waiting.add(future)
        register(lambda: None if future.done() else future.set_result(None))
        try:
            await future
        finally:
            self._waiting.discard(future)

    def crash(self, error: Exception) -> Refusal:
        log.error("The engine stops on an internal error.", exc_info=error)
        return self.stop(Refusal("store-unavailable", f"The engine stopped on a fault: {error!r}."))

    def stop(self, reason: Refusal) -> Refusal:
        if not self.stopped.done():
            self.stopped.set_result(reason)
            self._writer.cancel()
            self._moved.set()
            for future in self._waiting:
                if not future.done():
                    future.set_exception(reason)
        return self.stopped.result()

    async def _write(self) -> None:
        try:
            while True:
                await self._wanted.wait()
                self._hooks.before_commit()
                self._wanted.clear()
                if self._pending or self._effects:
                    await self._commit()
                    await asyncio.sleep(0)  # the quickest workers make the next commit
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
        self._moved.set()
        self._moved.clear()

    async def _append(self, batch: list[Record]) -> None:
        """The batch has its positions already, so trying again can't store it twice."""
        delay_s = 0.0
        while True:
            try:
                await self._store.append(batch)
            except Refusal as refusal:
                if refusal.code != "store-unavailable":
                    raise
                if delay_s and not self.trouble:
                    log.warning("%s Work is held until it is back.", refusal)
                self.trouble = refusal if delay_s else None
                await asyncio.sleep(delay_s)
                delay_s = min(2 * delay_s or 0.05, MAX_RETRY_S)
            else:
                if self.trouble:
                    log.warning("The store is back.")
                self.trouble = None
                return
