"""The workers' tools, driven by the official MCP client."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from mission_es import Engine
from mission_es.engine.worker import Worker
from mission_es.workers.agents.permissions import MISSION_TOOLS

CHILD = {"title": "Part", "description": "Do the part"}


class Idle(Worker):
    """Hands each round's environment to the test, which makes the calls."""

    linger_s = 60

    def __init__(self):
        self.environments = asyncio.Queue()

    async def run(self, claim):
        self.environments.put_nowait(await claim.environment())
        await asyncio.Future()


@pytest.fixture
async def held(project, monkeypatch):
    """An engine, a mission's id, and the environment of its root's worker."""
    monkeypatch.setattr("mission_es.engine.runtime.SHUTDOWN_GRACE_S", 0)
    worker = Idle()
    async with Engine(worker=worker) as engine:
        mission = await engine.create("Whole", "Do the whole " + "and more " * 3_000)
        yield engine, mission.id, await worker.environments.get()


@asynccontextmanager
async def connected(environment):
    headers = {"Authorization": f"Bearer {environment['MISSION_TOKEN']}"}
    url = f"{environment['MISSION_URL']}/v1/task/mcp"
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


async def call(environment, tool, **arguments):
    async with connected(environment) as client:
        result = await client.call_tool(tool, arguments)
    return result.is_error, result.content[0].text


async def test_a_worker_sees_its_own_tools_and_none_of_the_owners(held):
    async with connected(held[2]) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == MISSION_TOOLS


@pytest.mark.parametrize(("authorization", "status"), [("", 401), ("Bearer a.1.forged", 403)])
async def test_a_request_without_a_claims_token_is_refused(held, authorization, status):
    async with httpx2.AsyncClient(trust_env=False) as http:
        url = f"{held[2]['MISSION_URL']}/v1/task/mcp"
        answer = await http.post(url, json={}, headers={"Authorization": authorization})
    assert answer.status_code == status


async def test_a_refusal_is_a_tool_error_that_says_what_to_do(held):
    engine, id, worker = held
    refused, text = await call(worker, "decompose_mission", children=[CHILD])
    assert refused and "analysis-missing" in text and "note" in text

    assert await call(worker, "note_mission", analysis=["One.", "Two."]) == (False, "Noted.")
    refused, text = await call(worker, "decompose_mission", children=json.dumps([CHILD]))
    assert not refused and (await engine.show(id))["nodes"][1]["id"] in text

    refused, text = await call(worker, "submit_mission", result="too late")
    assert refused and "has-children" in text


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"result": "plain"}, "plain"),
        ({"summary": "under another name"}, "under another name"),
        ({"result": ["two", "lines"]}, "two\nlines"),
        ({"result": 42}, "42"),
        ({"result": {"ok": True}}, '{\n "ok": true\n}'),
    ],
)
async def test_a_result_is_taken_in_the_forms_that_models_send(held, arguments, result):
    engine, id, worker = held
    await call(worker, "submit_mission", **arguments)
    assert (await engine.result(id)).result == result


async def test_bad_calls_are_refused_and_leave_the_round_open(held):
    engine, id, worker = held
    for tool, arguments in [
        ("submit_mission", {}),
        ("submit_mission", {"result": " "}),
        ("ask_owner", {"question": "Why?"}),
        ("decompose_mission", {"children": "[{", "analysis": "Why."}),
        ("read_mission", {"node": "nobody"}),
        ("read_mission", {"offset": -1}),
        ("cancel_mission", {}),
    ]:
        refused, text = await call(worker, tool, **arguments)
        assert refused and text.startswith("Refused ("), (tool, arguments)
    assert (await engine.show(id))["status"] == "running"


async def test_giving_up_fails_the_node_with_the_reason(held):
    engine, id, worker = held
    await call(worker, "give_up_mission", reason="There is no such package.")
    outcome = await engine.result(id)
    assert outcome.status == "failed" and "no such package" in outcome.result


async def test_a_long_node_is_read_whole_in_pages(held):
    _, id, worker = held
    _, first = await call(worker, "read_mission")
    _, rest = await call(worker, "read_mission", node=id[:4], offset="20000")
    page, _, hint = first.rpartition("\n")

    assert "offset 20000" in hint
    assert (page + rest).count("and more") == 3_000
