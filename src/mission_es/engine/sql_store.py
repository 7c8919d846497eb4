"""The engine's `Store` on PostgreSQL or SQLite. `ports.py` documents its methods.

The event store and the read models are synchronous, so this runs them on threads: one for commits,
which must stay in order, and a few for reads.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from mission_es.domain.events import Record
from mission_es.domain.state import Mission, Node
from mission_es.domain.world import World
from mission_es.projections import repair, rows, tables
from mission_es.projections.queries import Queries
from mission_es.projections.waiting_reasons import WaitingReasons
from mission_es.store import schema
from mission_es.store.connection import connect
from mission_es.store.database import MissingTable
from mission_es.store.rewriting import Change
from mission_es.store.writer import Writer

T = TypeVar("T")


class SqlStore:
    queries: Queries

    def __init__(self, url: str | None, home: Path) -> None:
        self.database = connect(url, home)
        self._loop = asyncio.get_running_loop()
        self._commit_thread = ThreadPoolExecutor(1, "mission-commit")
        # Threads of its own, since workers may fill the loop's default pool.
        self._read_threads = ThreadPoolExecutor(4, "mission-read")
        serial = self.database.one_write_at_a_time
        self._other_writes = self._commit_thread if serial else self._read_threads
        self._writer: Writer | None = None
        self._projected = 0
        """The read models' position after this engine's last write."""
        self._waiting_reasons = WaitingReasons()
        self._rows_are_ours = False
        """No other process has written rows since. If one has, every queued node is rewritten."""

    async def open(self, on_doubt: Callable[[], None]) -> World:
        def doubt() -> None:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(on_doubt)

        try:
            world = await self._loop.run_in_executor(self._commit_thread, self._open, doubt)
        except BaseException:
            await self.close()
            raise
        for mission in [mission for mission in world.missions.values() if mission.settled]:
            world.forget(mission)
        self._projected = world.position
        self._waiting_reasons.update(world, world.nodes.values())
        return world

    def _open(self, on_doubt: Callable[[], None]) -> World:
        self.queries = Queries(self.database, in_engine=True)
        self._writer = Writer(self.queries.log, on_doubt)
        self._writer.take()
        schema.prepare(self.database, upgrade=True)
        world = repair.current_world(self.queries.read_models)
        self.database.garbage.reset()  # what was just read stays in use
        return world

    async def append(self, records: Sequence[Record]) -> None:
        assert self._writer
        await self._loop.run_in_executor(self._commit_thread, self._writer.append, records)

    async def rewrite(self, stream: str, change: Change) -> None:
        assert self._writer
        await self._loop.run_in_executor(self._commit_thread, self._writer.rewrite, stream, change)

    async def purge(self, own_tables: Collection[str]) -> None:
        names = [schema.stored_events.name, *tables.metadata.tables, *own_tables]
        await self._loop.run_in_executor(self._other_writes, self.database.purge, names)

    def project(
        self, world: World, missions: Collection[Mission], nodes: Collection[Node]
    ) -> Callable[[], Awaitable[None]]:
        self._waiting_reasons.update(world, nodes)
        moved = self._waiting_reasons.changed(world, everyone=not self._rows_are_ours)
        changed = rows.of_changes(world, missions, dict.fromkeys((*nodes, *moved)))
        position = world.position
        self._rows_are_ours = False  # until this write has succeeded

        async def write() -> None:
            before = await self._write_rows(changed, position)
            self._rows_are_ours = before == self._projected
            self._projected = max(before, position)

        return write

    async def _write_rows(self, changed: rows.Rows, position: int) -> int:
        """Returns the position that the read models had before."""
        models, run = self.queries.read_models, self._loop.run_in_executor
        threads = self._other_writes
        with suppress(MissingTable):
            before = await run(threads, models.write, changed, position)
            if not before.error:
                return before.position
        # Not on the commit thread, since a rebuild may take long. It covers these rows too.
        await run(self._read_threads, repair.catch_up, models)
        return (await run(threads, models.write, changed, position)).position

    async def read(self, query: Callable[[Queries], T]) -> T:
        self.database.garbage.collect_if_due()
        models, bound = self.queries.read_models, partial(query, self.queries)
        return await self._loop.run_in_executor(self._read_threads, repair.run_query, models, bound)

    async def locate(self, prefix: str, owner: str | None) -> tuple[str, str]:
        return await self.read(lambda queries: queries.locate(prefix, owner))

    async def load(self, mission: str) -> Mission:
        return await self.read(lambda queries: queries.log.mission(mission))

    async def known(self, ids: Collection[str]) -> set[str]:
        return await self.read(lambda queries: queries.existing_ids(ids))

    async def close(self) -> None:
        await self._loop.run_in_executor(self._commit_thread, self._close)
        self._commit_thread.shutdown(wait=False)
        self._read_threads.shutdown(wait=False)

    def _close(self) -> None:
        if self._writer:
            self._writer.close()
        self.database.close()
