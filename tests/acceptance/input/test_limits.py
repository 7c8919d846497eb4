"""Input at its limit is taken, input past it is refused whole, and a flood starves nobody."""

import asyncio
import json
import time

import pytest

from mission_es import Child, Engine, Refusal
from mission_es.client.session import mission_path
from mission_es.domain import text
from mission_es.domain.decide import decomposition, work
from mission_es.processes import output
from mission_es.server.worker_api import problems
from mission_es.workers.agents.transport import AgentTransport
from tests.server.worker_api.test_task_routes import problem, worker  # noqa: F401


@pytest.fixture
async def claim(worker):  # noqa: F811
    """Of a mission that may grow as large as any."""
    await worker.engine.create("wide", "Do it.", max_children=10_000, max_nodes=100_000)
    return worker.engine.runtime.dispatcher.claim(await worker.next())


async def test_a_node_s_notes_are_bounded_in_all(claim):
    for letter in "abcd":
        await claim.note(letter * text.MAX_TEXT)
    with pytest.raises(Refusal, match=f"{work.MAX_NOTES_CHARACTERS:,} characters of notes"):
        await claim.note("one more")
    await claim.note("a" * text.MAX_TEXT)  # a repeat still allows a decomposition
    assert len(claim.node.notes) == 4


@pytest.mark.parametrize(
    ("children", "limit"),
    [
        ([Child("a", "x" * text.MAX_TEXT)] * 17, decomposition.MAX_CHARACTERS),
        ([Child("a", "x", after=["a"])] * 400, decomposition.MAX_PREREQUISITES),
        (
            [Child("a", "x"), Child("b", "x", after=["a"] * 100_001)],
            decomposition.MAX_PREREQUISITES,
        ),
    ],
)
async def test_a_decomposition_is_bounded_in_all(claim, children, limit):
    with pytest.raises(Refusal, match=f"more than {limit:,}"):
        await claim.decompose(children, "It is large.")
    assert claim.held and not claim.node.children


async def test_an_intricate_body_is_refused_unparsed_by_every_way_in(worker):  # noqa: F811
    many = "[" + "[]," * problems.MAX_VALUES + "[]]"
    for body in (many, "[" * 40 + "]" * 40):
        for path, content in (
            ("decompose", f'{{"children": {body}}}'),
            ("decompose", json.dumps({"children": body})),
            ("mcp", body),
        ):
            answer = await worker.http.post(f"task/{path}", content=content)
            assert problem(answer) == (413, "too-large")
    assert (await worker.http.post("task/submit", json={"result": many})).is_success


async def test_a_function_that_only_repeats_a_note_lets_others_work():
    others_ended = asyncio.Event()

    async def function(task):
        for _ in range(200_000 if task.title == "flood" else 0):
            await task.note("The same again.")
            if others_ended.is_set():
                return "It saw the other end."
        return "done"

    async with Engine(worker=function, capacity=2, memory_floor=0) as engine:
        flood = await engine.create("flood", "Flood.")
        await (await engine.create("other", "Work.")).wait()
        others_ended.set()
        assert (await flood.wait()).result == "It saw the other end."


async def test_a_flooded_stream_is_read_whole_with_rests_for_what_it_costs(monkeypatch):
    rests = []

    async def rest(seconds):
        rests.append(seconds)

    stream, flood, read = asyncio.StreamReader(), b"error:\n" * output.CHUNK_BYTES + b"end", b""
    stream.feed_data(flood)
    stream.feed_eof()
    with monkeypatch.context() as patch:
        patch.setattr(asyncio, "sleep", rest)
        patch.setattr(time, "thread_time", lambda: len(read) / output.CHUNK_BYTES)
        async for chunk in output.chunks(stream):
            read += chunk
    assert (read, rests) == (flood, [4] * 7)


async def test_an_agent_that_floods_its_output_gives_others_a_turn_after_each_line():
    stream, strays = asyncio.StreamReader(), []
    stream.feed_data(b"y\n" * 1_000)
    stream.feed_eof()
    receiving = asyncio.create_task(AgentTransport(stream, None, strays.append).receive())
    await asyncio.sleep(0)
    assert len(strays) == 1
    assert (await receiving, len(strays)) == (None, 1_000)


def test_an_id_too_long_for_a_request_is_refused_before_it_is_sent():
    with pytest.raises(Refusal, match="No id is as long"):
        mission_path("a" * 100_000)
