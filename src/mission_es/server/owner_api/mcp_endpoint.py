"""The owner's MCP tools over HTTP. They call this same API with the caller's token."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp

from mission_es.client import mcp_tools
from mission_es.client.session import OwnerSession
from mission_es.config.settings import Settings
from mission_es.server.owner_api.guard import MAX_JSON_BYTES
from mission_es.server.worker_api.problems import bearer


class _HttpSession(OwnerSession):
    """A session that calls this server with the token of one MCP request.

    The query of that request's URL may name the agent, command, check and directory for new
    missions, which the model can't choose.
    """

    def __init__(self, settings: Settings, request: Request) -> None:
        host, port = request.scope["server"]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        super().__init__(settings.changed({"server": url, "owner_token": bearer(request)}))
        names = ("agent", "command", "check", "directory")
        self._from_query = {k: v for k, v in request.query_params.items() if k in names}

    def mission_body(self, request: Mapping[str, object]) -> dict[str, object]:
        return super().mission_body({**self._from_query, **request})


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[ASGIApp]:
    def session(context: ServerRequestContext[Any]) -> OwnerSession:
        assert context.request is not None
        return _HttpSession(settings, context.request)

    manager = StreamableHTTPSessionManager(
        mcp_tools.server(session, {}),
        json_response=True,
        stateless=True,
        max_request_body_size=MAX_JSON_BYTES,
    )
    async with manager.run():
        yield manager.handle_request
