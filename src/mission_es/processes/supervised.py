"""What the kinds of worker that run processes have in common."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from mission_es.config.settings import Settings
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback, Worker
from mission_es.processes.masking import Secrets
from mission_es.processes.output import OutputTail
from mission_es.processes.processes import ProcessTree
from mission_es.processes.transcript import DIRECTORY, Transcript
from mission_es.processes.tree import Exit, StartError, Tree
from mission_es.processes.usage import Usage

if TYPE_CHECKING:
    from mission_es.processes.ray.cluster import Cluster


class SupervisedWorker(Worker):
    """The base of the workers that start processes.

    Each process tree has its claim's id in its environment, so that after a crash the next engine
    can find and end it. See `sweep.py`.
    """

    def __init__(self, settings: Settings, cluster: Cluster | None = None) -> None:
        self.settings, self._cluster = settings, cluster
        self.background: set[asyncio.Task[None]] = set()
        """Tasks that may go on after the round that started them. The engine's stop cancels them.
        """

    def transcript(self, claim: Claim, secrets: Secrets) -> Transcript:
        path = self.settings.home / DIRECTORY / f"{claim.id}{claim.setup.suffix}.jsonl"
        return Transcript(path, secrets, max_bytes=self.settings.transcript_size)

    async def start(
        self, claim: Claim, command: Sequence[str], environment: Mapping[str, str]
    ) -> Tree:
        try:
            if self._cluster:
                return await self._cluster.start(claim, command, environment)
            return await ProcessTree.start(
                command,
                cwd=claim.setup.directory,
                env=environment,
                marker=claim.id + claim.setup.suffix,
                confirm=claim.builtin.confirm,
            )
        except StartError as error:
            raise Setback("spawn-failed", Evidence(error=str(error))) from None


async def measure(claim: Claim, tree: Tree, counts: Callable[[Usage], bool]) -> None:
    """Report a tree's CPU and memory to the engine, until cancelled.

    A sample for which `counts` is true is progress, so a worker that computes without printing is
    not taken for stalled.
    """
    while True:
        await asyncio.sleep(claim.liveness.sample_interval_s)
        usage = tree.sample()
        if usage is None:
            claim.builtin.measured(None)
            continue
        claim.builtin.measured(usage.cores, usage.memory_bytes)
        if counts(usage):
            claim.liveness.busy()


def evidence(tail: OutputTail, ending: Exit | None = None, error: str | None = None) -> Evidence:
    """Build the `Evidence` for a failed round. `error` defaults to the one found in the output."""
    error = error or tail.error
    if ending is None:
        return Evidence(error=error, output=str(tail) or None)
    return Evidence(
        error=error or tail.last_line or f"It {ending}.",
        output=str(tail) or None,
        exit_status=ending.status,
        signal=ending.signal_name,
        out_of_memory=ending.out_of_memory or (error or "").startswith("MemoryError") or None,
    )
