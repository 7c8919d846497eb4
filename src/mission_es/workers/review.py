"""The round between a proposed result and a done node: merge it, check it, land it."""

from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.desk import Conflict, Desk
from mission_es.workspace.git import GitError
from mission_es.workspace.rounds import described, turn
from mission_es.workspace.threads import run_uncancellable

MERGES = 5
"""How often one round merges anew because the user has moved the branch meanwhile."""


class ReviewWorker(SupervisedWorker):
    async def run(self, claim: Claim) -> Returned:
        proposal = claim.node.proposal
        with claim.liveness.paused():
            if not claim.mission.created.workspace:
                await self._check(claim, CheckRunner(self, claim))
                return proposal
            try:
                # One at a time, so that what was checked is what lands.
                async with turn(claim.node), turn(claim.mission):
                    await self._land(claim, Desk(self.settings.home, claim.node, claim.id))
            except (GitError, OSError) as error:
                seen = Evidence(error=f"Its work could not be merged. {error}")
                raise Setback("vanished" if claim.attempt.pid else "spawn-failed", seen) from None
        return proposal

    async def _land(self, claim: Claim, desk: Desk) -> None:
        for _ in range(MERGES):
            tip = await run_uncancellable(desk.branch.tip)
            landed = await run_uncancellable(desk.landed)
            commit = tip if landed else await run_uncancellable(desk.candidate, tip)
            if isinstance(commit, Conflict):
                error, _, account = described(commit).partition("\n")
                raise Setback("conflict", Evidence(error=error, output=account or None))
            if claim.node.checks and not landed:
                await self._check_commit(claim, desk, commit)
            if not claim.held:
                return
            if ref := await run_uncancellable(desk.branch.advance, tip, commit):
                if not (landed and claim.node.saved and claim.node.saved.merged):
                    claim.builtin.saved(ref, landed or commit, merged=True)
                await run_uncancellable(desk.clear)
                await run_uncancellable(desk.branch.forget, claim.node.id)
                return
        raise GitError(f"Something else keeps moving {desk.branch.name}.")

    async def _check_commit(self, claim: Claim, desk: Desk, commit: str) -> None:
        errands = CheckRunner(self, claim)
        errands.shown_as = {str(desk.bench.path): str(desk.worktree.path)}
        try:
            await run_uncancellable(desk.bench.create, commit)
            claim.setup.directory = desk.directory_in(desk.bench)
            await errands.set_up("check-failed")
            await self._check(claim, errands)
        finally:
            await run_uncancellable(desk.bench.remove)

    async def _check(self, claim: Claim, errands: CheckRunner) -> None:
        for check in claim.node.checks:
            await errands.run("check", check, "check-failed")
