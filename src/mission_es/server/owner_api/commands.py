"""A route for each of the owner's commands, generated from the table in `domain/commands.py`."""

import inspect
from collections.abc import Callable
from typing import Any

from pydantic import Field, create_model

from mission_es.domain import views
from mission_es.domain.commands import COMMANDS, Command, Configure, Resume
from mission_es.domain.view_types import MissionSummary
from mission_es.server.owner_api.dependencies import TheEngine, Via, Writer
from mission_es.server.owner_api.mission_request import BudgetBody, StrictBody, configuration
from mission_es.server.owner_api.routing import Json, api_router

router = api_router("missions", "/v1/missions")


def _endpoint(kind: type[Command]) -> Callable[..., Any]:
    async def endpoint(
        id: str, caller: Writer, engine: TheEngine, via: Via, body: StrictBody | None = None
    ) -> Json[MissionSummary]:
        arguments = dict(body or {})
        if kind is Resume:  # an owner's new budget must stay within the server's
            batch = {"batch": arguments.pop("batch", False)}
            arguments = BudgetBody(**arguments).within(engine.settings, caller) | batch
        elif kind is Configure:
            arguments = configuration(arguments, caller, engine.settings)
        await engine.execute(kind(id, owner=caller.owner, via=via, **arguments))
        summary = views.summary((await engine.find(id, caller.owner, deleted_too=True)).mission)
        return Json(await engine.once_committed(summary))

    # FastAPI reads the body's type from the signature.
    signature = inspect.signature(endpoint)
    *common, body = signature.parameters.values()
    if own_fields := list(kind.own_fields()):
        definitions: dict[str, Any] = {
            field.name: (
                field.type,
                Field(... if field.required else field.default, description=field.parameter.help),
            )
            for field in own_fields
        }
        model = create_model(kind.__name__, __base__=StrictBody, **definitions)
        required = any(field.required for field in own_fields)
        common.append(
            body.replace(annotation=model, default=body.empty)
            if required
            else body.replace(annotation=model | None)
        )
    endpoint.__signature__ = signature.replace(parameters=common)  # type: ignore[attr-defined]
    endpoint.__doc__ = kind.__doc__
    return endpoint


for _name, _kind in COMMANDS.items():
    router.add_api_route(
        "/{id}" + _kind.http_suffix(), _endpoint(_kind), methods=[_kind.http_method], name=_name
    )
