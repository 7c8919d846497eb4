"""An HTTP server that lives inside somebody else's event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp

from mission_es.domain.refusal import Refusal

LAST_REQUESTS_S = 1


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
        timeout_graceful_shutdown=LAST_REQUESTS_S,
    )
    server = uvicorn.Server(config)
    # `serve` would take over the signals, and wake an idle engine ten times a second.
    config.load()
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        name = f"[{host}]" if family == socket.AF_INET6 else host
        yield f"http://{name}:{listener.getsockname()[1]}"
    finally:
        await asyncio.shield(server.shutdown([listener]))
