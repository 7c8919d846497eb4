"""What counts as progress from an agent."""

import shlex
import sys

import pytest

from tests.support.agents import submit
from tests.support.watching import first_event, root

STALE_AFTER_SECONDS = 1.5
OPEN_CALL = {"toolCallId": "1", "title": "npm install", "status": "in_progress"}


def thought(text):
    return ("update", "agent_thought_chunk", {"content": {"type": "text", "text": text}})


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("steps", "cause", "verdict"),
    [
        pytest.param([("say", "Let me see."), ("hang",)], "hung", "model", id="no tool call open"),
        pytest.param([("run", "exec sleep 600")], "stalled", "silence", id="an idle tool call"),
        pytest.param([("repeat", 0.1, *thought("Hmm."))], "hung", "output", id="only thoughts"),
        pytest.param(
            [
                ("update", "tool_call", OPEN_CALL),
                ("repeat", 0.1, "update", "tool_call_update", OPEN_CALL),
            ],
            "hung",
            "output",
            id="only heartbeats",
        ),
    ],
)
async def test_a_round_without_real_output_is_taken_back(make_engine, fake, steps, cause, verdict):
    fake.on("Work", *steps)
    async with make_engine(stale_after=STALE_AFTER_SECONDS) as engine:
        mission = await engine.create("Quiet", "Work")
        reclaimed = await first_event(engine, mission.id, "reclaimed")

    assert (reclaimed["cause"], reclaimed["verdict"]) == (cause, verdict)
    if cause == "stalled":
        assert reclaimed["evidence"]["last_tool_call"] == "exec sleep 600"


async def test_retries_are_no_progress_and_their_error_is_named(make_engine, fake):
    fake.on("Work", ("repeat", 0.1, *thought("[Retry 1/10] 503 Service Unavailable")))
    async with make_engine(stale_after=STALE_AFTER_SECONDS) as engine:
        mission = await engine.create("Retrying", "Work")
        await first_event(engine, mission.id, "reclaimed")
        node = await root(engine, mission.id)

    assert (node["failures"], node["hangs"]) == (0, 1)
    assert "503 Service Unavailable" in node["last_problem"]


async def test_a_silent_tool_call_that_computes_outlasts_the_stale_window(make_engine, fake):
    build = (
        f"import time\nend = time.time() + {2 * STALE_AFTER_SECONDS}\nwhile time.time() < end: 0"
    )
    fake.on("Work", ("run", f"{shlex.quote(sys.executable)} -c '{build}'"), submit("built"))
    async with make_engine(stale_after=STALE_AFTER_SECONDS) as engine:
        mission = await engine.create("Building", "Work")
        assert (await mission.wait()).result == "built"
        assert (await root(engine, mission.id))["attempts"] == 1
