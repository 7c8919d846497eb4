"""The routes that only the panel uses. Their answers follow the page, and may change with it.

A `source` is the id of a mission or of one of its nodes, or the key of an uploaded incident.
"""

import asyncio
import io
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Body, Depends, Query, Request
from typing_extensions import TypedDict

from mission_es.app.engine import Engine
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.prompt import prompt
from mission_es.audit.explain.view_types import PromptView, WhyView
from mission_es.audit.explain.why import why
from mission_es.audit.export import incident as incidents
from mission_es.domain import views, visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.text import repair
from mission_es.domain.view_types import TaskView
from mission_es.queries import live
from mission_es.queries.panel import diff
from mission_es.queries.panel.history import LatestEvents, PastTreeView, latest_events, past_tree
from mission_es.queries.panel.preview import preview
from mission_es.queries.panel.report import Report, report
from mission_es.queries.panel.titles import NodeTitle, titles
from mission_es.queries.panel.tree_view import TreeView, tree_view
from mission_es.server.owner_api.access import Caller, require_visible
from mission_es.server.owner_api.dependencies import Reader, TheEngine
from mission_es.server.owner_api.routing import Json, api_router
from mission_es.server.panel import files, markdown
from mission_es.server.panel.history_cache import INCIDENT_PREFIX, HistoryCache
from mission_es.server.worker_api import bodies

reads = api_router("panel", "/v1/panel")

T = TypeVar("T")

MAX_INCIDENT_BYTES = 64 * 2**20

Count = Annotated[int, Query(ge=0, lt=2**31)]
Position = Annotated[int | None, Query(ge=1, lt=10**18)]


class HeldIncident(TypedDict):
    source: str


async def _cache(request: Request, engine: TheEngine) -> HistoryCache:
    state = request.app.state
    if not hasattr(state, "history_cache"):
        state.history_cache = HistoryCache(engine)
    cache: HistoryCache = state.history_cache
    return cache


async def _source(source: str, caller: Reader, engine: TheEngine) -> str:
    if not source.startswith(INCIDENT_PREFIX):
        await require_visible(engine, source, caller.owner)
    return source


TheCache = Annotated[HistoryCache, Depends(_cache)]
Source = Annotated[str, Depends(_source)]


@reads.post("/incidents", status_code=201)
async def open_incident(request: Request, caller: Reader, cache: TheCache) -> Json[HeldIncident]:
    """Hold an export in memory for a while, and answer with its `source`. Nothing is imported."""
    body = await Request(request.scope, bodies.limited(request, MAX_INCIDENT_BYTES)).body()
    incident = await asyncio.to_thread(incidents.read, io.BytesIO(body))
    return Json({"source": cache.hold(caller, incident)}, 201)


@reads.post("/markdown")
async def parse_markdown(
    _: Reader, text: Annotated[str, Body(embed=True, max_length=markdown.MAX_CHARACTERS)]
) -> Json[list[Any]]:
    """A text as strings and elements: a tag, its attributes and its children."""
    return Json(await asyncio.to_thread(markdown.parse, repair(text)))


@reads.get("/titles")
async def node_titles(
    caller: Reader,
    engine: TheEngine,
    ids: Annotated[str, Query(max_length=1_000, pattern="^[0-9a-f,]*$")] = "",
) -> Json[dict[str, NodeTitle]]:
    """The titles of nodes of any missions. `ids` are joined by commas."""
    return Json(await engine.query(lambda store: titles(store, caller.owner, ids.split(","))))


@reads.get("/{source}/tree")
async def tree(
    request: Request,
    source: Source,
    caller: Reader,
    engine: TheEngine,
    cache: TheCache,
    after: Position = None,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
    quick: bool = False,
) -> Json[TreeView]:
    """The tree and its timeline. Pass `seen` back as `after` for what has changed since.

    It waits up to `wait` seconds for a new event. A `quick` answer may be a preview, whose `seen`
    is 0.
    """

    def from_history(history: MissionHistory) -> TreeView:
        if not source.startswith(INCIDENT_PREFIX):
            visibility.require_not_deleted(history.mission)
        seen = max(committed, history.mission.last_position)
        return tree_view(
            history.world, history.mission, history.now, history.viewer, seen, after or 0
        )

    if after and not source.startswith(INCIDENT_PREFIX):
        await live.wait_for_events(engine.runtime.journal, after, wait, request.app.state.stop)
        if request.app.state.stop.is_set():
            raise Refusal("store-unavailable", "The engine is stopping.")
    committed = engine.runtime.journal.committed
    if source in engine.runtime.world.nodes:
        return Json(await _in_memory(engine, caller, source, after or 0))
    if quick and (
        previewed := await engine.query(lambda store: preview(store, caller.owner, source))
    ):
        return Json(previewed)
    return Json(await cache.ask(caller, source, None, from_history))


async def _in_memory(engine: Engine, caller: Caller, id: str, after: int) -> TreeView:
    engine.check_store()
    mission = (await engine.find(id, caller.owner)).mission
    world, journal = engine.runtime.world, engine.runtime.journal
    view = tree_view(world, mission, journal.now(), caller.owner, world.position, after)
    return await engine.once_committed(view)


@reads.get("/{source}/past")
async def past(
    source: Source,
    caller: Reader,
    cache: TheCache,
    at: Position = None,
    version: Annotated[int, Query(ge=1, lt=2**31)] = 1,
    back: bool = False,
) -> Json[PastTreeView]:
    """The tree and its `why`, `at` a position of the log or else at the mission's n-th event.

    Events that were recorded together are shown together, or with `back`, left out together.
    """
    position = await cache.position(caller, source, at, version, back)
    return Json(
        await cache.ask(caller, source, position, lambda history: past_tree(history, position))
    )


class _NodeQuery:
    """One node of a source, now or `at` a position. Without `node`, the root."""

    def __init__(
        self,
        source: Source,
        caller: Reader,
        cache: TheCache,
        node: str | None = None,
        at: Position = None,
    ) -> None:
        self._source, self._caller, self._cache = source, caller, cache
        self._node, self._at = node, at

    async def ask(self, question: Callable[[MissionHistory, Node], T]) -> Json[T]:
        def of_node(history: MissionHistory) -> Json[T]:
            return Json(question(history, history.node(self._node)))

        return await self._cache.ask(self._caller, self._source, self._at, of_node)


NodeQuery = Annotated[_NodeQuery, Depends()]


@reads.get("/{source}/why")
async def explanation(query: NodeQuery) -> Json[WhyView]:
    """Why a node is as it is."""
    return await query.ask(why)


@reads.get("/{source}/task")
async def task(query: NodeQuery) -> Json[TaskView]:
    """A node's description, notes and result, with nothing truncated."""
    return await query.ask(lambda _, node: views.task(node))


@reads.get("/{source}/prompt")
async def given_prompt(query: NodeQuery, attempt: Count = 0) -> Json[PromptView]:
    """What an attempt was told. Without a number: the latest that was told anything."""
    return await query.ask(lambda history, node: prompt(history, node, attempt or None))


@reads.get("/{source}/events")
async def events(
    query: NodeQuery, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> Json[LatestEvents]:
    """A node's latest events, newest first. The root's are those of the whole mission."""
    return await query.ask(lambda history, node: latest_events(history, node, limit))


@reads.get("/{source}/report")
async def work_report(query: NodeQuery) -> Json[Report]:
    """The goal, result, checks, reviews and open points, and the plan that waits."""
    return await query.ask(lambda history, _: report(history.mission))


@reads.get("/{source}/diff")
async def changed_files(source: Source, caller: Reader, engine: TheEngine) -> Json[diff.DiffView]:
    """Every file that a node changed. The root's are the mission's, with all unmerged work."""
    return Json(await engine.query(lambda queries: diff.diff(queries, caller.owner, source)))


@reads.get("/{source}/lines")
async def changed_lines(
    source: Source,
    caller: Reader,
    engine: TheEngine,
    contents: Annotated[str, Query(max_length=4_200)] = "",
    own: bool = False,
    whole: bool = False,
) -> Json[dict[str, diff.FileLines]]:
    """The hunks of some changed files. `contents` has the `content` of each, joined by commas."""
    wanted = contents.split(",")
    return Json(
        await engine.query(
            lambda store: diff.lines(store, caller.owner, source, own, wanted, whole)
        )
    )


@reads.get("/{source}/search")
async def found_lines(
    source: Source,
    caller: Reader,
    engine: TheEngine,
    text: Annotated[str, Query(max_length=500)] = "",
    own: bool = False,
) -> Json[dict[str, diff.FileLines]]:
    """The lines of a node's diff that have a text, by the `content` of their files."""
    return Json(
        await engine.query(lambda store: diff.search(store, caller.owner, source, own, text))
    )


router = APIRouter()
router.include_router(files.router)
router.include_router(reads)
