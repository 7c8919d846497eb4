"""The routes that create a mission, follow it and read its result."""

from typing import Annotated

from fastapi import Header, Query
from typing_extensions import TypedDict

from mission_es.domain.state import Status
from mission_es.domain.view_types import DryRunView, MissionView
from mission_es.queries.live import MissionChanges
from mission_es.server.owner_api.dependencies import Operator, Reader, TheEngine, Via, Writer
from mission_es.server.owner_api.mission_request import MissionRequest, StrictBody
from mission_es.server.owner_api.routing import Json, Ok, api_router

router = api_router("missions", "/v1/missions")


class ResultView(TypedDict):
    id: str
    status: Status
    result: str
    """The whole result. A failed node's result is the reason for which it failed."""


class AttachRequest(StrictBody):
    terminal: str
    """The path of a new pseudo-terminal on the engine's machine."""
    shell: str = "/bin/sh"
    shell_only: bool = False
    term: str = "xterm"


@router.post("", status_code=201)
async def create(
    body: MissionRequest,
    caller: Writer,
    engine: TheEngine,
    via: Via,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Json[MissionView]:
    """Start a mission. An `Idempotency-Key` that was used before gives the mission it made."""
    view = await body.create(engine, caller, via, idempotency_key)
    return Json(view, 201, {"Location": f"/v1/missions/{view['id']}"})


@router.post("/dry-run")
async def dry_run(
    body: MissionRequest, caller: Writer, engine: TheEngine, via: Via
) -> Json[DryRunView]:
    """Check a request with a plan as if to start it, and answer with its tree. Nothing starts."""
    return Json(await body.dry_run(engine, caller, via))


@router.get("/{id}/watch")
async def watch(
    id: str,
    caller: Reader,
    engine: TheEngine,
    after: Annotated[int, Query(ge=0)] = 0,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
) -> Json[MissionChanges]:
    """The mission, with the nodes that may have changed since the `seen` of an earlier answer.

    It waits up to `wait` seconds for a new event.
    """
    return Json(await engine.watch(id, after, wait, owner=caller.owner))


@router.get("/{id}/result")
async def result(id: str, caller: Reader, engine: TheEngine, via: Via) -> Json[ResultView]:
    """A whole result. Unless the token may only read, this marks a mission's result as read."""
    outcome = await engine.result(id, owner=caller.owner, mark=caller.may_write, via=via)
    await engine.runtime.journal.durable()
    return Json({"id": outcome.id, "status": outcome.status, "result": outcome.result})


@router.post("/{id}/attach")
async def attach(
    id: str, body: AttachRequest, _: Operator, engine: TheEngine, via: Via
) -> Json[Ok]:
    """Open a node's conversation or a shell in its copy. It answers once that has exited."""
    await engine.attach(id, via=via, **dict(body))
    return Json({"ok": True})
