"""The reviewer's round, in a copy of the mission's branch from which nothing is ever saved."""

from contextlib import AsyncExitStack

from mission_es.domain.text import quoted, repair, truncate
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.fence import Fence
from mission_es.workspace.git import GitError
from mission_es.workspace.node_workspace import NodeWorkspace
from mission_es.workspace.rounds import check_copy

SHOWN_DIFF = 6_000


async def run_reviewer(worker: SupervisedWorker, claim: Claim) -> Returned:
    def read() -> tuple[str, str]:
        branch = NodeWorkspace(worker.settings, claim.node, claim.id).branch
        tip = branch.tip()
        return tip, branch.git("diff-tree", "-r", "-M", "--patch-with-stat", branch.base, tip)

    async with AsyncExitStack() as stack:
        try:
            with claim.liveness.paused():
                tip, diff = await Fence.of(worker.settings, claim).run(read)
                await stack.enter_async_context(check_copy(worker.settings, claim, tip))
                await CheckRunner(worker, claim).set_up("spawn-failed")
        except (GitError, OSError) as error:
            seen = Evidence(error=f"It got no private copy. {error}")
            raise Setback("spawn-failed", seen) from None
        start = quoted(repair(diff[: 2 * SHOWN_DIFF]))
        shown = truncate(start, SHOWN_DIFF, "and maybe more: see `git diff`") or "It is empty."
        claim.setup.remarks = f"\n## The diff\n\n{shown}\n"
        return await worker.run(claim)
