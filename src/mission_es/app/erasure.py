"""Erasing a mission's texts from the state directory, the log and the read models.

`erasing` is committed first, and lets the database accept the rewrite. `erased` closes it. Every
step between them can be repeated, so an engine that finds an erasure open finishes it. The
engine's own stream gets the same two events if it quotes an error of the mission's agents.
"""

import asyncio
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from mission_es.audit.export import redaction
from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.engine.journal import log
from mission_es.engine.runtime import Runtime
from mission_es.engine.sql_store import SqlStore
from mission_es.processes import transcript
from mission_es.projections.own import OwnProjectionRunner, ProjectionFailed, ProjectionSpec
from mission_es.projections.read_models import ReadModels
from mission_es.workspace.files import delete

_ID = re.compile(rb"\b[0-9a-f]{8}\b")


class Eraser:
    def __init__(
        self, runtime: Runtime, store: SqlStore, home: Path, projections: Sequence[ProjectionSpec]
    ) -> None:
        self._runtime, self._store, self._home = runtime, store, home
        self._projections = projections
        self._lock = asyncio.Lock()

    async def finish_open_erasures(self) -> None:
        for mission in list(self._runtime.world.missions.values()):
            if mission.erasure == "begun":
                try:
                    await self.finish(mission.id)
                except Refusal as refusal:  # which must not keep the other missions from running
                    log.warning("Repeat `mission erase %s`: %s", mission.id, refusal)

    async def finish(self, id: str) -> None:
        """Call it once the mission's `erasing` is committed."""
        runtime = self._runtime
        async with self._lock:
            mission = (await runtime.node(id)).mission
            await asyncio.to_thread(self._delete_files, id, set(mission.nodes))
            if mission.erasure == "begun":
                await self._erase_outages(id)
                await self._store.rewrite(id, redaction.erased)
                await runtime.projector.reload_mission(id)
                runtime.journal.record(id, [e.Erased()])
                await runtime.projector.sync()
            own_tables, failures = await asyncio.to_thread(self._rebuild_projections)
            try:
                await self._store.purge(own_tables)
            except Refusal as refusal:
                raise Refusal(
                    refusal.code,
                    f"Mission {id} is erased, but its old rows are still in the database's files; "
                    f"erase it again later. {refusal.message}",
                ) from None
            if failures:
                raise Refusal(
                    "store-unavailable",
                    f"Mission {id} is erased, but a projection may still have its texts; "
                    f"mend that and erase it again. {' '.join(failures)}",
                )

    def _rebuild_projections(self) -> tuple[list[str], list[str]]:
        """The user's own may have copied the texts. Returns their tables, and their errors."""
        names, failures = [], []
        for spec in self._projections:
            runner = OwnProjectionRunner(ReadModels(self._store.queries.log), spec)
            try:
                if tables := runner.table_names():  # with none, it would only repeat its work
                    runner.rebuild()
                    names += tables
            except ProjectionFailed as failure:
                failures.append(str(failure))
        return names, failures

    async def _erase_outages(self, id: str) -> None:
        journal, read = self._runtime.journal, self._store.read
        own = await read(lambda queries: queries.log.stream(id))
        met = await read(lambda queries: redaction.outages_met(own, queries.log.stream(e.ENGINE)))
        if not met:
            return
        journal.record(e.ENGINE, [next(r.event for r in own if isinstance(r.event, e.Erasing))])
        await journal.durable()
        await self._store.rewrite(e.ENGINE, partial(redaction.erased_outages, met))
        outages = journal.world.engine.outages
        outages |= {name: redaction.erased_outage(each, met) for name, each in outages.items()}
        journal.record(e.ENGINE, [e.Erased()])

    def _delete_files(self, mission: str, nodes: Collection[str]) -> None:
        """In each folder of the state directory, a mission's own files are named by its id."""
        home = self._home
        own = [*home.glob(f"*/{mission}"), *home.glob(f"*/{mission}.*")]
        # A transcript is named STORE-NODE-ATTEMPT.
        own += (
            path
            for path in home.glob(f"{transcript.DIRECTORY}/*-*-*")
            if path.name.split("-")[1] in nodes
        )
        for path in own:
            delete(path)
            if path.exists():
                raise Refusal(
                    "store-unavailable", f"{path} can't be deleted; mend that and repeat."
                )
        for path in home.glob("engines/*.log"):
            _blank_lines(path, nodes)


def _blank_lines(path: Path, nodes: Collection[str]) -> None:
    """Overwrite the lines that name a node. In place, since an engine may be appending."""
    with path.open("rb") as reading, path.open("r+b") as writing:
        offset = 0
        for line in reading:
            if any(id.decode() in nodes for id in _ID.findall(line)):
                writing.seek(offset)
                writing.write(b" " * len(line.rstrip(b"\n")))
            offset += len(line)
