"""Keeping secrets out of what an embedder's own workers return, raise and ask for."""

from collections.abc import Sequence

from mission_es.domain.requests import GiveUp
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.dispatcher import evidence_of
from mission_es.engine.worker import Returned, Setback, Worker
from mission_es.processes.masking import Mask


class MaskingWorker(Worker):
    def __init__(self, worker: Worker, mask: Mask) -> None:
        self._worker, self._mask = worker, mask
        self.linger_s, self.stop_s, self.memory = worker.linger_s, worker.stop_s, worker.memory

    async def run(self, claim: Claim) -> Returned:
        # If the worker asks for its environment, this is replaced by a mask of those secrets too.
        claim.setup.mask = self._mask
        try:
            returned = await self._worker.run(claim)
        except Setback as setback:
            setback.evidence = setback.evidence and _masked(setback.evidence, claim.setup.mask)
            raise
        except (Exception, SystemExit) as error:
            if not claim.held:
                raise
            raise Setback("vanished", _masked(evidence_of(error), claim.setup.mask)) from None
        if isinstance(returned, GiveUp) and isinstance(returned.reason, str):
            return GiveUp(claim.setup.mask(returned.reason))
        return claim.setup.mask(returned) if isinstance(returned, str) else returned

    async def reach(self, claim: Claim) -> bool:
        return await self._worker.reach(claim)

    async def clear(self, claims: Sequence[Claim]) -> None:
        await self._worker.clear(claims)


def _masked(evidence: Evidence, mask: Mask) -> Evidence:
    return evidence.model_copy(update={n: mask(v) for n, v in evidence if isinstance(v, str)})
