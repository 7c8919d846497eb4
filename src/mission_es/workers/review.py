"""The round between a proposed result and a done node: merge it, check it, land it."""

from mission_es.domain.decide import review
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.fence import Fence
from mission_es.workspace.git import GitError
from mission_es.workspace.landing import Candidate, Landing
from mission_es.workspace.node_workspace import NodeWorkspace
from mission_es.workspace.rounds import check_copy, turn
from mission_es.workspace.threads import run_uncancellable

MAX_MERGE_TRIES = 5
"""How often one round tries to merge, if the owner keeps moving the mission's branch meanwhile."""


class ReviewWorker(SupervisedWorker):
    async def run(self, claim: Claim) -> Returned:
        proposal = claim.node.proposal
        with claim.liveness.paused():
            if not claim.mission.created.workspace:
                await self._check(claim, CheckRunner(self, claim))
                return proposal
            try:
                # The mission's lock lets only one node merge at a time, so the commit that
                # passed the check is the one that lands on the branch.
                async with turn(claim.node), turn(claim.mission):
                    await self._land(claim)
            except (GitError, OSError) as error:
                seen = Evidence(error=f"Its work could not be merged. {error}")
                raise Setback("vanished" if claim.attempt.pid else "spawn-failed", seen) from None
            if claim.held and review.is_due(claim.node):
                await claim.builtin.request_review()
                return None
        return proposal

    async def _land(self, claim: Claim) -> None:
        fence = Fence.of(self.settings, claim)
        workspace = await fence.run(NodeWorkspace, self.settings, claim.node, claim.id)
        landing = Landing(workspace)
        for _ in range(MAX_MERGE_TRIES):
            candidate = await fence.run(landing.candidate)
            if claim.node.checks and (not candidate.landed or review.has_new_check(claim.node)):
                await self._check_commit(claim, workspace, candidate.commit)
            if not claim.held:
                return
            if ref := await fence.run(landing.land, candidate):
                await self._record(claim, landing, candidate, ref)
                await fence.run(workspace.close)
                return
        raise GitError(f"Something else keeps moving {workspace.branch.name}.")

    async def _record(self, claim: Claim, landing: Landing, candidate: Candidate, ref: str) -> None:
        node, changes = claim.node, candidate.check_changes
        if not (candidate.landed and node.saved and node.saved.merged):
            is_empty = not node.parents and await run_uncancellable(landing.is_empty, candidate)
            claim.builtin.saved(
                ref,
                candidate.landed or candidate.commit,
                merged=True,
                empty=is_empty or None,
                left=candidate.left or None,
                check_changes=None if changes == claim.mission.check_changes else changes,
            )

    async def _check_commit(self, claim: Claim, workspace: NodeWorkspace, commit: str) -> None:
        runner = CheckRunner(self, claim)
        async with check_copy(self.settings, claim, commit) as copy:
            runner.shown_as = {str(copy.path): str(workspace.path)}
            await runner.set_up("check-failed")
            await self._check(claim, runner)

    async def _check(self, claim: Claim, runner: CheckRunner) -> None:
        for check in claim.node.checks:
            await runner.run("check", check, "check-failed")
