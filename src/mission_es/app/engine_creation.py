"""The part of `Engine` that starts missions."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, overload

from mission_es.app import creation, idempotency
from mission_es.app.known_secrets import EngineSecrets
from mission_es.app.reads import EngineReads
from mission_es.config import mission_environment, mission_settings
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import MissionSettings, Settings
from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.commands import (
    LOCAL_OWNER,
    Interface,
)
from mission_es.domain.decide import plan
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.values import EMBEDDED
from mission_es.domain.view_types import (
    DryRunView,
)
from mission_es.engine.owner_commands import MissionHandle
from mission_es.engine.worker import Worker
from mission_es.processes.masking import Secrets
from mission_es.workers.builtin import (
    runs_processes,
)


class EngineCreation(EngineReads):
    settings: Settings
    _workers: dict[str, Worker]
    _secrets: EngineSecrets

    def __init__(self) -> None:
        super().__init__()
        self._idempotency_keys = idempotency.IdempotencyKeys(
            lambda owner, key: self._store.read(
                lambda queries: queries.mission_by_request_key(owner, key)
            ),
            lambda: self.runtime.projector.sync(),
        )

    @overload
    async def create(
        self,
        title: str,
        description: str,
        context: str | None = None,
        *,
        dry_run: Literal[True],
        **options: Any,
    ) -> DryRunView: ...

    @overload
    async def create(
        self,
        title: str,
        description: str,
        context: str | None = None,
        *,
        unit: str | Sequence[str] | None = None,
        weight: float | None = None,
        round_limit: float | str | None = None,
        worker: str | None = None,
        command: str | None = None,
        function: str | None = None,
        directory: str | os.PathLike[str] | None = None,
        environment: Mapping[str, str] | MissionEnvironment | None = None,
        owner: str = LOCAL_OWNER,
        request_key: str | None = None,
        settings: MissionSettings | None = None,
        overrides: Mapping[str, object] | None = None,
        start_from: str | None = None,
        plan: str | None = None,
        each: bool = False,
        approve_plan: bool = False,
        pull_request: bool = False,
        dry_run: Literal[False] = False,
        via: Interface = "python",
        **changes: object,
    ) -> MissionHandle: ...

    async def create(
        self,
        title: str,
        description: str,
        context: str | None = None,
        *,
        unit: str | Sequence[str] | None = None,
        weight: float | None = None,
        round_limit: float | str | None = None,
        worker: str | None = None,
        command: str | None = None,
        function: str | None = None,
        directory: str | os.PathLike[str] | None = None,
        environment: Mapping[str, str] | MissionEnvironment | None = None,
        owner: str = LOCAL_OWNER,
        request_key: str | None = None,
        settings: MissionSettings | None = None,
        overrides: Mapping[str, object] | None = None,
        start_from: str | None = None,
        plan: str | None = None,
        each: bool = False,
        approve_plan: bool = False,
        pull_request: bool = False,
        dry_run: bool = False,
        via: Interface = "python",
        **changes: object,
    ) -> MissionHandle | DryRunView:
        """Start a mission. It is never refused for lack of capacity.

        Its worker is a `command`, a `function` (`module:name`, in a process of its own), an
        `agent`, or one of the engine's `workers`; otherwise the engine's `worker`, or an agent
        on the PATH. `changes` are settings for this mission alone, such as `check` or `max_cost`.
        A `request_key` that the owner has used before gives the mission that it created, and is
        refused if it comes with another request.

        `start_from` is a git ref, or an ended mission whose settings this one takes, except for
        `changes` and `overrides`. `plan` is a Markdown task list or JSON, whose items become the
        root's children; with `each`, missions of one batch, of which this returns the first.
        With `dry_run` it only checks the request, and returns the plan's tree.
        """
        if overrides:
            changes = {**overrides, **{k: v for k, v in changes.items() if v is not None}}
        if foreign := changes.keys() - MissionSettings.model_fields.keys():
            raise Refusal("bad-setting", f"{min(foreign)} is not a setting of one mission.")
        if isinstance(environment, Mapping):
            environment = MissionEnvironment.of_this_process(environment)
        request = creation.CreateMission(
            Child(title, description, context, unit, weight, round_limit),
            (settings or self.settings).changed(changes),
            owner,
            creation.working_directory(directory),
            environment,
            "agent" if changes.get("agent") else worker,
            command,
            function,
            request_key,
            [name for name, value in changes.items() if value is not None],
            each=each,
            approve_plan=approve_plan,
            pull_request=pull_request,
            via=via,
        )
        if plan is not None:
            from mission_es.app import plan_file

            request.plan = await asyncio.to_thread(plan_file.parse, plan)
            if each:
                plan_file.check_batch(request.plan)
        elif each:
            raise Refusal("bad-input", "`each` makes a mission of each item of a plan; give one.")
        if start_from is not None:
            request = await self._starting_from(start_from, request, changes)
        if dry_run:
            from mission_es.app.dry_run import preview

            check = partial(self._refuse_stored_secrets, request)
            return await asyncio.to_thread(
                preview, request, self._workers, self.settings.home, check
            )
        if not (key := text.optional(request_key, "idempotency key", text.MAX_NAME)):
            return await self._create(request)
        self.check_store()
        digest = idempotency.digest(request, changes)
        async with self._idempotency_keys.lock(owner, key) as earlier:
            if not earlier:
                return await self._create(request, digest)
        if (await self.find(earlier, deleted_too=True)).mission.created.request_digest != digest:
            raise Refusal(
                "bad-input",
                f"This idempotency key made mission {earlier} from another request; use a new key.",
            )
        await self._commit(earlier, [])
        return MissionHandle(earlier, self)

    async def _create(
        self, request: creation.CreateMission, digest: str | None = None
    ) -> MissionHandle:
        id, settings, home = await self.new_id(), request.settings, self.settings.home
        names_worker = (
            request.worker
            or request.command
            or request.function
            or settings.model_fields_set & {"in_place"}
            or settings.reviewer
        )
        if not names_worker and EMBEDDED in self._workers:
            # This needs no disk access, so it needs no thread.
            created = creation.created_event(request, id, self._workers, home)
        else:
            created = await asyncio.to_thread(
                creation.created_event, request, id, self._workers, home
            )
        if digest:
            created = created.model_copy(update={"request_digest": digest})
        missions = [created]
        if request.plan:
            await self.runtime.ids.reserve(count := plan.count(request.plan))
            ids = [self.runtime.ids.take() for _ in range(count)]
            missions = creation.with_plan(created, request, ids)
        self._refuse_stored_secrets(request, missions)
        for id in (mission.root.id for mission in missions):
            if request.environment or runs_processes(created):
                environment = request.environment or MissionEnvironment.of_this_process()
                await asyncio.to_thread(mission_environment.save, home, id, environment)
            if (
                created.worker.kind == "agent"
                or created.reviewer
                or any(each.notify or each.pass_env for each in (settings, self.settings))
            ):
                await asyncio.to_thread(mission_settings.save, home, id, settings)
        if key := created.request_key:
            self._idempotency_keys.remember(request.owner, key, missions[0].root.id)
        return await self.begin(*missions)

    def _refuse_stored_secrets(
        self, request: creation.CreateMission, missions: Sequence[e.Created]
    ) -> None:
        uses_engine_settings = request.settings is self.settings and request.environment is None
        secrets = (
            self._secrets.current
            if uses_engine_settings
            else Secrets.with_settings(request.settings, request.variables)
        )
        for mission in missions:
            for name, words in creation.stored_texts(mission):
                self._refuse_secrets(secrets, name, words)

    async def _starting_from(
        self, start: str, request: creation.CreateMission, changes: Mapping[str, object]
    ) -> creation.CreateMission:
        """A mission's id comes before a commit that begins alike."""
        from mission_es.app.follow_up import chain_to, following

        start = text.required(start, "mission or git ref to start from", text.MAX_TITLE).strip()
        viewer = None if request.owner == LOCAL_OWNER else request.owner
        try:
            # Only the operator may name a ref, since any could hold another owner's work.
            is_id = viewer or re.fullmatch("[0-9a-fA-F]{4,8}", start)
            node = await self.find(start, viewer) if is_id else None
        except Refusal as refusal:
            if viewer or refusal.code != "not-found":
                raise
            node = None
        if node is None:
            return replace(request, start=start)
        if node.parents:
            raise Refusal("not-root", f"{node.id} is one node of {node.mission.id}; name that.")
        chain = await chain_to(self, node.mission)
        return await asyncio.to_thread(following, request, chain, changes, self.settings.home)

    def _refuse_secrets(self, secrets: Secrets, name: str, words: object) -> None:
        """Refuse a text with one of a mission's `secrets` in it, or one of the engine's."""
        if words:
            secrets.require_absent(name, words)
            self._secrets.current.require_absent(name, words)
