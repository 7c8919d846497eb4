"""The methods of `Engine` that only read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from mission_es.app.shown_questions import ShownQuestions
from mission_es.domain import views
from mission_es.domain.view_types import (
    EventView,
    MissionSummary,
    MissionView,
    WaitingView,
)
from mission_es.engine.owner_commands import OwnerCommands
from mission_es.engine.sql_store import SqlStore
from mission_es.projections.queries import Queries
from mission_es.queries import live, mission_list

if TYPE_CHECKING:
    from mission_es.audit.explain.view_types import WhyView
    from mission_es.queries.stats import StatsView

T = TypeVar("T")


class EngineReads(OwnerCommands):
    """`Engine` gives it the store, and the record of the questions that each owner has seen."""

    _store: SqlStore
    _shown: ShownQuestions

    async def query(self, question: Callable[[Queries], T]) -> T:
        """Ask the read models, on a thread. They hold every change made before this call."""
        self.check_store()
        await self.runtime.projector.sync()
        return await self._store.read(question)

    async def show(self, id: str, *, owner: str | None = None) -> MissionView:
        """The mission that the id belongs to, with all its nodes."""
        view = await live.show(self, id, owner)
        self._shown.add_view(owner, view)
        return view

    async def watch(
        self, id: str, after: int = 0, patience_s: float = 0, *, owner: str | None = None
    ) -> live.MissionChanges:
        """Like `show`, but with only the nodes that may have changed after a position.

        It first waits up to `patience_s` for the log to pass that position. Pass the answer's
        `seen` back as `after`.
        """
        changes = await live.watch(self, id, after, patience_s, owner)
        self._shown.add_view(owner, changes)
        return changes

    async def waiting_for(self, id: str, *, owner: str | None = None) -> WaitingView | None:
        """Why a queued node isn't running."""
        node = await self.find(id, owner)
        number = node.question_number  # first, so that it can't be that of a later question
        waiting = await live.waiting_for(self, id, owner)
        if waiting and "question" in waiting:
            self._shown.add(owner, node.id, number)
        return waiting

    async def load(self, *, owner: str | None = None) -> live.LoadView:
        """The capacity, what is used of it, and how many nodes are queued."""
        return await live.load(self, owner)

    async def missions(
        self, *, owner: str | None = None, archived: bool = False
    ) -> list[MissionSummary]:
        return await self.query(lambda queries: mission_list.select(queries, owner, archived))

    async def summary(self, *, owner: str | None = None) -> mission_list.ProgressView:
        """Counts of missions by status, and the progress line."""
        return await self.query(lambda queries: mission_list.summary(queries, owner))

    async def events(self, id: str, *, owner: str | None = None) -> list[EventView]:
        """The log of the mission that the id belongs to."""
        from mission_es.audit import loader

        _, _, records = await self.query(lambda queries: loader.mission_stream(queries, id, owner))
        return [views.event_view(record) for record in records]

    async def why(self, id: str, at: str | None = None, *, owner: str | None = None) -> "WhyView":
        """Why a mission or node is as it is, now or at a position or time."""
        from mission_es.queries import audit

        return await self.query(lambda queries: audit.why(queries, owner, id, at))

    async def stats(
        self, since: str | None = None, until: str | None = None, *, owner: str | None = None
    ) -> "StatsView":
        from mission_es.queries.stats import stats

        return await self.query(lambda queries: stats(queries, owner, since, until))

    async def export(self, id: str, *, redact: bool = False, owner: str | None = None) -> bytes:
        """The file that `mission export` writes."""
        from mission_es.queries import audit

        return await self.query(lambda queries: b"".join(audit.export(queries, owner, id, redact)))
