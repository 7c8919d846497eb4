"""The mission tools over standard input and output, for an agent that has no MCP over HTTP."""

import os
from contextlib import suppress

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server


async def _relay(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as client,
        streamable_http_client(url, http_client=client) as (from_engine, to_engine),
        stdio_server() as (from_agent, to_agent),
        anyio.create_task_group() as group,
    ):

        async def answers() -> None:
            async with to_agent:
                async for message in from_engine:
                    if not isinstance(message, Exception):
                        await to_agent.send(message)

        group.start_soon(answers)
        async for message in from_agent:
            if not isinstance(message, Exception):
                await to_engine.send(message)
        group.cancel_scope.cancel()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        anyio.run(_relay, os.environ["MISSION_TOOLS_URL"], os.environ["MISSION_TOKEN"])
