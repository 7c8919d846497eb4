"""The `Engine` of the Python API."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Self

from mission_es import notify
from mission_es.app.engine_creation import EngineCreation
from mission_es.app.environment import WorkerEnvironment
from mission_es.app.erasure import Eraser
from mission_es.app.known_secrets import EngineSecrets
from mission_es.app.masking_worker import MaskingWorker
from mission_es.app.shown_questions import ShownQuestions
from mission_es.config import mission_environment, mission_settings
from mission_es.config import settings as configuration
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import Settings
from mission_es.domain import events as e
from mission_es.domain.commands import (
    Answer,
    Approve,
    Command,
    Configure,
    Erase,
    Interface,
    Orphan,
)
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node, Notice
from mission_es.domain.values import EMBEDDED
from mission_es.domain.view_types import (
    CleaningView,
    LandingView,
)
from mission_es.engine.ids import random_id
from mission_es.engine.journal import log
from mission_es.engine.owner_commands import Outcome
from mission_es.engine.ports import Clock, Listener, OwnerProbe, Probe, or_unknown
from mission_es.engine.runtime import Runtime
from mission_es.engine.sql_store import SqlStore
from mission_es.engine.worker import Worker
from mission_es.processes import transcript
from mission_es.processes.keep_awake import keep_awake
from mission_es.processes.probe import SystemProbe
from mission_es.projections.follower import running_projections
from mission_es.projections.own import ProjectionSpec
from mission_es.queries import mission_list
from mission_es.workers.builtin import (
    built_in,
    cluster_for,
    runs_processes,
    stop_background_work,
)
from mission_es.workers.cleanup import cleanup_listeners, discard_private_files
from mission_es.workers.function import Function, FunctionWorker

if TYPE_CHECKING:
    from mission_es.app.delivery import Delivery

OWNERS_PERIOD_S = 60
PRUNE_PERIOD_S = 3_600


class Engine(EngineCreation):
    """The one writer of a store, for as long as its `async with` block lasts.

    Every setting is a keyword. Those that are left out come from the environment and
    `mission.toml`, or from `settings`. Leaving the block takes running rounds back at no charge,
    and the next engine carries on with them.

    A command returns once it is committed, or raises a `Refusal`. A method that is given `owner`
    refuses anybody else's mission; without it, the caller is the operator.

    worker       the function or `Worker` that runs a mission which names no other
    workers      more of them by kind, chosen by `create(worker=KIND)`
    listeners    called with each `Notice`. Those for the owner come again until the call returns;
                 `hung`, `start-failed` and `deferred` come once at most.
    probe        reads the machine: see `Probe` and `WorkerProbe` in `mission_es.engine.ports`
    owner_probe  an async function that says whether an owner exists. On False, that owner's
                 missions are cancelled and deleted.
    clock, ids   functions that give seconds since the epoch, and ids of 8 hex characters
    projections  each a `Projection`, its class, or `module:Class`
    """

    def __init__(
        self,
        database_url: str | None = None,
        *,
        worker: Function | Worker | None = None,
        workers: Mapping[str, Function | Worker] | None = None,
        listeners: Sequence[Listener] = (),
        probe: Probe | None = None,
        owner_probe: OwnerProbe | None = None,
        clock: Clock = time.time,
        ids: Callable[[], str] = random_id,
        projections: Sequence[ProjectionSpec] | None = None,
        settings: Settings | None = None,
        **changes: object,
    ) -> None:
        super().__init__()
        changes["database_url"] = database_url
        self.settings = settings.changed(changes) if settings else configuration.load(changes)
        own = {**({EMBEDDED: worker} if worker is not None else {}), **(workers or {})}
        self._cluster = cluster_for(self.settings)
        self._workers = built_in(self.settings, self._cluster)
        self._secrets = EngineSecrets(self.settings)
        self._workers |= {
            kind: MaskingWorker(_as_worker(given), self._secrets.mask)
            for kind, given in own.items()
        }
        self._shown = ShownQuestions()
        self._listeners = [self._note_question, *listeners] if listeners else []
        self._clock, self._ids = clock, ids
        self._probe, self._owner_probe = probe or self._cluster or SystemProbe(), owner_probe
        self._projections = self.settings.projections if projections is None else projections

    async def __aenter__(self) -> Self:
        settings = self.settings
        async with AsyncExitStack() as resources:
            self._store = SqlStore(settings.database_url, settings.home)
            self._worker_environment = WorkerEnvironment(
                settings, self._secrets, lambda token: self.runtime.dispatcher.claim(token)
            )
            resources.push_async_callback(self._worker_environment.close)
            if cluster := self._cluster:
                resources.push_async_callback(cluster.leave)
            self._runtime = await Runtime.start(
                self._store,
                cluster.join
                if cluster
                else settings.capacity_config(or_unknown(self._probe.cores)),
                self._workers,
                self._probe,
                clock=self._clock,
                ids=self._ids,
                listeners=self._listeners,
                url_senders=lambda mission: [
                    *notify.url_senders(settings, mission),
                    *cleanup_listeners(
                        settings,
                        mission,
                        lambda: self.runtime.journal,
                        lambda done: self._delivery.open_promised_pull_request(done),
                    ),
                ],
                worker_environment=self._worker_environment,
                release=version("mission-es"),
                dispatch=self._owner_probe is None,
            )
            resources.push_async_callback(stop_background_work, self._workers.values())
            resources.push_async_callback(self._runtime.stop)
            journal = self._runtime.journal
            self._eraser = Eraser(self._runtime, self._store, settings.home, self._projections)
            await self._eraser.finish_open_erasures()
            if cluster:
                cluster.report_to(journal)
            await resources.enter_async_context(
                running_projections(
                    self._store.queries.log, self._projections, lambda: journal.committed
                )
            )
            resources.callback(asyncio.create_task(self._prune_transcripts()).cancel)
            resources.callback(asyncio.create_task(keep_awake(self._has_work)).cancel)
            if self._owner_probe:
                await self.check_owners()  # so that nothing runs for an owner who is gone
                self._runtime.begin_dispatching()
                resources.callback(asyncio.create_task(self._check_owners_regularly()).cancel)
            self._resources = resources.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._resources.aclose()
        finally:
            if delivery := vars(self).get("_delivery"):
                await delivery.close()

    async def land(
        self,
        id: str,
        *,
        squash: bool = False,
        pull_request: bool = False,
        directory: str | None = None,
        environment: MissionEnvironment | None = None,
        via: Interface = "python",
    ) -> LandingView:
        """Merge a done mission into the branch that is checked out, if the check passes on that.

        That is where the mission started, unless `directory` is in another work tree of the same
        repository. With `pull_request`, push it and open a draft pull request instead.
        """
        environment = environment or MissionEnvironment.of_this_process()
        if not pull_request:
            return await self._delivery.land(id, squash, environment, via, directory)
        if squash:
            raise Refusal("bad-input", "A pull request is squashed where it is merged, not here.")
        return await self._delivery.open_pull_request(id, environment, via)

    async def attach(
        self,
        id: str,
        terminal: str | None = None,
        *,
        shell: str | None = None,
        shell_only: bool = False,
        term: str | None = None,
        via: Interface = "python",
    ) -> None:
        """Pause a node, and run its agent's own interface or a shell in its copy until that exits.

        That is on this process's terminal, unless `terminal` is the path of a new pseudo-terminal
        whose other end the caller relays. `shell` and `term` default to `$SHELL` and `$TERM`.
        """
        from mission_es.app import attaching
        from mission_es.processes.terminal_relay import relayed_terminal

        shell = shell or os.environ.get("SHELL", "/bin/sh")
        term = term or os.environ.get("TERM", "xterm")
        with relayed_terminal() if terminal is None else nullcontext(terminal) as path:
            await attaching.attach(self, id, path, shell, shell_only, term, via)

    async def clean(
        self, *ids: str, dry_run: bool = False, via: Interface = "python"
    ) -> list[CleaningView]:
        """Remove the refs and files of these missions, or of all, if their work is merged."""
        chosen = list(ids) or await self.query(mission_list.all_ids)
        return await self._delivery.clean(chosen, dry_run, via)

    @cached_property
    def _delivery(self) -> "Delivery":
        from mission_es.app.delivery import Delivery

        return Delivery(self, self.settings)

    async def wait(self, id: str, *, owner: str | None = None) -> Outcome:
        """Wait for a mission, or one node, to end. That counts as reading its result."""
        mission = (await self.find(id, owner)).mission
        if not mission.root.terminal:
            self._supply_environment(mission)
            if mission.paused and mission.paused.cause == "environment":
                await self.resume(mission.id, owner=owner)
        return await super().wait(id, owner=owner)

    async def execute(self, command: Command) -> None:
        await super().execute(command)
        if isinstance(command, Erase):
            mission = (await self.find(command.id, command.owner, deleted_too=True)).mission
            await asyncio.shield(self._eraser.finish(mission.id))

    def _supply_environment(self, mission: Mission) -> None:
        """A mission that has none kept gets that of the program which carries on with it."""
        if runs_processes(mission.created) and mission.root.status != "done":
            mission_environment.supply(self.settings.home, mission.id)

    def _check_command(self, command: Command, mission: Mission) -> None:
        """Refuse free text that contains a secret, since the log would keep it for good."""
        if command.starts_work and not (mission.archived or mission.erasure):
            self._supply_environment(mission)
        if isinstance(command, Configure):
            self._check_settings(command, mission)
        for field in command.own_fields():
            if field.parameter.free_text:
                secrets = self._worker_environment.secrets(mission.id)
                name = field.parameter.tool_name or field.name
                self._refuse_secrets(secrets, name, getattr(command, field.name))

    def _check_events(self, command: Command, node: Node, events: list[e.Event]) -> None:
        if isinstance(command, Answer) and isinstance(events[0], e.Answered):
            self._shown.check(command, node, events[0])
        elif isinstance(command, Approve):
            self._shown.check_approval(command, node.mission)

    def _note_question(self, notice: Notice) -> None:
        """The program's own listeners are shown each question, on behalf of any owner."""
        node = self.runtime.world.nodes.get(notice.node)
        if notice.kind == "question" and node and node.attempts[-1].ended_at == notice.at:
            for viewer in (None, node.mission.owner):
                self._shown.add(viewer, node.id, node.question_number)

    def _check_settings(self, command: Configure, mission: Mission) -> None:
        """Refuse what would have been refused when the mission was created."""
        from mission_es.app import reconfiguration

        secrets = self._worker_environment.secrets(mission.id)
        allow = (*(command.allow or ()), *(command.settings or {}).get("allow", ()))
        for words in (command.check, command.model, *allow):
            self._refuse_secrets(secrets, "setting", words)
        reconfiguration.check(command, mission, self.settings)

    def _after_command(self, mission: Mission) -> None:
        if mission.deleted or mission.archived:
            discard_private_files(self.settings.home, mission.id)
        if mission.deleted:
            mission_settings.discard(self.settings.home, mission.id)

    async def remove_owner(self, owner: str) -> None:
        """Cancel and delete all the missions of an owner who no longer exists."""
        for mission in await self.missions(owner=owner, archived=True):
            await self.execute(Orphan(mission["id"]))

    async def check_owners(self) -> dict[str, bool | None]:
        """Ask the owner probe about each owner, and remove the missing. Done once a minute."""
        answers: dict[str, bool | None] = {}
        for owner in await self.query(mission_list.owners) if self._owner_probe else ():
            answers[owner] = await self._owner_exists(owner)
            if answers[owner] is False:
                await self.remove_owner(owner)
        return answers

    async def _owner_exists(self, owner: str) -> bool | None:
        assert self._owner_probe
        try:
            answer = await asyncio.wait_for(self._owner_probe(owner), OWNERS_PERIOD_S)
            why = "the probe answered None"
        except Exception as error:
            answer, why = None, f"the probe ended on {error!r}"
        if answer is None:
            log.warning(
                "Can't tell whether the owner %r exists (%s); nothing is touched.", owner, why
            )
        return answer

    def _has_work(self) -> bool:
        """Also a mission that waits, as for a quota's reset: a sleeping machine would miss that."""
        return any(m.unfinished and not m.paused for m in self.runtime.world.missions.values())

    async def _check_owners_regularly(self) -> None:
        while True:
            await asyncio.sleep(OWNERS_PERIOD_S)
            try:
                await self.check_owners()
            except Refusal as refusal:
                log.warning("The owners could not be checked: %s", refusal)

    async def _prune_transcripts(self) -> None:
        while True:
            await asyncio.to_thread(transcript.prune_for, self.settings)
            await asyncio.sleep(PRUNE_PERIOD_S)


def _as_worker(given: Any) -> Worker:
    if not (isinstance(given, Worker) or callable(given)):
        raise Refusal("no-worker", f"A worker is a function or a Worker, not {given!r:.60}.")
    return given if isinstance(given, Worker) else FunctionWorker(given)
