"""Building an engine from its parts, starting it and stopping it. `flow.py` has what is between."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Self

from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import CapacityConfig
from mission_es.domain.world import World
from mission_es.engine.admitter import Admitter
from mission_es.engine.claim import Claim, EnvironmentSource
from mission_es.engine.dispatcher import Dispatcher
from mission_es.engine.flow import Flow
from mission_es.engine.ids import IdPool, random_id
from mission_es.engine.journal import Journal
from mission_es.engine.memory import MemoryGauge
from mission_es.engine.notifier import Notifier
from mission_es.engine.observed_clock import ObservedClock
from mission_es.engine.playback import Playback
from mission_es.engine.ports import Clock, Listener, MissionListeners, Probe, Store
from mission_es.engine.projector import Projector
from mission_es.engine.services import Services
from mission_es.engine.tokens import ClaimTokens
from mission_es.engine.waiters import Waiters
from mission_es.engine.watchdog import Watchdog
from mission_es.engine.worker import Worker

SHUTDOWN_GRACE_S = 2.0
"""At a stop, the time for workers that have ended their round, and for notices being sent."""
FINAL_COMMIT_TIMEOUT_S = 10.0


async def _no_environment(claim: Claim) -> dict[str, str]:
    return {}


async def _load_ended_batch_members(world: World, store: Store) -> None:
    """What they spent still counts against the budget that they share with the others."""
    members = {id for mission in world.missions.values() for id in mission.created.batch or ()}
    # An imported mission may have come without the rest of its batch.
    for id in await store.known(members - world.missions.keys()) if members else ():
        world.join_batch(await store.load(id))


class Runtime:
    """The parts of a running engine, wired to each other. Made by `Runtime.start`."""

    def __init__(
        self,
        journal: Journal,
        store: Store,
        workers: Mapping[str, Worker],
        probe: Probe,
        ids: IdPool,
        notifier: Notifier,
        environment: EnvironmentSource,
        playback: Playback | None,
    ) -> None:
        self.journal, self.store, self.ids = journal, store, ids
        self.world: World = journal.world
        observed_clock = ObservedClock()
        memory, waiters = MemoryGauge(probe, observed_clock), Waiters(journal)
        services = Services(journal, observed_clock, ids, ClaimTokens(), memory, waiters)
        self.queue = queue = Queue(self.world)
        self.dispatcher = dispatcher = Dispatcher(services, workers, environment)
        self.projector = Projector(journal, store)
        self._notifier, self._waiters = notifier, waiters
        self._watchdog = Watchdog(services, queue, dispatcher.claims, notifier, probe)
        may_admit = playback.may_admit if playback else None
        admitter = Admitter(journal, queue, memory, dispatcher, may_admit)
        self._flow = Flow(
            queue, admitter, dispatcher, notifier, self.projector, self._watchdog, waiters
        )
        journal.start(self._flow)

    @classmethod
    async def start(
        cls,
        store: Store,
        capacity: CapacityConfig | Callable[[], Awaitable[CapacityConfig]],
        workers: Mapping[str, Worker],
        probe: Probe,
        *,
        clock: Clock = time.time,
        ids: Callable[[], str] = random_id,
        listeners: Sequence[Listener] = (),
        url_senders: MissionListeners = lambda _: (),
        worker_environment: EnvironmentSource = _no_environment,
        store_id: str | None = None,
        release: str = "",
        playback: Playback | None = None,
        dispatch: bool = True,
    ) -> Self:
        """Become the store's writer, recover what an earlier engine left, and begin to dispatch.

        If finding the `capacity` takes work, as joining a cluster does, pass a
        function: it is called once this engine has the store. `store_id` is used only if the store
        is new. `release` is recorded for whoever reads the log later. Without `dispatch`, nothing
        is dispatched until `begin_dispatching`.
        """

        def on_doubt() -> None:
            # The writer's lock may be lost. The next commit takes it again, or finds that another
            # engine has the store, so give it something to commit.
            with suppress(Refusal):
                for journal in opened:
                    journal.record(e.ENGINE, [e.ConnectionLost()])

        opened: list[Journal] = []
        world = await store.open(on_doubt)
        try:
            await _load_ended_batch_members(world, store)
            capacity = capacity if isinstance(capacity, CapacityConfig) else await capacity()
        except BaseException:
            await store.close()
            raise
        journal = Journal(world, store, clock)
        opened.append(journal)
        id_pool, notifier = IdPool(world, store, ids), Notifier(journal, listeners, url_senders)
        self = cls(journal, store, workers, probe, id_pool, notifier, worker_environment, playback)
        engine, crashed = world.engine, world.engine.running
        started = e.EngineStarted(
            store=engine.store or store_id or secrets.token_hex(6),
            room=capacity,
            kinds=tuple(sorted(workers)),
            outages=tuple(engine.outages.values()),
            release=release,
        )
        try:
            # This event takes the position at which an older engine would write next. The store
            # refuses a position twice, so that engine can commit nothing more.
            journal.record(e.ENGINE, [started])
            await journal.durable()
            if playback:
                playback.prepare(journal)
            await self.dispatcher.recover(crashed)
            for node in world.nodes.values():
                self.queue.update(node, journal.now())
            if dispatch:
                self.begin_dispatching()
            await journal.durable()
        except BaseException:
            await self._close()
            raise
        return self

    def begin_dispatching(self) -> None:
        self._flow.phase = "running"
        self.journal.request_commit()

    async def stop(self) -> None:
        try:
            self._watchdog.stop()
            with suppress(Refusal):
                self._watchdog.record_gap()
            self._flow.phase = "stopping"
            await self.dispatcher.shut_down(SHUTDOWN_GRACE_S)
            with suppress(Refusal, TimeoutError):  # a notice leaves only after its commit
                await asyncio.wait_for(self.journal.durable(), FINAL_COMMIT_TIMEOUT_S)
            await self._notifier.stop(SHUTDOWN_GRACE_S)
            with suppress(Refusal, TimeoutError):  # the next start recovers as from a crash
                self.journal.record(e.ENGINE, [e.EngineStopped()])
                async with asyncio.timeout(FINAL_COMMIT_TIMEOUT_S):
                    await self.journal.durable()
                    await self.projector.sync()
        finally:
            await self._close()

    async def _close(self) -> None:
        self.journal.stop(Refusal("closed", "The engine has stopped; unfinished work is kept."))
        self._watchdog.stop()
        self.projector.stop()
        await self._notifier.stop(0)
        await self.store.close()

    def hold_timers(self, held: bool) -> None:
        """For a replay: keep time alone from ending questions and missions, or from reserving."""
        self._watchdog.enforces_deadlines = self.queue.may_reserve = not held

    @property
    def idle(self) -> bool:
        """Nothing will happen until an owner gives a command."""
        kinds = self.world.engine.kinds
        return not self.dispatcher.claims and not any(
            mission.notices
            or (not mission.paused and any(self._can_run(n, kinds) for n in mission.nodes.values()))
            for mission in self.world.missions.values()
        )

    @staticmethod
    def _can_run(node: Node, kinds: Sequence[str]) -> bool:
        ready = not (node.terminal or node.awaited) and all(n.terminal for n in node.after)
        return ready and node.worker_kind in kinds

    async def node(self, id: str, owner: str | None = None) -> Node:
        """A node by its id or a unique prefix. It stays in memory until the caller next awaits."""
        if node := self.world.nodes.get(id):
            return node
        await self.projector.sync()
        mission, id = await self.store.locate(id, owner)
        return (await self.projector.load_mission(mission)).nodes[id]

    async def until(self, mission: Mission, condition: Callable[[Mission], object]) -> None:
        """Wait for an event after which the condition holds. That event is not committed yet."""
        await self._waiters.until(mission, condition)
