import os
import re
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.cli import PROGRAM


@asynccontextmanager
async def owner(mission, *words):
    server = StdioServerParameters(
        command=PROGRAM,
        args=["mcp", *words],
        env=os.environ | mission.environment,
        cwd=mission.directory,
    )
    async with Client(stdio_client(server)) as client:

        async def call(tool, refused=False, **arguments):
            answer = await client.call_tool(tool, arguments)
            assert answer.is_error == refused, answer.content[0].text
            return answer.content[0].text

        call.tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        yield call


async def create(call, **more):
    started = await call("create_mission", title="Count", description="Count to one.", **more)
    return re.search(r"[0-9a-f]{8}", started)[0]


async def test_the_official_client_takes_a_mission_from_creation_to_archive(mission):
    async with owner(
        mission, "--command", "until [ -e go ]; do sleep 0.05; done; echo one"
    ) as call:
        assert "submit_mission" not in call.tools
        assert (
            not {"command", "check"}
            & call.tools["create_mission"].input_schema["properties"].keys()
        )
        id = await create(call)
        assert "1 unfinished" in await call("list_missions")
        assert "Not ended yet" in await call("mission_result", id=id)
        await call("adjust_mission", id=id, correction="In words.")
        (mission.directory / "go").touch()
        while f"ended and unread: {id}" not in await call("list_missions"):
            pass
        assert "unread-result" in await call("finish_mission", id=id, refused=True)
        assert "> one" in await call("mission_result", id=id)
        assert (await call("finish_mission", id=id)).endswith("0 unfinished.")
        assert "You have no missions" in await call("list_missions")
    assert {event["via"] for event in mission.events(id) if "by" in event} == {"mcp"}


async def test_a_mission_outlives_its_client_and_a_later_one_learns_why_it_failed(mission):
    async with owner(mission, "--command", "sleep 600") as call:
        id = await create(call)
    async with owner(mission) as call:
        assert f"{id} unfinished" in await call("list_missions")
        await call("cancel_mission", id=id)
        assert "cancel" in (await call("why_mission", id=id)).lower()


async def test_refusals_are_tool_errors_that_say_what_to_do(mission):
    mission.environment["MISSION_DEADLINE"] = "1h"
    async with owner(mission, "--command", "echo ok") as call:
        assert "`description`" in await call("create_mission", title="x", refused=True)
        assert "not-found" in await call("mission_result", id="ffff", refused=True)
        refusal = await call(
            "create_mission", title="x", description="y", deadline="2h", refused=True
        )
        assert "3600 at most" in refusal
