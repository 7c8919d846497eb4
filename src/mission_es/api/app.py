"""The API as one ASGI application."""

import asyncio
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from mission_es.api import feed, identity, imports, missions, operation, reads
from mission_es.api.access import Access
from mission_es.api.guard import Guard
from mission_es.domain.refusal import Code, Refusal
from mission_es.embedding.engine import Engine
from mission_es.gateway.problems import problem

ROUTERS = [
    missions.router,
    reads.router,
    imports.router,
    feed.router,
    identity.router,
    operation.router,
]


def application(engine: Engine, access: Access, stop: asyncio.Event) -> FastAPI:
    app = FastAPI(
        title="mission-es",
        version=version("mission-es"),
        openapi_url="/v1/openapi.json",
        docs_url=None,  # both pages load scripts from other sites
        redoc_url=None,
        exception_handlers=dict.fromkeys((Refusal, RequestValidationError, HTTPException), _refuse),
    )
    app.state.engine, app.state.access, app.state.stop = engine, access, stop
    app.state.answered = []
    app.add_middleware(Guard, access, engine.settings, app.state.answered)
    for router in ROUTERS:
        app.include_router(router)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return problem(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"][1:]) or first["loc"][0]
        return problem(Refusal("bad-input", f"`{place:.100}` is not valid: {first['msg']}."))
    assert isinstance(error, HTTPException)
    code: Code = "not-found" if error.status_code == 404 else "bad-input"
    response = problem(Refusal(code, f"{error.detail}."), error.status_code)
    response.headers.update(error.headers or {})
    return response
