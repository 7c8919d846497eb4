"""The kinds of worker that every engine can supply. Each is imported when it is first needed."""

from __future__ import annotations

import asyncio
import pkgutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from mission_es.config.settings import Settings
from mission_es.domain.state import REVIEW, Mission, Notice
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal
from mission_es.engine.ports import Listener
from mission_es.engine.worker import Returned, Worker

if TYPE_CHECKING:
    from mission_es.processes.ray.cluster import Cluster
    from mission_es.processes.supervised import SupervisedWorker

MIB = 1024**2

_KINDS = {
    "command": ("mission_es.workers.command:CommandWorker", 16 * MIB),
    "function": ("mission_es.workers.hosted:HostedWorker", 32 * MIB),
    "agent": ("mission_es.workers.agents.worker:AgentWorker", 400 * MIB),
    REVIEW: ("mission_es.workers.review:ReviewWorker", 16 * MIB),
}


def built_in(settings: Settings, cluster: Cluster | None = None) -> dict[str, Worker]:
    return {kind: _Deferred(*given, settings, cluster) for kind, given in _KINDS.items()}


def cluster_for(settings: Settings) -> Cluster | None:
    """Where their processes run, if not on this machine."""
    if settings.ray_address is None:
        return None
    from mission_es.processes.ray.cluster import Cluster

    return Cluster(settings)


def janitors(
    settings: Settings, mission: Mission, journal: Callable[[], Journal]
) -> list[Listener]:
    """What clears a mission's worktrees when it ends. As a listener, it outlasts a restart."""

    async def janitor(notice: Notice) -> None:
        from mission_es.workspace.rounds import tidy

        if notice.kind == "ended":
            await tidy(settings, mission, journal())

    return [janitor] if mission.created.workspace else []


class _Deferred(Worker):
    def __init__(self, name: str, memory: int, settings: Settings, cluster: Cluster | None) -> None:
        self.memory = memory
        self._name, self._settings, self._cluster = name, settings, cluster
        self._worker: SupervisedWorker | None = None

    async def run(self, claim: Claim) -> Returned:
        if self._worker is None:
            with claim.liveness.paused():
                kind = await asyncio.to_thread(pkgutil.resolve_name, self._name)
            self._worker = self._worker or kind(self._settings, self._cluster)
            self.linger_s, self.stop_s = self._worker.linger_s, self._worker.stop_s
        with self._cluster.forgiving(claim) if self._cluster else nullcontext():
            if claim.mission.created.workspace and claim.kind != REVIEW:
                from mission_es.workspace.rounds import run_isolated

                return await run_isolated(self._worker, claim)
            return await self._worker.run(claim)

    async def clear(self, claims: Sequence[Claim]) -> None:
        from mission_es.processes.sweep import sweep
        from mission_es.workspace.rounds import put_away

        await sweep({claim.id for claim in claims}.__contains__)
        if self._cluster:
            await self._cluster.sweep([claim.id for claim in claims])
        for claim in claims:
            if claim.mission.created.workspace and claim.kind != REVIEW:
                await put_away(self._settings, claim)
