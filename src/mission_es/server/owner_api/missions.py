"""The routes that create a mission, follow it and read its result."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic_core import to_json

from mission_es.server.owner_api import privacy
from mission_es.server.owner_api.access import Reader, TheEngine, Writer
from mission_es.server.owner_api.orders import MissionRequest

router = APIRouter(prefix="/v1/missions", tags=["missions"])


class Document(Response):
    """JSON without FastAPI's walk over every value, which costs more than all the rest."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return to_json(content)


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
