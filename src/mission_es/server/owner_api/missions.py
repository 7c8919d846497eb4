"""Creating, following and steering missions."""

from collections.abc import Awaitable
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic_core import to_json

from mission_es.app.engine import Engine
from mission_es.domain import views
from mission_es.server.owner_api import privacy
from mission_es.server.owner_api.access import Reader, TheEngine, Writer
from mission_es.server.owner_api.orders import Body, Limit, MissionRequest

router = APIRouter(prefix="/v1/missions", tags=["missions"])


class Document(Response):
    """JSON without FastAPI's walk over every value, which costs more than all the rest."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return to_json(content)


class Words(Body):
    text: str


class Adjustment(Words):
    replan: bool = False


class Cancellation(Body):
    below: bool = False


@router.post("", status_code=201)
async def create(
    order: MissionRequest,
    caller: Writer,
    engine: TheEngine,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Document:
    """Start a mission. An `Idempotency-Key` that was used before gives the mission it made."""
    keywords = order.keywords(caller, engine.settings)
    mission = await engine.create(owner=caller.name, request_key=idempotency_key, **keywords)
    view = await privacy.discreet(engine, await engine.show(mission.id), caller.owner)
    return Document(view, 201, {"Location": f"/v1/missions/{mission.id}"})


@router.get("/{id}/watch")
async def watch(
    id: str,
    caller: Reader,
    engine: TheEngine,
    after: Annotated[int, Query(ge=0)] = 0,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
) -> Document:
    """The mission, with the nodes that may have changed since the `seen` of an earlier answer.

    It waits up to `wait` seconds for a new event.
    """
    view = await engine.watch(id, after, wait, owner=caller.owner)
    return Document(await privacy.discreet(engine, view, caller.owner))


@router.get("/{id}/result")
async def result(id: str, caller: Reader, engine: TheEngine) -> Document:
    """A whole result. Unless the token may only read, this marks a mission's result as read."""
    outcome = await engine.result(id, owner=caller.owner, mark=caller.may_write)
    await engine.runtime.journal.durable()
    return Document(asdict(outcome))


@router.post("/{id}/adjust")
async def adjust(id: str, body: Adjustment, caller: Writer, engine: TheEngine) -> Document:
    """Correct a node and all below it. With `replan`, also cancel below it."""
    change = engine.adjust(id, body.text, replan=body.replan, owner=caller.owner)
    return await _after(change, engine, id, caller.owner)


@router.post("/{id}/cancel")
async def cancel(
    id: str, caller: Writer, engine: TheEngine, body: Cancellation | None = None
) -> Document:
    """Cancel a mission, or with `below` what one node waits for."""
    change = engine.cancel(id, below=bool(body and body.below), owner=caller.owner)
    return await _after(change, engine, id, caller.owner)


@router.post("/{id}/pause")
async def pause(id: str, caller: Writer, engine: TheEngine) -> Document:
    """Stop a mission's workers at no charge."""
    return await _after(engine.pause(id, owner=caller.owner), engine, id, caller.owner)


@router.post("/{id}/resume")
async def resume(id: str, caller: Writer, engine: TheEngine, body: Limit | None = None) -> Document:
    """Carry on with a paused mission, with a new budget if one is given."""
    limit = (body or Limit()).within(engine.settings, caller)
    change = engine.resume(id, owner=caller.owner, **limit)
    return await _after(change, engine, id, caller.owner)


@router.post("/{id}/retry")
async def retry(id: str, caller: Writer, engine: TheEngine) -> Document:
    """Reopen a failed node, and what failed with it."""
    return await _after(engine.retry(id, owner=caller.owner), engine, id, caller.owner)


@router.post("/{id}/answer")
async def answer(id: str, body: Words, caller: Writer, engine: TheEngine) -> Document:
    """Answer a node's question. For a permission, `yes` or `no`."""
    return await _after(engine.answer(id, body.text, owner=caller.owner), engine, id, caller.owner)


@router.post("/{id}/finish")
async def finish(id: str, caller: Writer, engine: TheEngine) -> Document:
    """Archive a mission whose result has been read."""
    return await _after(engine.finish(id, owner=caller.owner), engine, id, caller.owner)


@router.delete("/{id}")
async def delete(id: str, caller: Writer, engine: TheEngine) -> Document:
    """Hide a mission that has ended. The log keeps its history."""
    return await _after(engine.delete(id, owner=caller.owner), engine, id, caller.owner)


async def _after(change: Awaitable[None], engine: Engine, id: str, owner: str | None) -> Document:
    """Make a change, and answer with the mission's summary."""
    await change
    view = views.summary((await engine.find(id, owner, deleted_too=True)).mission)
    await engine.runtime.journal.durable()
    return Document(view)
