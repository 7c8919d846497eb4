"""Carrying on with an incident on a real engine, for workers and checks that are processes."""

import asyncio
import io
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from mission_es.app.engine import Engine
from mission_es.audit.export import incident as incidents
from mission_es.config.project import checkout_top
from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.decide import plan
from mission_es.domain.state import Mission
from mission_es.domain.values import NewNode, Value, WorkerSpec, Workspace
from mission_es.workers.function import Function
from mission_es.workspace.branch import private_refs
from mission_es.workspace.git import Git, identity

_BLAMELESS = ("restart", "conflict", "unconfirmed", "copy-lost")
"""The causes of a further round that a sound worker meets too."""


def went_wrong(event: e.Event | None) -> bool:
    """Whether the event ends an attempt badly, by the worker's own fault."""
    return isinstance(event, e.GaveUp) or (
        isinstance(event, e.Reclaimed) and bool(event.counts) and event.cause not in _BLAMELESS
    )


@dataclass(frozen=True, slots=True)
class RealRun:
    """What replaces the recorded workers and checks. Nothing that the export names is run."""

    spec: WorkerSpec
    function: Function | None
    check: str | None
    setup: str | None
    directory: Path
    timeout_s: float
    settings: Mapping[str, object]

    def run(self, records: Sequence[e.Record]) -> incidents.Incident:
        """Run on from one mission's records, until it ends or an attempt goes wrong."""
        created = records[0].event
        assert isinstance(created, e.Created)
        with TemporaryDirectory(prefix="mission-") as scratch, ThreadPoolExecutor(1) as thread:
            directory, copy, workspace = self.directory.resolve(), Path(scratch, "work"), None
            if recorded := created.workspace:  # its workers never wrote in the owner's checkout
                directory = _copied(directory, copy)
                # Later records name commits and private copies that only the real run had.
                if not any(isinstance(record.event, e.Dispatched) for record in records):
                    base = _new_base(copy, created.root.id)
                    workspace = Workspace(
                        repository=str(copy.resolve()),
                        base=base,
                        setup=self.setup,
                        protect=recorded.protect,
                    )
            if self.setup and not workspace:
                _call(["sh", "-c", self.setup], directory, self.timeout_s)
            changed = [
                replace(r, event=self._changed(r.event, directory.resolve(), workspace))
                for r in records
            ]
            # On a thread, since the caller may be an async test.
            return thread.submit(asyncio.run, self._run(changed, Path(scratch, "home"))).result()

    def _changed(self, event: e.Event, directory: Path, workspace: Workspace | None) -> e.Event:
        event = cast(e.Event, _without_own_workers(event))
        if not isinstance(event, e.Created | e.Reconfigured):
            return event
        update: dict[str, object] = {
            "worker": self.spec,
            "profiles": event.profiles and dict.fromkeys(event.profiles, self.spec),
            "check": self.check,
            "limits": event.limits.model_copy(update={"answer_within_ms": 0}),
            "budget": None,
        }
        if isinstance(event, e.Created):
            update |= {"directory": str(directory), "workspace": workspace}
            update |= dict.fromkeys(("fallback", "reviewer", "pull_request", "synced_copy"))
        return event.model_copy(update=update)

    async def _run(self, records: Sequence[e.Record], home: Path) -> incidents.Incident:
        def is_decided(mission: Mission) -> bool:
            attempts = (a for node in mission.nodes.values() for a in node.attempts[-1:])
            new = (attempt for attempt in attempts if attempt.version > len(records))
            stopped = mission.root.terminal or mission.paused is not None
            return stopped or any(went_wrong(attempt.ending) for attempt in new)

        settings = Settings().changed({"home": home, "memory_floor": 0, **self.settings})
        async with Engine(worker=self.function, settings=settings) as engine:
            id = (await engine.import_mission(records)).id
            mission = (await engine.find(id)).mission
            if not (mission.root.terminal or mission.plan_waits):
                await engine.resume(id)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.timeout_s):
                    while mission.plan_waits or not is_decided(mission):
                        if mission.plan_waits:
                            await engine.approve(id, plan=plan.identity(mission))
                        else:
                            await engine.runtime.until(mission, is_decided)
            return incidents.read(io.BytesIO(await engine.export(id)))


def _without_own_workers(value: Any) -> Any:
    """An event, or a part of one, whose new nodes all have the mission's worker."""
    if isinstance(value, NewNode):
        return value.model_copy(update={"worker": None})
    if isinstance(value, Value):
        return value.model_copy(update={name: _without_own_workers(part) for name, part in value})
    return tuple(map(_without_own_workers, value)) if isinstance(value, tuple) else value


def _copied(directory: Path, copy: Path) -> Path:
    """The directory's place in a copy of the whole checkout that it lies in."""
    top = checkout_top(directory) or directory
    shutil.copytree(top, copy, symlinks=True)
    # In a linked worktree that file leads to the owner's index and branch.
    if (copy / ".git").is_file():
        (copy / ".git").unlink()
        _call(["git", "clone", "--quiet", "--bare", "--shared", str(top), ".git"], copy)
        _call(["git", "config", "core.bare", "false"], copy)
        _call(["git", "reset", "--quiet"], copy)
    return copy / directory.relative_to(top)


def _new_base(copy: Path, mission: str) -> str:
    """Commit all of the copy, since a fix may be uncommitted, and drop the real run's refs."""
    git = Git(copy)
    git("init", "--quiet")
    refs = (f"refs/heads/mission/{mission}", private_refs(mission))
    git("add", "--all")
    who = (f"{name}={value}" for name, value in identity(git.config()).items())
    parents = [head] if (head := git.resolve("HEAD^{commit}")) else []
    base = git.configured(*who).commit(git("write-tree"), parents, "The checkout under test\n")
    git("update-ref", "--no-deref", "HEAD", base)
    old = git("for-each-ref", "--format=delete %(refname)", *refs)
    git("update-ref", "--stdin", feed=old and f"{old}\n")
    return base


def _call(words: list[str], directory: Path, timeout_s: float | None = None) -> None:
    """Its output goes to the test's, where pytest shows it on a failure."""
    subprocess.run(words, cwd=directory, stdin=subprocess.DEVNULL, timeout=timeout_s, check=True)
