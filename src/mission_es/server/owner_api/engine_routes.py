"""The routes for the engine itself: health checks, its load, and stopping it."""

import os

from fastapi import Request
from typing_extensions import TypedDict

from mission_es.queries.live import LoadView
from mission_es.server.owner_api.dependencies import Operator, Reader, TheEngine
from mission_es.server.owner_api.routing import Json, Ok, api_router

router = api_router("engine")


class Stopping(TypedDict):
    pid: int


@router.get("/healthz")
async def health() -> Json[Ok]:
    """The process answers."""
    return Json({"ok": True})


@router.get("/readyz")
async def readiness(engine: TheEngine) -> Json[Ok]:
    """The engine can commit."""
    journal = engine.runtime.journal
    ready = not (journal.stalled or journal.stopped.done())
    return Json({"ok": ready}, 200 if ready else 503)


@router.get("/v1/load")
async def load(caller: Reader, engine: TheEngine) -> Json[LoadView]:
    """The capacity, what is used of it, and how many nodes are queued."""
    return Json(await engine.load(owner=caller.owner))


@router.post("/v1/stop", status_code=202)
async def stop(caller: Operator, request: Request) -> Json[Stopping]:
    """End the engine, losing nothing."""
    request.app.state.stop.set()
    return Json({"pid": os.getpid()}, 202)
