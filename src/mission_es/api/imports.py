"""Taking in an exported mission."""

import asyncio
from tempfile import SpooledTemporaryFile

from fastapi import APIRouter, Request

from mission_es.api.access import Operator, TheEngine
from mission_es.api.missions import Document
from mission_es.audit import adoption, incident
from mission_es.domain import views

IN_MEMORY_BYTES = 16 * 2**20

router = APIRouter(tags=["missions"])


@router.post("/v1/import", status_code=201)
async def adopt(request: Request, caller: Operator, engine: TheEngine) -> Document:
    """Take in the export in the body, all or nothing. If it is unfinished, it is paused.

    Only the operator may, since a file can name any command and any directory.
    """
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as body:
        async for chunk in request.stream():
            body.write(chunk)
        body.seek(0)
        records = await asyncio.to_thread(lambda: adoption.records(incident.read(body)))
    id = (await engine.adopt(records)).id
    mission = (await engine.find(id, deleted_too=True)).mission
    view = views.summary(mission) | {"would_run": adoption.would_run(mission)}
    return Document(view, 201, {"Location": f"/v1/missions/{id}"})
