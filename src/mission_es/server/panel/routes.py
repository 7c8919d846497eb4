"""The panel's own reads. Their shapes follow the page, and are no stable interface."""

import asyncio
import io
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from mission_es.app.engine import Engine
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.prompt import prompt
from mission_es.audit.explain.why import why
from mission_es.audit.export import incident as incidents
from mission_es.domain import views
from mission_es.domain.decide import owner as owners
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.server.owner_api import privacy
from mission_es.server.owner_api.access import Caller, Reader, TheEngine
from mission_es.server.owner_api.missions import Document
from mission_es.server.panel import files
from mission_es.server.panel.cases import INCIDENT, Cases
from mission_es.server.panel.sketch import sketch
from mission_es.server.panel.tree_view import tree_view
from mission_es.server.worker_api import bodies

reads = APIRouter(prefix="/v1/panel", tags=["panel"])

MAX_INCIDENT_BYTES = 64 * 2**20

Count = Annotated[int, Query(ge=0, lt=2**31)]
Position = Annotated[int | None, Query(ge=1, lt=10**18)]


async def _cases(request: Request, engine: TheEngine) -> Cases:
    state = request.app.state
    if not hasattr(state, "cases"):
        state.cases = Cases(engine)
    cases: Cases = state.cases
    return cases


async def _source(source: str, caller: Reader, engine: TheEngine) -> str:
    if caller.owner is not None and not source.startswith(INCIDENT):
        await privacy.check_own(engine, source, caller.owner)
    return source


TheCases = Annotated[Cases, Depends(_cases)]
Source = Annotated[str, Depends(_source)]


@reads.post("/incidents", status_code=201)
async def open_incident(request: Request, caller: Reader, cases: TheCases) -> Document:
    """Hold an export in memory for a while, and answer with its `source`. Nothing is imported."""
    body = await Request(request.scope, bodies.limited(request, MAX_INCIDENT_BYTES)).body()
    incident = await asyncio.to_thread(incidents.read, io.BytesIO(body))
    return Document({"source": cases.hold(caller, incident)}, 201)


@reads.get("/{source}/scene")
async def present(
    request: Request,
    source: Source,
    caller: Reader,
    engine: TheEngine,
    cases: TheCases,
    after: Position = None,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
    quick: bool = False,
) -> Document:
    """The tree and its timeline. Pass `seen` back as `after` for what has changed since.

    It waits up to `wait` seconds for a new event. A `quick` answer may be rough: its `seen` is 0.
    """

    def folded(case: MissionHistory) -> views.View:
        if not source.startswith(INCIDENT):
            owners.visible(case.mission)
        view = tree_view(case.world, case.mission, case.now, case.viewer, after or 0)
        return view | {"seen": max(committed, case.mission.last_position)}

    if after and not source.startswith(INCIDENT):
        await _news(engine, request.app.state.stop, after, wait)
    committed = engine.runtime.journal.committed
    if source in engine.runtime.world.nodes:
        return Document(await _in_memory(engine, caller, source, after or 0))
    if quick and (rough := await engine.query(lambda store: sketch(store, caller.owner, source))):
        return Document(rough)
    return Document(await cases.ask(caller, source, None, folded))


async def _news(engine: Engine, stop: asyncio.Event, after: int, patience_s: float) -> None:
    """Wait for the log to pass a position, without holding up a server that is to stop."""
    waits = {asyncio.ensure_future(w) for w in (engine.runtime.journal.beyond(after), stop.wait())}
    try:
        ended, _ = await asyncio.wait(waits, timeout=patience_s, return_when="FIRST_COMPLETED")
    finally:
        for each in waits:
            each.cancel()
    for each in ended:
        each.result()
    if stop.is_set():
        raise Refusal("store-unavailable", "The engine is stopping.")


async def _in_memory(engine: Engine, caller: Caller, id: str, after: int) -> views.View:
    engine.check_store()
    mission = (await engine.find(id, caller.owner)).mission
    world, journal = engine.runtime.world, engine.runtime.journal
    view = tree_view(world, mission, journal.now(), caller.owner, after) | {"seen": world.position}
    await journal.durable()
    return view


@reads.get("/{source}/past")
async def past(
    source: Source,
    caller: Reader,
    cases: TheCases,
    at: Position = None,
    version: Annotated[int, Query(ge=1, lt=2**31)] = 1,
) -> Document:
    """The scene and its `why`, `at` a position of the log or else at the mission's n-th event."""

    def then(case: MissionHistory) -> views.View:
        view = tree_view(case.world, case.mission, case.now, case.viewer)
        event = views.event_view(case.records[-1])
        return view | {"at": position, "event": event, "why": why(case, case.mission.root)}

    position = at or await cases.position(caller, source, version)
    return Document(await cases.ask(caller, source, position, then))


class _Subject:
    """One node of a source, now or `at` a position. Without `node`, the root."""

    def __init__(
        self,
        source: Source,
        caller: Reader,
        cases: TheCases,
        node: str | None = None,
        at: Position = None,
    ) -> None:
        self._source, self._caller, self._cases = source, caller, cases
        self._node, self._at = node, at

    async def ask(self, question: Callable[[MissionHistory, Node], Any]) -> Document:
        def of_node(case: MissionHistory) -> Document:
            return Document(question(case, case.node(self._node)))

        return await self._cases.ask(self._caller, self._source, self._at, of_node)


Subject = Annotated[_Subject, Depends()]


@reads.get("/{source}/why")
async def explanation(subject: Subject) -> Document:
    """Why a node is as it is."""
    return await subject.ask(why)


@reads.get("/{source}/task")
async def task(subject: Subject) -> Document:
    """A node's description, notes and result, with nothing cut."""
    return await subject.ask(lambda _, node: views.task(node))


@reads.get("/{source}/prompt")
async def given_prompt(subject: Subject, attempt: Count = 0) -> Document:
    """What an attempt was told. Without a number: the latest that was told anything."""
    return await subject.ask(lambda case, node: prompt(case, node, attempt or None))


@reads.get("/{source}/events")
async def events(subject: Subject, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Document:
    """A node's latest events, newest first. The root's are those of the whole mission."""

    def latest(case: MissionHistory, node: Node) -> views.View:
        moved = {change.record.position for change in case.changes[node]}
        own = [
            record
            for record in reversed(case.records)
            if not node.parents
            or record.position in moved
            or getattr(record.event, "node", None) == node.id
        ]
        return {"events": [views.event_view(record) for record in own[:limit]], "total": len(own)}

    return await subject.ask(latest)


router = APIRouter()
router.include_router(files.router)
router.include_router(reads)
