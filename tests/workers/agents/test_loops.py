import sys
import time

import pytest

from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.loops import LoopDetector
from tests.support.agents import submit
from tests.support.watching import events, first_event, root

BUSY = f"{sys.executable} -c 'import time\nwhile time.process_time() < 1: pass'"


def loops(commands, results=None):
    detector = LoopDetector()
    return any(
        detector.completes_loop(ToolCall("execute", command, status="completed"), result)
        for command, result in zip(commands, results or [""] * len(commands), strict=True)
    )


def test_the_same_calls_with_the_same_results_are_a_loop_alone_or_in_turn():
    assert loops(["cat a"] * 6) and loops(["cat a", "cat b", "ls"] * 6)
    assert loops(["pytest"] * 6, [f"1 failed in 0.{n}s\nProcess Group PGID: {n}" for n in range(6)])
    assert not loops(["cat a"] * 5)


def test_a_long_cycle_is_a_loop_too():
    assert loops([f"cat {n}" for n in range(9)] * 6)


@pytest.mark.parametrize(
    "report",
    [
        "FAIL\texample.com/shop\t0.01{n}s",
        "Tests: 1 failed\nTime: 1.{n} s",
        "2030-01-31T14:30:0{n}.120Z ERROR no such table",
        "AssertionError: <Cart object at 0x7f3a5c0{n}> in /tmp/pytest-of-me/pytest-{n}/cart",
        "Randomized with seed 4{n}\n1 failure",
    ],
)
def test_a_failure_is_the_same_whatever_its_times_and_addresses(report):
    assert loops(["make test"] * 6, [report.format(n=n) for n in range(6)])


def test_polling_and_changing_results_are_no_loop():
    assert not loops(["sleep 10; tail build.log"] * 50)
    assert not loops(["sleep 10", "tail build.log"] * 50)
    assert not loops(["tail build.log"] * 50, [f"{n}%" for n in range(50)])
    assert not loops(["./benchmark"] * 50, [f"{n} ms" for n in range(50)])
    assert not loops(["make test"] * 50, [f"{n} failed" for n in range(50)])
    assert not loops([each for n in range(50) for each in (f"fix {n}", "make")])


@pytest.mark.parametrize(
    ("command", "takes_s", "status", "result", "is_loop"),
    [
        ("make test", 60, 2, "not ok 1", True),
        ("pytest | tail", 60, 0, "1 failed", True),
        ("grep -n wait jobs.py", 0, 1, "", True),
        ("./status.sh", 60, 0, "0 failed, 2 pending\nError: (none)", False),
        ("./wait_for_ci.sh", 60, 1, "not yet", False),
        ("timeout 60 tail -f build.log", 60, 124, "cc -Werror", False),
        ("python -c 'import time; time.sleep(2)'; ls out", 2, 2, "No such file", False),
    ],
)
def test_neither_slowness_nor_a_word_alone_makes_polling(command, takes_s, status, result, is_loop):
    call = ToolCall("execute", command, began_at=time.monotonic() - takes_s)
    call.learn({"status": "completed", "rawOutput": {"metadata": {"exit": status}}})
    detector = LoopDetector()
    assert any(detector.completes_loop(call, result) for _ in range(6)) == is_loop


@pytest.mark.slow_after_first
@pytest.mark.parametrize("can", [("http",), ("http", "steer")], ids=["interrupted", "steered"])
async def test_a_loop_is_pointed_out_once_and_then_is_a_failure(make_engine, fake, can):
    fake.can(*can)
    fake.on("", ("repeat", 0.02, "run", "cat missing.txt"))
    fake.on("kept repeating", submit("another way"))
    async with make_engine() as engine:
        mission = await engine.create("Loop", "Work")
        assert (await mission.wait()).result == "another way"
        [taken_back] = await events(engine, mission.id, "reclaimed")
        assert (taken_back["cause"], taken_back["remembered"]) == ("repeating", False)
        assert "cat missing.txt" in taken_back["evidence"]["error"]
        assert (await root(engine, mission.id))["failures"] == 1
    told = [*fake.prompts, *(e["prompt"][0]["text"] for e in fake.seen("_session/steering"))]
    assert any("You keep repeating" in text for text in told)


async def test_a_loop_that_the_agent_finds_itself_is_not_told_to_carry_on_for_ever(engine, fake):
    fake.on(
        "", ("fail", -32603, "Loop protection stopped this turn.", {"errorKind": "loop_detected"})
    )
    fake.on("kept repeating", submit("another way"))
    assert (await (await engine.create("Loop", "Work")).wait()).result == "another way"
    assert ["You keep repeating" in prompt for prompt in fake.prompts] == [False, True, False]


async def test_an_agent_that_heeds_the_warning_loses_nothing(engine, fake):
    fake.on("Work", ("repeat", 0.02, "run", "cat missing.txt"))
    fake.on("You keep repeating", submit("heeded"))
    mission = await engine.create("Loop", "Work")
    assert (await mission.wait()).result == "heeded"
    assert (await root(engine, mission.id))["attempts"] == 1


async def test_ending_a_turn_to_wait_for_its_own_command_costs_nothing(engine, fake, project):
    fake.on("Work", ("run", f"({BUSY}; touch built) >/dev/null 2>&1 &"), ("say", "I will wait."))
    fake.on("in the background has ended", ("run", "mv built seen"), submit("built"))
    mission = await engine.create("Build", "Work")
    assert (await first_event(engine, mission.id, "submitted"))["attempt"] == 1
    assert (project / "seen").exists()
