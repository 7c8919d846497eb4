"""A worker's round in its node's private copy, and the clean-up after it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.decide import confirmation
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import Evidence, Kept
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.engine.worker import Returned, Setback, Worker
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace import pool, remarks, worktree_upgrade
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.fence import Fence
from mission_es.workspace.git import GitError
from mission_es.workspace.mission_workspace import MissionWorkspace
from mission_es.workspace.node_workspace import REMOVED, NodeWorkspace, Opened, Standing
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.threads import run_uncancellable

POLL_S = 0.1

_turns: WeakValueDictionary[Node | Mission, asyncio.Lock] = WeakValueDictionary()


def turn(subject: Node | Mission) -> asyncio.Lock:
    """Held to use a node's copy, or to merge into a mission's branch."""
    return _turns.setdefault(subject, asyncio.Lock())


async def run_isolated(worker: SupervisedWorker, claim: Claim) -> Returned:
    returned: Returned = None
    setback: Setback | None = None
    async with turn(claim.node):
        try:
            with claim.liveness.paused():
                await _prepare(worker, claim)
            returned = await worker.run(claim)
        except Setback as raised:
            setback = raised
        finally:
            with claim.liveness.paused():
                loss = await put_away(worker.settings, claim, returned is not None)
    if loss and claim.attempt.pid:
        raise Setback("copy-lost", Evidence(error=loss))
    if setback:
        raise setback
    return returned


@asynccontextmanager
async def check_copy(settings: Settings, claim: Claim, commit: str) -> AsyncIterator[PrivateCopy]:
    """Lend a copy with exactly the commit, and make it the place where the claim's commands run."""
    lent: list[tuple[NodeWorkspace, PrivateCopy]] = []

    def borrow() -> None:  # a cancelled wait would drop a return value
        workspace = NodeWorkspace(settings, claim.node, claim.id)
        lent.append((workspace, workspace.check_copy(commit)))

    before = claim.setup.copy, claim.setup.directory
    try:
        await Fence.of(settings, claim).run(borrow)
        _work_in(claim, lent[0][1])
        yield lent[0][1]
    finally:
        claim.setup.copy, claim.setup.directory = before
        for workspace, copy in lent:
            await run_uncancellable(workspace.give_back, copy.place.name)


async def put_away(settings: Settings, claim: Claim, has_returned: bool = False) -> str | None:
    """Once its worker has ended, however that was. Returns how its copy was lost, if it was."""
    ending = claim.attempt.ending
    deliberate = has_returned if ending is None else not isinstance(ending, e.Reclaimed | e.Failed)
    fence, had_copy = Fence.of(settings, claim), claim.attempt.pid is not None
    return await _put_away(settings, fence, claim.node, claim.builtin.saved, deliberate, had_copy)


async def tidy(settings: Settings, mission: Mission, journal: Journal) -> None:
    """Once a mission has ended: close the nodes that had no worker then, and delete its copies."""
    worktrees = settings.home / worktree_upgrade.DIRECTORY / mission.id
    places = [pool.directory(settings.home, mission.id), worktrees]
    fence = Fence(settings.home, mission.id, journal)
    for name in {path.stem for place in places for path in place.glob("*")}:
        node = mission.nodes.get(name)
        if node is None:
            continue
        for _ in range(round(Worker.stop_s / POLL_S)):
            if node.terminal and node.live:
                await asyncio.sleep(POLL_S)
        if node.live or not node.terminal:
            continue

        def record(ref: str, commit: str, node: Node = node, **details: Any) -> None:
            attempt = len(node.attempts)
            saved = e.WorkSaved(node=node.id, attempt=attempt, ref=ref, commit=commit, **details)
            journal.record(mission.id, [saved])

        async with turn(node):
            await _put_away(settings, fence, node, record, deliberate=False, had_copy=False)
    if any(place.exists() for place in places):
        try:
            await fence.run(lambda: MissionWorkspace.of(settings, mission).close())
        except (GitError, OSError) as error:
            log.warning("The copies of mission %s stay as they are. %s", mission.id, error)


async def _prepare(worker: SupervisedWorker, claim: Claim) -> None:
    runner, fence = CheckRunner(worker, claim), Fence.of(worker.settings, claim)
    looking = asyncio.create_task(runner.look_ahead())
    try:
        workspace = await fence.run(NodeWorkspace, worker.settings, claim.node, claim.id)
        opened = await fence.run(workspace.open)
        _work_in(claim, opened.copy)
        await looking
        command_ran = await (runner.set_up if opened.is_new else runner.refresh)("spawn-failed")
        await fence.run(workspace.hand_over, opened, command_ran)
    except (GitError, OSError) as error:
        raise Setback("spawn-failed", Evidence(error=f"It got no private copy. {error}")) from None
    text = remarks.for_prompt(opened.conflicts, _points(claim.node, opened))
    claim.setup.remarks = "".join(filter(None, [claim.setup.remarks, text])) or None


def _work_in(claim: Claim, copy: PrivateCopy) -> None:
    claim.setup.copy = copy
    claim.setup.directory = copy.directory_for(claim.mission.created.directory)


def _points(node: Node, opened: Opened) -> Iterator[str]:
    """What the worker must know of its copy, and has not been told with a returned result."""
    told = confirmation.told(node)
    if opened.last_round.lost:
        yield f"{opened.last_round.lost} It has only what was saved before that round."
    elif opened.is_new and any(attempt.baseline for attempt in node.attempts[:-1]):
        yield "It was made again from your saved work. Packages that you installed may be missing."
    yield from (text for key, text in opened.last_round.notices.items() if key not in told)
    for each in opened.left:
        if each.kind in ("stash", "branch") and f"{each.kind} {each.name}" not in told:
            yield remarks.not_merged(each)
        elif each.kind == "commit":
            yield f"The commit {each.name} has earlier work of yours that is not in it."


async def _put_away(
    settings: Settings,
    fence: Fence,
    node: Node,
    record: Callable[..., None],
    deliberate: bool,
    had_copy: bool,
) -> str | None:
    loop = asyncio.get_running_loop()

    def note(standing: Standing) -> None:
        # From the thread, so that it is recorded even if the wait for this is cancelled.
        known = node.saved
        is_news = (known.left or () if known else ()) != standing.left or (
            not (known and known.commit == standing.commit and node.has_unmerged_work)
            if standing.is_unmerged
            else node.has_unmerged_work
        )
        if is_news and node.status != "done":
            details = {"empty": not standing.is_unmerged or None, "left": standing.left or None}
            loop.call_soon_threadsafe(partial(record, standing.ref, standing.commit, **details))

    def save() -> str | None:
        workspace = NodeWorkspace(settings, node)
        if had_copy and not node.terminal and not workspace.has_record():
            workspace.note_lost(REMOVED)
        workspace.give_back_unused()
        standing = workspace.save(deliberate) or workspace.standing()
        note(standing)
        loss = workspace.record.lost
        if node.terminal:
            if not standing.is_unmerged:
                workspace.forget_work()
            workspace.close()
            if node.mission.root.terminal:
                workspace.mission.close()
        return loss

    try:
        return await fence.run(save)
    except (GitError, OSError) as error:
        log.warning("The copy of node %s stays as it is. %s", node.id, error)
        place = pool.directory(settings.home, node.mission.id) / node.id / "work"
        if place.exists():
            _note_unsaved(node, record, Kept(kind="copy", name=".", place=str(place)))
        return None


def _note_unsaved(node: Node, record: Callable[..., None], copy: Kept) -> None:
    """The report must say where work is that git could not take."""
    workspace, known = node.mission.created.workspace, node.saved
    assert workspace
    if known is None:
        record(f"refs/heads/{node.mission.branch}", workspace.base, empty=True, left=(copy,))
    elif copy not in (known.left or ()) and not known.merged:
        record(known.ref, known.commit, empty=known.empty, left=(*(known.left or ()), copy))
