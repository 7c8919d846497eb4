"""Carrying on with an incident on a real engine, for workers and checks that are processes."""

import asyncio
import io
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mission_es.app.engine import Engine
from mission_es.audit.export import incident as incidents
from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.state import Mission
from mission_es.domain.values import NewNode, WorkerSpec
from mission_es.workers.function import Function


def went_wrong(event: e.Event | None) -> bool:
    """Whether the event ends an attempt badly. A pause, a restart or a cancel does not."""
    return isinstance(event, e.GaveUp) or (
        isinstance(event, e.Reclaimed) and bool(event.counts) and event.cause != "restart"
    )


@dataclass(frozen=True, slots=True)
class RealRun:
    """What replaces the recorded workers and checks. Nothing that the export names is run."""

    spec: WorkerSpec
    function: Function | None
    check: str | None
    directory: Path
    timeout_s: float
    settings: Mapping[str, object]

    def run(self, records: Sequence[e.Record]) -> incidents.Incident:
        """Run on from one mission's records, until it ends or an attempt goes wrong."""
        created = records[0].event
        assert isinstance(created, e.Created)
        with TemporaryDirectory(prefix="mission-") as scratch, ThreadPoolExecutor(1) as thread:
            directory = self.directory.resolve()
            if created.workspace:  # its workers never wrote in the owner's checkout
                directory = shutil.copytree(directory, Path(scratch, "work"), symlinks=True)
            changed = [replace(r, event=self._changed(r.event, directory)) for r in records]
            # On a thread, since the caller may be an async test.
            return thread.submit(asyncio.run, self._run(changed, Path(scratch, "home"))).result()

    def _changed(self, event: e.Event, directory: Path) -> e.Event:
        if isinstance(event, e.Created):
            update = {
                "worker": self.spec,
                "root": event.root.model_copy(update={"worker": None}),
                "profiles": event.profiles and dict.fromkeys(event.profiles, self.spec),
                "check": self.check,
                "directory": str(directory),
                "limits": event.limits.model_copy(update={"answer_within_ms": 0}),
                **dict.fromkeys(("workspace", "budget")),
            }
            return event.model_copy(update=update)
        if isinstance(event, e.Decomposed):
            children = tuple(
                child.model_copy(update={"worker": None}) if isinstance(child, NewNode) else child
                for child in event.children
            )
            return event.model_copy(update={"children": children})
        return event

    async def _run(self, records: Sequence[e.Record], home: Path) -> incidents.Incident:
        def is_decided(mission: Mission) -> bool:
            attempts = (a for node in mission.nodes.values() for a in node.attempts[-1:])
            new = (attempt for attempt in attempts if attempt.version > len(records))
            stopped = mission.root.terminal or mission.paused is not None
            return stopped or any(went_wrong(attempt.ending) for attempt in new)

        settings = Settings().changed({"home": home, "memory_floor": 0, **self.settings})
        async with Engine(worker=self.function, settings=settings) as engine:
            id = (await engine.import_mission(records)).id
            if not (await engine.find(id)).terminal:
                await engine.resume(id)
            mission = (await engine.find(id)).mission
            with suppress(TimeoutError):
                async with asyncio.timeout(self.timeout_s):
                    if not is_decided(mission):
                        await engine.runtime.until(mission, is_decided)
            return incidents.read(io.BytesIO(await engine.export(id)))
