"""A worker's round in its node's worktree, and the clean-up after it."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.engine.worker import Returned, Setback, Worker
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.desk import DIRECTORY, Conflict, Desk
from mission_es.workspace.git import GitError
from mission_es.workspace.threads import run_uncancellable

SHOWN_CONFLICTS = 30
POLL_S = 0.1

_turns: WeakValueDictionary[Node | Mission, asyncio.Lock] = WeakValueDictionary()


def turn(subject: Node | Mission) -> asyncio.Lock:
    """Held to use a node's worktree, or to merge into a mission's branch."""
    return _turns.setdefault(subject, asyncio.Lock())


async def run_isolated(worker: SupervisedWorker, claim: Claim) -> Returned:
    async with turn(claim.node):
        try:
            with claim.liveness.paused():
                await _prepare(worker, claim)
            return await worker.run(claim)
        finally:
            with claim.liveness.paused():
                await put_away(worker.settings, claim)


async def _prepare(worker: SupervisedWorker, claim: Claim) -> None:
    workspace = claim.mission.created.workspace
    assert workspace
    try:
        desk = Desk(worker.settings.home, claim.node, claim.id)
        conflict = await run_uncancellable(desk.open)
        claim.setup.directory = desk.directory_in(desk.worktree)
        if not desk.worktree.whole:
            await CheckRunner(worker, claim).set_up("spawn-failed")
            await run_uncancellable(desk.worktree.hand_over)
    except (GitError, OSError) as error:
        raise Setback("spawn-failed", Evidence(error=f"It got no worktree. {error}")) from None
    if conflict:  # it may have arisen only now, so the log can't tell of it
        claim.setup.remarks = (
            f"\n## Your work conflicts with what others have merged\n\n{described(conflict)}\n\n"
            "Edit each file so that it keeps the intent of both sides and has no conflict "
            "markers. That is all: there is no git command to run.\n"
        )


def described(conflict: Conflict) -> str:
    more = len(conflict.paths) - SHOWN_CONFLICTS
    paths = ", ".join(conflict.paths[:SHOWN_CONFLICTS]) + (f" and {more} more" * (more > 0))
    account = conflict.account.splitlines()[:SHOWN_CONFLICTS]
    text = "\n".join([f"Unresolved, from the top of the worktree: {paths}", *account])
    return text.encode(errors="replace").decode()


async def put_away(settings: Settings, claim: Claim) -> None:
    """Once its worker has ended, however that was."""
    await _put_away(settings, claim.node, claim.builtin.saved)


async def tidy(settings: Settings, mission: Mission, journal: Journal) -> None:
    """Clear the worktrees of nodes that ended while they had no worker."""
    for path in list((settings.home / DIRECTORY / mission.id).glob("*/")):
        node = mission.nodes.get(path.name.removeprefix("check-"))
        if node is None:
            continue
        for _ in range(round(Worker.stop_s / POLL_S)):
            if node.terminal and node.live:
                await asyncio.sleep(POLL_S)
        if node.live or not node.terminal:
            continue

        def record(ref: str, commit: str, node: Node = node) -> None:
            saved = e.WorkSaved(node=node.id, attempt=len(node.attempts), ref=ref, commit=commit)
            journal.record(mission.id, [saved])

        async with turn(node):
            await _put_away(settings, node, record)


async def _put_away(settings: Settings, node: Node, record: Callable[[str, str], None]) -> None:
    loop = asyncio.get_running_loop()

    def save() -> None:
        # On the thread, so that the ref is recorded even if the wait for this is cancelled.
        work = desk.unmerged() if node.status != "done" else None
        if work and not (node.saved and node.saved.commit == work):
            loop.call_soon_threadsafe(record, desk.ref, work)
        if node.terminal:
            desk.clear()
            if not work:
                desk.branch.forget(node.id)

    try:
        desk = Desk(settings.home, node)
        await run_uncancellable(save)
    except (GitError, OSError) as error:
        log.warning("The worktree of node %s stays as it is. %s", node.id, error)
