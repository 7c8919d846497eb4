"""The route that imports an exported mission."""

import asyncio
from tempfile import SpooledTemporaryFile

from fastapi import Request

from mission_es.audit.export import import_checks, incident
from mission_es.domain import views
from mission_es.domain.view_types import MissionSummary
from mission_es.server.owner_api.dependencies import Operator, TheEngine
from mission_es.server.owner_api.routing import Json, api_router

IN_MEMORY_BYTES = 16 * 2**20

router = api_router("missions")


class ImportedMission(MissionSummary):
    would_run: import_checks.WouldRun
    """What a resume or a retry would run. The author of the file has chosen it."""


@router.post("/v1/import", status_code=201)
async def import_mission(
    request: Request, caller: Operator, engine: TheEngine
) -> Json[ImportedMission]:
    """Import the export in the body, all or nothing. If it is unfinished, it is paused.

    Only the operator may, since a file can name any command and any directory.
    """
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as body:
        async for chunk in request.stream():
            body.write(chunk)
        body.seek(0)
        records = await asyncio.to_thread(
            lambda: import_checks.checked_records(incident.read(body))
        )
    id = (await engine.import_mission(records)).id
    mission = (await engine.find(id, deleted_too=True)).mission
    view: ImportedMission = {
        **views.summary(mission),
        "would_run": import_checks.would_run(mission),
    }
    return Json(view, 201, {"Location": f"/v1/missions/{id}"})
