"""The kinds of worker that every engine can supply. Each is imported when it is first needed."""

from __future__ import annotations

import asyncio
import pkgutil
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

from mission_es.config import mission_environment
from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.state import REVIEW
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Worker

if TYPE_CHECKING:
    from mission_es.processes.ray.cluster import Cluster
    from mission_es.processes.supervised import SupervisedWorker

MIB = 1024**2
NO_ENVIRONMENT = (
    "The environment that it was created in is not kept here. To give it that of your shell, run "
    "`mission wait {id}` in its project."
)

_KINDS = {
    "command": ("mission_es.workers.command:CommandWorker", 16 * MIB),
    "function": ("mission_es.workers.hosted:HostedWorker", 32 * MIB),
    "agent": ("mission_es.workers.agents.worker:AgentWorker", 400 * MIB),
    REVIEW: ("mission_es.workers.review:ReviewWorker", 16 * MIB),
}


def built_in(settings: Settings, cluster: Cluster | None = None) -> dict[str, Worker]:
    return {kind: _LazyWorker(*given, settings, cluster) for kind, given in _KINDS.items()}


def cluster_for(settings: Settings) -> Cluster | None:
    """Where their processes run, if not on this machine."""
    if settings.ray_address is None:
        return None
    from mission_es.processes.ray.cluster import Cluster

    return Cluster(settings)


def runs_processes(created: e.Created) -> bool:
    """Whether the engine starts processes for the mission, which then need its environment."""
    return created.worker.kind in _KINDS or bool(created.check)


async def stop_background_work(workers: Iterable[Worker]) -> None:
    loaded = (worker.loaded for worker in workers if isinstance(worker, _LazyWorker))
    tasks = [task for worker in loaded if worker for task in worker.background]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class _LazyWorker(Worker):
    """Imports its kind on first use, and runs each round in its private copy if it has one."""

    def __init__(self, name: str, memory: int, settings: Settings, cluster: Cluster | None) -> None:
        self.memory = memory
        self._name, self._settings, self._cluster = name, settings, cluster
        self.loaded: SupervisedWorker | None = None

    async def run(self, claim: Claim) -> Returned:
        if self.loaded is None:
            with claim.liveness.paused():
                kind = await asyncio.to_thread(pkgutil.resolve_name, self._name)
            self.loaded = self.loaded or kind(self._settings, self._cluster)
            self.linger_s, self.stop_s = self.loaded.linger_s, self.loaded.stop_s
        if not mission_environment.saved_at(self._settings.home, claim.mission.id):
            reason = NO_ENVIRONMENT.format(id=claim.mission.id)
            claim.builtin.pause_mission(e.Paused(cause="environment", reason=reason))
            return None
        worker = self.loaded
        if claim.attempt.attached:
            from mission_es.workers.attached import AttachedWorker

            worker = AttachedWorker(self._settings)
        with self._cluster.losses_as_restart(claim) if self._cluster else nullcontext():
            if claim.mission.created.workspace or claim.node.worker.sandbox:
                from mission_es.workspace.fence import Fence

                await Fence.of(self._settings, claim).wait(claim)
            if claim.node.is_reviewer:
                from mission_es.workspace.reviewing import run_reviewer

                return await run_reviewer(self.loaded, claim)
            if claim.mission.created.workspace and claim.kind != REVIEW:
                from mission_es.workspace.rounds import run_isolated
                from mission_es.workspace.trial import hold_start

                if not claim.attempt.attached:
                    await hold_start(worker, claim)
                return await run_isolated(worker, claim) if claim.held else None
            if claim.kind == "agent" and claim.node is claim.mission.root:
                from mission_es.workspace.unchanged import is_unchanged

                since_ms = claim.node.created_at
                claim.setup.is_unchanged = partial(is_unchanged, claim.setup.directory, since_ms)
            return await worker.run(claim)

    async def clear(self, claims: Sequence[Claim]) -> None:
        from mission_es.processes.sweep import sweep
        from mission_es.workspace.rounds import put_away
        from mission_es.workspace.trial import SUFFIX

        markers = {claim.id + suffix for claim in claims for suffix in ("", SUFFIX)}
        await sweep(markers.__contains__)
        if self._cluster:
            await self._cluster.sweep(markers)
        for claim in claims:
            if (
                claim.mission.created.workspace
                and claim.kind != REVIEW
                and not claim.node.is_reviewer
            ):
                await put_away(self._settings, claim)
