"""An HTTP server that runs inside an existing event loop."""

import asyncio
import pkgutil
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from mission_es.domain.refusal import Refusal

SHUTDOWN_GRACE_S = 1


@asynccontextmanager
async def listening(app: ASGIApp, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[str]:
    """Serve the app, and yield its URL. Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Refusal("bad-setting", f"Can't listen on {host}:{port}: {cause}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=SHUTDOWN_GRACE_S,
    )
    server = uvicorn.Server(config)
    # Start uvicorn step by step. Its `serve` would install signal handlers of its own, and wake
    # an idle engine ten times a second.
    config.load()
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        name = f"[{host}]" if family == socket.AF_INET6 else host
        yield f"http://{name}:{listener.getsockname()[1]}"
    finally:
        await asyncio.shield(server.shutdown([listener]))


class DeferredApp:
    """An app that is imported and started when it is first called: the MCP SDK is slow to load.

    `name` is the `module:function` of an async context manager that yields the app.
    """

    def __init__(self, name: str, *arguments: object) -> None:
        self._name, self._arguments = name, arguments
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._task = self._task or asyncio.create_task(self._serve())
        await (await asyncio.shield(self._app))(scope, receive, send)

    async def _serve(self) -> None:
        try:
            serving = await asyncio.to_thread(pkgutil.resolve_name, self._name)
            async with serving(*self._arguments) as app:
                self._app.set_result(app)
                await asyncio.Future()
        except Exception as error:
            self._app.set_exception(error)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
