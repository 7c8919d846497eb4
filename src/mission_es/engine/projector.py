"""The projector keeps the read models close behind the log.

It notes which missions and nodes each event changes, and writes their rows a few times a second, or
at once for a query. A settled mission is dropped from memory once its rows are written.
"""

import asyncio

from mission_es.domain import events as e
from mission_es.domain.evolve import Touched
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node
from mission_es.engine.journal import Journal, log
from mission_es.engine.ports import Store

PERIOD_S = 0.25
"""The least pause between two writes, since most nodes change several times in quick succession."""
PAUSE_FACTOR = 10
"""The pause is at least this many times as long as it took to make the last rows.

Making rows blocks the event loop, and this keeps that under a tenth of its time.
"""


class Projector:
    def __init__(self, journal: Journal, store: Store) -> None:
        self._journal, self._store = journal, store
        self._loop = asyncio.get_running_loop()
        self._position = journal.committed
        """The read models hold every event up to this one."""
        self._changed_missions: dict[Mission, None] = {}
        self._changed_nodes: dict[Node, None] = {}
        """Changed since the last write. These dictionaries are sets that keep their order."""
        self._lock = asyncio.Lock()
        self._stale = asyncio.Event()
        self._pause_s = PERIOD_S
        self._task = self._loop.create_task(self._write_loop())

    def stop(self) -> None:
        self._task.cancel()

    async def sync(self) -> None:
        """Return once the read models hold all that was decided before this call."""
        target = self._journal.world.position
        if self._position < target:
            async with self._lock:
                if self._position < target:
                    await self._write()

    async def load_mission(self, id: str) -> Mission:
        """Bring a settled mission back into memory, where it stays until the caller next awaits."""
        world = self._journal.world
        async with self._lock:
            if id not in world.missions:
                world.add(await self._store.load(id))
                # Counting it as changed lets the next write drop it from memory again.
                self._changed_missions[world.missions[id]] = None
                self._stale.set()
            return world.missions[id]

    async def reload_mission(self, id: str) -> None:
        """Fold a mission in memory again, since its stored events have been rewritten."""
        world = self._journal.world
        async with self._lock:
            await self._write()  # so that no change of the old copy is left to write
            fresh = await self._store.load(id)
            world.forget(world.missions[id])
            world.add(fresh)

    def on_event(self, record: e.Record, touched: Touched) -> None:
        for node in touched:
            self._changed_nodes[node] = None
        if record.stream != e.ENGINE:
            self._changed_missions[self._journal.world.missions[record.stream]] = None
        self._stale.set()

    async def _write_loop(self) -> None:
        lagging = False
        while True:
            await self._stale.wait()
            await asyncio.sleep(self._pause_s)
            try:
                async with self._lock:
                    await self._write()
                lagging = False
            except Refusal as refusal:
                if not (lagging or self._journal.stopped.done()):
                    log.warning("The read models lag behind. %s", refusal)
                lagging = True
            except Exception as error:
                self._journal.crash(error)
            if self._journal.stopped.done():
                return

    async def _write(self) -> None:
        world = self._journal.world
        missions, nodes, position = self._changed_missions, self._changed_nodes, world.position
        self._changed_missions, self._changed_nodes = {}, {}
        self._stale.clear()
        try:
            began = self._loop.time()
            write = self._store.project(world, missions, nodes)
            self._pause_s = max(PERIOD_S, PAUSE_FACTOR * (self._loop.time() - began))
            await self._journal.durable()  # rows must never be ahead of the log
            await write()
        except BaseException:  # keep the changes for the next write
            self._changed_missions |= missions
            self._changed_nodes |= nodes
            self._stale.set()
            raise
        self._position = position
        for mission in missions:
            if mission.settled and mission not in self._changed_missions:
                world.forget(mission)
