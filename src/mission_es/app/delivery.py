"""What an owner does with an ended mission's branch: land it, open a pull request, clean up.

Each acts on git first and records an event afterwards. Done again after a crash, it finds what git
or GitHub has already, and only records that.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from mission_es.app import pull_request_body
from mission_es.app.follow_up import chain_to
from mission_es.config import mission_environment, mission_settings
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.commands import LOCAL_OWNER, Interface
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.text import one_line, repair
from mission_es.domain.values import Evidence
from mission_es.domain.view_types import CleaningView, LandingView
from mission_es.domain.visibility import require_not_erased
from mission_es.engine.owner_commands import OwnerCommands
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.worker import Setback
from mission_es.processes.masking import Secrets
from mission_es.workers.cleanup import discard_private_files, private_files_lock
from mission_es.workers.review import ReviewWorker
from mission_es.workspace import cleaning, delivery, pull_request
from mission_es.workspace.branch import Branch
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.mission_workspace import MissionWorkspace
from mission_es.workspace.repository import Repository
from mission_es.workspace.rounds import check_copy
from mission_es.workspace.threads import run_uncancellable

MERGES = 3
"""How often a landing starts over because the owner's branch moved during its check."""

_repositories: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Delivery:
    def __init__(self, engine: OwnerCommands, settings: Settings, owner: str | None = None) -> None:
        self._engine, self._settings, self._owner = engine, settings, owner
        self._by = owner or LOCAL_OWNER
        self._deleting: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        await asyncio.gather(*self._deleting)

    async def land(
        self,
        id: str,
        squash: bool,
        environment: MissionEnvironment,
        via: Interface,
        directory: str | None,
    ) -> LandingView:
        mission = await self._done_mission(id)
        async with self._repository(mission, environment) as branch:
            if directory:
                branch = await run_uncancellable(delivery.seen_from, mission, branch, directory)
            for _ in range(MERGES):
                merge = await run_uncancellable(delivery.prepare, mission, branch, squash)
                if not merge.is_new:
                    break
                await run_uncancellable(delivery.require_clear_way, branch, merge)
                if mission.root.checks:
                    await self._check(mission, merge, environment)
                if await run_uncancellable(delivery.complete, branch, merge):
                    break
            else:
                raise Refusal("not-landable", f"{merge.into} keeps moving; land it again later.")
            landed = e.Landed(by=self._by, via=via, into=merge.into, commit=merge.commit)
            await self._record(mission, landed, lambda now: merge.is_new or not now.landed)
        return {
            "id": mission.id,
            "branch": merge.into,
            "commit": merge.commit,
            "checked": merge.is_new and bool(mission.root.checks),
            "already": not merge.is_new,
            "url": None,
        }

    async def open_pull_request(
        self, id: str, environment: MissionEnvironment, via: Interface | None = None
    ) -> LandingView:
        mission = await self._done_mission(id)
        chain = [mission]
        for before in reversed((await chain_to(self._engine, mission))[:-1]):
            if before.landed or before.cleaned:
                break
            async with self._repository(before, environment) as branch:
                if not await run_uncancellable(_continues, chain[0], branch):
                    break
            chain.insert(0, before)
        # Every follow-up pushes to the first mission's branch, and so to one pull request.
        first, home = chain[0], self._settings.home
        head, workspace = f"mission/{first.id}", first.created.workspace
        assert workspace
        own = mission_settings.load(home, mission.id, self._settings)
        mask = Secrets.with_settings(own, environment.variables).mask

        def publish(branch: Branch) -> tuple[str, str]:
            tip = delivery.accepted_work(mission, branch)
            files = repair(branch.git("diff-tree", "-r", "-M", "--stat=100", workspace.base, tip))
            if not files:
                raise Refusal("not-landable", "It changed nothing, so there is nothing to push.")
            # With the owner's own settings, and none of those that the engine adds for merging.
            git = Git(workspace.repository, environment=environment.variables)
            title = mask(one_line(first.root.title, 200))
            base = workspace.branch
            commit = pull_request.with_pushed_commits(mission, branch, git, tip, head, base)
            body = mask(pull_request_body.body(chain, files, has_others=commit != tip))
            return commit, pull_request.publish(git, commit, head, base, title, body)

        try:
            async with self._repository(mission, environment) as branch:
                commit, url = await run_uncancellable(publish, branch)
        except Refusal as refusal:
            raise Refusal(refusal.code, mask(refusal.message)) from None
        pushed = e.Pushed(by=self._by, via=via, branch=head, commit=commit, url=url)
        await self._record(mission, pushed, lambda now: not _is_same_push(now.pushed, pushed))
        return {
            "id": mission.id,
            "branch": head,
            "commit": commit,
            "checked": False,
            "already": False,
            "url": url,
        }

    async def open_promised_pull_request(self, mission: Mission) -> None:
        """For a mission that was created with `pull_request`, once it is done."""
        if mission.pushed:
            return
        try:
            if not (kept := mission_environment.load(self._settings.home, mission.id)):
                raise Refusal("not-landable", "The environment that it ran in is not kept here.")
            await self.open_pull_request(mission.id, kept)
        except Refusal as refusal:
            if refusal.code not in ("not-landable", "not-found"):
                raise
            failed = e.Pushed(by=self._by, error=refusal.message)
            await self._record(mission, failed, lambda now: not now.pushed)

    async def clean(self, ids: list[str], dry_run: bool, via: Interface) -> list[CleaningView]:
        found: list[CleaningView] = []
        repositories: dict[str, Repository] = {}
        for id in ids:
            mission = (await self._engine.find(id, self._owner, deleted_too=True)).mission
            if (workspace := mission.created.workspace) and not mission.cleaned:
                async with _lock(workspace.repository), private_files_lock(mission.id):
                    reason = await self._clean(mission, repositories, dry_run, via)
                found.append({"id": mission.id, "title": mission.root.title, "kept": reason})
        return found

    async def _clean(
        self, mission: Mission, repositories: dict[str, Repository], dry_run: bool, via: Interface
    ) -> str | None:
        workspace = mission.created.workspace
        assert workspace
        if mission.unfinished or mission.workers:
            return "it has not ended"
        if mission.erasure:
            return "it was erased, with the path of its repository"
        try:
            if (top := workspace.repository) not in repositories:
                repositories[top] = await run_uncancellable(Repository, top)
            branch = Branch(mission, repositories[top])
            reason = await run_uncancellable(cleaning.reason_to_keep, mission, branch)
            if reason or dry_run:
                return reason
            if (await self._engine.find(mission.id, deleted_too=True)).mission.unfinished:
                return "it was retried just now"
            await run_uncancellable(cleaning.remove, self._settings.home, mission, branch)
        except (GitError, OSError, Refusal) as error:
            return repair(str(error))
        await self._record(mission, e.Cleaned(by=self._by, via=via), lambda now: not now.cleaned)
        return None

    async def _done_mission(self, id: str) -> Mission:
        node = await self._engine.find(id, self._owner)
        mission = node.mission
        if node.parents:
            raise Refusal("not-root", f"{node.id} is one node of {mission.id}; name the mission.")
        require_not_erased(mission)
        if not mission.created.workspace:
            raise Refusal(
                "not-landable",
                f"Mission {mission.id} has no branch: it worked in {mission.created.directory}.",
            )
        if not node.terminal:
            raise Refusal("not-finished", f"Mission {node.id} has not ended; wait for it.")
        if node.status != "done":
            raise Refusal(
                "not-landable",
                f"Mission {node.id} failed; retry it, or finish its work with "
                f"`mission run GOAL --from {node.id}`.",
            )
        return mission

    @asynccontextmanager
    async def _repository(
        self, mission: Mission, environment: MissionEnvironment
    ) -> AsyncIterator[Branch]:
        """One delivery at a time in a repository, so that each is checked on top of the last."""
        assert mission.created.workspace
        top = mission.created.workspace.repository
        try:
            async with _lock(top):
                yield Branch(mission, await run_uncancellable(Repository, Path(top), environment))
        except (GitError, OSError) as error:
            raise Refusal("not-landable", repair(str(error))) from None

    async def _check(
        self, mission: Mission, merge: delivery.PreparedMerge, environment: MissionEnvironment
    ) -> None:
        """Run the mission's checks on the commit, in a clean copy and the mission's sandbox."""
        settings, home = self._settings, self._settings.home
        claim = self._engine.runtime.dispatcher.spent_claim(mission.root)
        claim.setup = RoundSetup(mission.created.directory, suffix="-land")
        async with private_files_lock(mission.id):
            await run_uncancellable(mission_environment.save, home, mission.id, environment)
            try:
                runner = CheckRunner(ReviewWorker(settings), claim)
                async with check_copy(settings, claim, merge.commit):
                    await runner.set_up("check-failed")
                    for check in mission.root.checks:
                        await runner.run("check", check, "check-failed")
            except Setback as setback:
                seen = setback.evidence or Evidence()
                parts = (seen.output, seen.error, f"So it did not land on {merge.into}.")
                cause = "\n".join(filter(None, parts))
                raise delivery.mendable(cause, mission, merge.into, "make the check pass") from None
            finally:
                await run_uncancellable(partial(discard_private_files, home, mission.id))
                # Deleting a copy can take longer than all the rest, so nobody waits for it.
                self._deleting.add(task := asyncio.create_task(self._delete_copies(mission)))
                task.add_done_callback(self._deleting.discard)

    async def _delete_copies(self, mission: Mission) -> None:
        async with private_files_lock(mission.id):
            with suppress(GitError, OSError):  # `clean` removes what is left
                await run_uncancellable(
                    lambda: MissionWorkspace.of(self._settings, mission).close()
                )

    async def _record(
        self, mission: Mission, event: e.Event, is_news: Callable[[Mission], object]
    ) -> None:
        # An ended mission may have left memory while git ran.
        now = (await self._engine.find(mission.id, deleted_too=True)).mission
        if is_news(now):
            self._engine.runtime.journal.record(mission.id, [event])
        await self._engine.once_committed(None)


def _lock(repository: str) -> asyncio.Lock:
    return _repositories.setdefault(repository, asyncio.Lock())


def _continues(follow_up: Mission, earlier: Branch) -> bool:
    """False if it started from the owner's branch, since the earlier work was merged by then."""
    assert follow_up.created.workspace
    return earlier.git.contains(earlier.tip(), follow_up.created.workspace.base)


def _is_same_push(last: e.Pushed | None, pushed: e.Pushed) -> bool:
    return last is not None and last.model_copy(update={"via": pushed.via}) == pushed
