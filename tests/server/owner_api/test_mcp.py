import asyncio
import re
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def tools(server, caller, query="?command=echo"):
    headers = {"Authorization": f"Bearer {caller.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/v1/mcp{query}", http_client=http)) as client,
    ):

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        call.names = {tool.name for tool in (await client.list_tools()).tools}
        yield call


async def create(call):
    return await call("create_mission", title="Count", description="Count to one.")


async def test_the_official_client_takes_a_mission_from_creation_to_archive(server, alice):
    async with tools(server, alice) as call:
        assert "why_mission" in call.names and "submit_mission" not in call.names
        id = re.search("[0-9a-f]{8}", await create(call))[0]
        assert "> done" in await call("mission_result", id=id, wait_seconds=50)
        assert "archived" in await call("finish_mission", id=id)
    assert (await alice.read(f"/v1/missions/{id}"))["archived"]


async def test_the_tools_can_do_only_what_the_token_can(server, alice, bob):
    id = await alice.start("hold")
    async with tools(server, bob, "?command=touch+owned") as call:
        assert "You have no missions" in await call("list_missions")
        assert "Refused (not-found)" in await call("cancel_mission", id=id)
        assert "Refused (no-authority)" in await create(call)
    async with tools(server, server.owner("alice", "reader")) as call:
        assert id in await call("list_missions")
        assert "Refused (no-authority)" in await call("cancel_mission", id=id)


async def test_many_calls_at_once_leave_the_engine_its_threads(server, alice):
    async with tools(server, alice) as call:
        answers = await asyncio.gather(*(create(call) for _ in range(33)))
    assert all("has started" in answer for answer in answers)
