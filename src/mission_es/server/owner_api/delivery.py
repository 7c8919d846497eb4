"""The routes that change the repository itself, which only the operator may."""

from dataclasses import replace

from pydantic import Field

from mission_es.config.mission_environment import MissionEnvironment
from mission_es.domain.refusal import Refusal
from mission_es.domain.view_types import CleaningView, LandingView
from mission_es.server.owner_api.dependencies import Operator, Reader, TheEngine, Via
from mission_es.server.owner_api.mission_request import StrictBody
from mission_es.server.owner_api.routing import Json, api_router

router = api_router("missions", "/v1")


class LandRequest(StrictBody):
    squash: bool = False
    pull_request: bool = False
    directory: str | None = None
    """If it is in a work tree of the mission's repository, the branch there gets the work."""
    environment: dict[str, str] | None = None
    """For the check, git and gh. Left out, the engine's own."""
    umask: int | None = Field(default=None, ge=0, le=0o777)


class CleanRequest(StrictBody):
    ids: list[str] = Field(default_factory=list)
    """Left empty, every mission."""
    dry_run: bool = False


@router.post("/missions/{id}/land")
async def land(
    id: str, caller: Reader, engine: TheEngine, via: Via, body: LandRequest | None = None
) -> Json[LandingView]:
    """Check and merge a mission's work, or open its pull request. It answers once that is done.

    The operator's login in a browser may merge, but neither push nor choose the environment.
    """
    body = body or LandRequest()
    is_plain_merge = body.model_fields_set <= {"squash"}
    if not (caller.is_operator or (caller.role == "operator" and is_plain_merge)):
        raise Refusal("no-authority", "Only the operator may do this, on the server itself.")
    environment = MissionEnvironment.of_this_process(body.environment)
    if body.umask is not None:
        environment = replace(environment, umask=body.umask)
    return Json(
        await engine.land(
            id,
            squash=body.squash,
            pull_request=body.pull_request,
            directory=body.directory,
            environment=environment,
            via=via,
        )
    )


@router.post("/clean")
async def clean(
    _: Operator, engine: TheEngine, via: Via, body: CleanRequest | None = None
) -> Json[list[CleaningView]]:
    """Remove the refs, copies and private files of ended missions whose work is merged."""
    body = body or CleanRequest()
    return Json(await engine.clean(*body.ids, dry_run=body.dry_run, via=via))
