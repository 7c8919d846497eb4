"""The workers' HTTP endpoints."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from mission_es.domain.decide import work
from mission_es.domain.refusal import Refusal
from mission_es.engine import gates
from mission_es.engine.claim import Claim
from mission_es.server.worker_api import children
from mission_es.server.worker_api.problems import bearer, checked, json_body, problem
from mission_es.server.worker_api.server import DeferredApp, listening

FindClaim = Callable[[str], Claim]
"""Returns the claim that a token belongs to, or raises a `Refusal`."""

_CALLS: dict[str, Callable[[Claim, dict[str, Any]], Awaitable[dict[str, Any] | None]]] = {
    "note": lambda claim, body: claim.note(body.get("analysis")),
    "submit": lambda claim, body: claim.submit(body.get("result")),
    "give-up": lambda claim, body: claim.give_up(body.get("reason")),
    "ask": lambda claim, body: claim.ask(body.get("question"), body.get("assumption")),
    "request-access": lambda claim, body: _request_access(claim, body),
    "decompose": lambda claim, body: claim.decompose(
        children.parse(body.get("children")), body.get("analysis")
    ),
}


@asynccontextmanager
async def serving(find: FindClaim) -> AsyncIterator[str]:
    """Serve the workers' API on loopback, and yield its URL."""

    async def read(request: Request) -> Response:
        claim = find(bearer(request))
        work.authorise(claim.node, claim.number)
        claim.activity()
        id = request.path_params.get("id")
        view = claim.read(id) if id else claim.task() | {"prompt": claim.brief().text}
        await claim.durable()
        return JSONResponse(view)

    async def call(request: Request) -> Response:
        claim, name = find(bearer(request)), request.path_params["call"]
        if name == "progress":
            work.authorise(claim.node, claim.number)
            claim.progress()
            return JSONResponse({"ok": True})
        if name not in _CALLS:
            raise Refusal("not-found", f"The calls are progress, {', '.join(_CALLS)}.")
        claim.builtin.called_api = True
        answer = await _CALLS[name](claim, await json_body(request))
        return JSONResponse(answer or {"ok": True})

    async def call_tool(request: Request) -> Any:
        find(bearer(request))
        receive = (await checked(request)).receive
        return lambda scope, _, send: tools(scope, receive, send)

    async def wait_at_gate(request: Request) -> Response:
        return PlainTextResponse(await gates.answer(request.path_params["key"]))

    tools = DeferredApp("mission_es.server.worker_api.tools:serving", find)
    app = Starlette(
        routes=[
            Route("/v1/task", read),
            Route("/v1/task/nodes/{id}", read),
            Route("/v1/task/mcp", call_tool, methods=["GET", "POST", "DELETE"]),
            Route(gates.PATH + "{key}", wait_at_gate),
            Route("/v1/task/{call}", call, methods=["POST"]),
        ],
        exception_handlers=dict.fromkeys((Refusal, HTTPException, ClientDisconnect), _refuse),
    )
    try:
        async with listening(app) as url:
            yield url
    finally:
        await tools.close()


async def _request_access(claim: Claim, body: dict[str, Any]) -> dict[str, Any]:
    allowed = await claim.builtin.request_access(body.get("entry"), body.get("reason"))
    return {"allowed": allowed, "asked": not claim.held}


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return problem(error)
    status = error.status_code if isinstance(error, HTTPException) else 400
    return problem(Refusal("not-found", "Workers' calls are under /v1/task."), status)
