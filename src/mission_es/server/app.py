"""The owners' API and the panel, put together as one ASGI application."""

import asyncio
import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from mission_es.app.engine import Engine
from mission_es.domain.refusal import Code, Refusal
from mission_es.server.owner_api import (
    commands,
    delivery,
    engine_routes,
    feed,
    identity,
    imports,
    missions,
    reads,
)
from mission_es.server.owner_api.access import Access
from mission_es.server.owner_api.guard import Guard
from mission_es.server.panel import actions as panel_actions
from mission_es.server.panel import routes as panel
from mission_es.server.worker_api.problems import problem
from mission_es.server.worker_api.server import DeferredApp

ROUTERS = [
    missions.router,
    commands.router,
    delivery.router,
    reads.router,
    imports.router,
    feed.router,
    identity.router,
    engine_routes.router,
    panel.router,
    panel_actions.router,
]

_EXPECTED_ERRORS = (Refusal, RequestValidationError, HTTPException, OSError)


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        from mission_es.server.owner_api.openapi import describe

        self.openapi_schema = self.openapi_schema or describe(self)
        return self.openapi_schema


@asynccontextmanager
async def serving(engine: Engine, access: Access, stop: asyncio.Event) -> AsyncIterator[FastAPI]:
    app = Api(
        title="mission-es",
        version=version("mission-es"),
        openapi_url="/v1/openapi.json",
        docs_url=None,  # Swagger UI and ReDoc would load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(_EXPECTED_ERRORS, _problem_response),
    )
    app.state.engine, app.state.access, app.state.stop = engine, access, stop
    app.state.response_observers = []
    app.add_middleware(Guard, access, engine.settings, app.state.response_observers)
    app.state.tools = DeferredApp(
        "mission_es.server.owner_api.mcp_endpoint:serving", engine.settings
    )
    app.router.add_route("/v1/mcp", app.state.tools, ["POST"], "mcp")
    for router in ROUTERS:
        app.include_router(router)
    try:
        yield app
    finally:
        await app.state.tools.close()


async def _problem_response(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return problem(error)
    if isinstance(error, OSError):
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
        cause = f"The engine can't write to its state directory: {error.strerror}."
        return problem(Refusal("store-unavailable", cause))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return problem(Refusal("bad-input", f"The body is not JSON: {first['ctx']['error']}."))
        place = ".".join(str(part) for part in first["loc"][1:]) or first["loc"][0]
        return problem(Refusal("bad-input", f"`{place:.100}` is not valid: {first['msg']}."))
    if isinstance(error.__cause__, UnicodeDecodeError):
        return problem(Refusal("bad-input", "The body is not JSON in UTF-8."))
    assert isinstance(error, HTTPException)
    code: Code = "not-found" if error.status_code == 404 else "bad-input"
    response = problem(Refusal(code, f"{error.detail}."), error.status_code)
    response.headers.update(error.headers or {})
    return response
