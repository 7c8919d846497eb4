"""The handler of the owner's commands, and the other changes that an owner can make.

Each call returns once its events are committed. The commands are in `domain/commands.py`.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mission_es.config.settings import BudgetSettings
from mission_es.domain import events as e
from mission_es.domain import visibility
from mission_es.domain.commands import (
    LOCAL_OWNER,
    BatchCommand,
    Command,
    CommandMethods,
    Configure,
    Interface,
    Resume,
)
from mission_es.domain.decide import owner as owners
from mission_es.domain.decide import plan, recovery
from mission_es.domain.evolve import fold
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node, Status
from mission_es.engine import live_settings
from mission_es.engine.runtime import Runtime

COMMIT_TIMEOUT_S = 20.0

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a mission or a node ended, as `wait` and `result` return it."""

    id: str
    status: Status
    result: str
    """The whole result. A failed mission's result is the reason for which it failed."""


@dataclass(frozen=True, slots=True)
class MissionHandle:
    """What `Engine.create` returns: the mission's `id`, and `wait` for its `Outcome`."""

    id: str
    _owner_commands: OwnerCommands

    def __repr__(self) -> str:
        return f"<MissionHandle {self.id}>"

    async def wait(self) -> Outcome:
        return await self._owner_commands.wait(self.id)


class OwnerCommands(CommandMethods):
    """An `id` is a node's or a mission's, or a unique prefix of one.

    `owner` is who asks. Left out, it is the store's operator, who may steer every mission.
    """

    def __init__(self, runtime: Runtime | None = None) -> None:
        self._runtime = runtime

    @property
    def runtime(self) -> Runtime:
        if self._runtime is None:
            raise Refusal("closed", "The engine is not running; enter it with `async with`.")
        return self._runtime

    async def execute(self, command: Command) -> None:
        """The one handler of the owner's commands: find the node, decide, record and commit.

        It returns once the events are committed, or raises a `Refusal` and records nothing.
        """
        if isinstance(command, BatchCommand) and command.batch:
            return await self._execute_for_batch(command)
        if isinstance(command, Resume):  # check its limits as the settings of the same names are
            limits = BudgetSettings().changed(command.arguments() | {"batch": None})
            command = replace(command, **limits.model_dump())
        elif isinstance(command, Configure):
            command = live_settings.validated(command)
        self.check_store()
        node = await self.find(command.id, command.owner, deleted_too=command.accepts_deleted)
        try:
            self._check_command(command, node.mission)
            events = owners.decide(command, node, self.runtime.journal.now())
            self._check_events(command, node, events)
        except Refusal:
            await self.once_committed(
                None
            )  # a refusal reveals state too, so that must be committed first
            raise
        await self._commit(node.mission.id, events)
        self._after_command(node.mission)
        return None

    async def _execute_for_batch(self, command: BatchCommand) -> None:
        """All at once, or the capacity that one mission frees would start the next.

        A refusal for one of them is raised, but doesn't stop the others.
        """
        node = await self.find(command.id, command.owner)
        if not (members := None if node.parents else node.mission.created.batch):
            return await self.execute(replace(command, batch=False))
        each = (self.execute(replace(command, id=id, batch=False)) for id in members)
        for error in await asyncio.gather(*each, return_exceptions=True):
            if error and not (isinstance(error, Refusal) and error.code in command.passes_over):
                raise error
        return None

    def _call_command(self, kind: type[Command], /, *arguments: Any, **keywords: Any) -> object:
        return self.execute(kind(*arguments, **keywords))

    def _check_command(self, command: Command, mission: Mission) -> None:
        """A hook in which a subclass may refuse a command before it is decided."""

    def _check_events(self, command: Command, node: Node, events: list[e.Event]) -> None:
        """A hook in which a subclass may refuse a command before its events are recorded."""

    def _after_command(self, mission: Mission) -> None:
        """A hook that runs once a command's events are committed."""

    async def new_id(self) -> str:
        self.check_store()
        await self.runtime.ids.reserve(1)
        return self.runtime.ids.take()

    async def begin(self, created: e.Created, *others: e.Created) -> MissionHandle:
        """Record a new mission, whose root has a `new_id`. A whole batch is one commit."""
        for each in (created, *others):
            id, waits = each.root.id, each.approve_plan and each.plan
            self.runtime.journal.record(id, [each, plan.awaiting_approval(id)] if waits else [each])
        await self._commit(created.root.id, [])
        return MissionHandle(created.root.id, self)

    async def wait(self, id: str, *, owner: str | None = None) -> Outcome:
        """Wait for a mission, or one node, to end. That counts as reading its result."""
        node = await self.find(id, owner)
        while not node.terminal:
            await self.runtime.until(node.mission, lambda _: node.terminal)  # noqa: B023
            node = await self.find(node.id, owner)
        return await self._read_result(node, owner)

    async def result(
        self, id: str, *, owner: str | None = None, mark: bool = True, via: Interface = "python"
    ) -> Outcome:
        """A whole result. With `mark`, a mission's counts as read."""
        node = await self.find(id, owner)
        if not node.terminal:
            raise Refusal("not-finished", f"{node.id} is still {node.status}, so it has no result.")
        return await self._read_result(node, owner, mark, via)

    async def import_mission(self, records: Sequence[e.Record]) -> MissionHandle:
        """Import the whole stream of another store's mission, in one commit. No worker starts."""
        self.check_store()
        mission = fold(None, records)
        if mission is None:
            raise Refusal("bad-input", "There is no mission in this; export one first.")
        runtime, journal = self.runtime, self.runtime.journal
        async with runtime.ids.lock:
            taken = mission.nodes.keys() & runtime.world.nodes.keys()
            taken |= await runtime.store.known(mission.nodes)
            taken |= mission.nodes.keys() & runtime.world.nodes.keys()
            if taken:
                first = mission.id if mission.id in taken else min(taken)
                raise Refusal("already-exists", f"This store has a node {first} already.")
            runtime.ids.discard()
            journal.record(e.ENGINE, [e.Imported(events=len(records))])
            for record in records:
                journal.record(mission.id, [record.event], record.at)
            self._pause_imported(runtime.world.missions[mission.id])
        await self._commit(mission.id, [])
        return MissionHandle(mission.id, self)

    def _pause_imported(self, mission: Mission) -> None:
        record = self.runtime.journal.record
        if not (mission.root.terminal or mission.paused):
            paused = e.Paused(cause="owner", reason="It was imported.", by=LOCAL_OWNER)
            record(mission.id, recovery.pause_mission(mission, paused))
        for node in mission.nodes.values():
            record(mission.id, recovery.release(node, len(node.attempts)))
        error = "The mission was imported before the notice was delivered."
        record(mission.id, [e.Undelivered(notice=id, error=error) for id in mission.notices])

    async def find(self, id: str, owner: str | None = None, *, deleted_too: bool = False) -> Node:
        """The node that an id names, if the owner may see it.

        This is the engine's live state: it may be ahead of the log, and is only valid until the
        next await.
        """
        if id not in self.runtime.world.nodes:
            self.check_store()
        node = await self.runtime.node(id, owner)
        visibility.require_access(node.mission, owner)
        if not deleted_too:
            visibility.require_not_deleted(node.mission)
        return node

    async def _read_result(
        self, node: Node, owner: str | None, mark: bool = True, via: Interface = "python"
    ) -> Outcome:
        outcome = Outcome(node.id, node.status, node.result or "")
        mission, version = node.mission, node.ended_version
        await self.runtime.journal.durable()
        if self.runtime.world.missions.get(mission.id) is not mission:
            node = await self.runtime.node(node.id)
        if mark and node.ended_version == version:
            by = LOCAL_OWNER if owner is None else owner
            self.runtime.journal.record(mission.id, owners.read_result(node, by, via))
        return outcome

    async def once_committed(self, answer: T) -> T:
        """Return an answer that was built from memory, once all that it may show is committed."""
        await self._durable("")
        return answer

    async def _commit(self, mission: str, events: list[e.Event]) -> None:
        self.runtime.journal.record(mission, events)
        await self._durable(f" The change to mission {mission} is kept, and counts if it returns.")

    async def _durable(self, timeout_note: str) -> None:
        journal = self.runtime.journal
        try:
            async with asyncio.timeout(COMMIT_TIMEOUT_S):
                await journal.durable()
        except TimeoutError:
            cause = journal.store_error or "The store does not answer."
            raise Refusal("store-unavailable", f"{cause}{timeout_note}") from None

    def check_store(self) -> None:
        """Refuse at once while the store is known to be unavailable."""
        if trouble := self.runtime.journal.store_error:
            raise Refusal(trouble.code, trouble.message)
