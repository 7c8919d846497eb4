"""The kinds of worker that every engine can supply. Each is imported when it is first needed."""

import asyncio
import pkgutil
from collections.abc import Sequence

from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Worker
from mission_es.settings import Settings

MIB = 1024**2

_KINDS = {
    "command": ("mission_es.workers.command:CommandWorker", 16 * MIB),
    "function": ("mission_es.workers.hosted:HostedWorker", 32 * MIB),
    "agent": ("mission_es.workers.agents.worker:AgentWorker", 400 * MIB),
}


def built_in(settings: Settings) -> dict[str, Worker]:
    return {kind: _Deferred(name, memory, settings) for kind, (name, memory) in _KINDS.items()}


class _Deferred(Worker):
    def __init__(self, name: str, memory: int, settings: Settings) -> None:
        self.memory = memory
        self._name, self._settings = name, settings
        self._worker: Worker | None = None

    async def run(self, claim: Claim) -> Returned:
        if self._worker is None:
            kind = await asyncio.to_thread(pkgutil.resolve_name, self._name)
            self._worker = self._worker or kind(self._settings)
            self.linger_s, self.stop_s = self._worker.linger_s, self._worker.stop_s
            claim.busy()
        return await self._worker.run(claim)

    async def clear(self, claims: Sequence[Claim]) -> None:
        from mission_es.workers.sweep import sweep

        await sweep({claim.id for claim in claims}.__contains__)
