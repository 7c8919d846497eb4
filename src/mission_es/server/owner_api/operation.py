"""The engine itself: its health, its load and its end."""

import os

from fastapi import APIRouter, Request

from mission_es.server.owner_api import privacy
from mission_es.server.owner_api.access import Operator, Reader, TheEngine
from mission_es.server.owner_api.missions import Document

router = APIRouter(tags=["engine"])


@router.get("/healthz")
async def health() -> Document:
    """The process answers."""
    return Document({"ok": True})


@router.get("/readyz")
async def readiness(engine: TheEngine) -> Document:
    """The engine can commit."""
    journal = engine.runtime.journal
    ready = not (journal.stalled or journal.stopped.done())
    return Document({"ok": ready}, 200 if ready else 503)


@router.get("/v1/load")
async def load(caller: Reader, engine: TheEngine) -> Document:
    """The capacity, what is used of it, and how many nodes are queued."""
    return Document(await privacy.load(engine, caller.owner))


@router.post("/v1/stop", status_code=202)
async def stop(caller: Operator, request: Request) -> Document:
    """End the engine, losing nothing."""
    request.app.state.stop.set()
    return Document({"pid": os.getpid()}, 202)
