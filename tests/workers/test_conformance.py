"""What every kind of worker does alike."""

import json
import shlex
import sys

import pytest

from mission_es import Engine
from tests.support.watching import at_rest, events, first_event, root
from tests.workers import behaviours

KINDS = {
    "async function": {"worker": "coroutine"},
    "plain function": {"worker": "plain"},
    "async function in a process": {"function": f"{behaviours.__file__}:coroutine"},
    "plain function in a process": {"function": f"{behaviours.__file__}:plain"},
    "command": {"command": shlex.join([sys.executable, behaviours.__file__])},
}


@pytest.fixture
async def engine():
    workers = {"coroutine": behaviours.coroutine, "plain": behaviours.plain}
    async with Engine(workers=workers, capacity=4) as engine:
        yield engine


@pytest.fixture(params=KINDS)
def create(request, engine, tmp_path):
    def create(title, description="-", **settings):
        kind = KINDS[request.param]
        return engine.create(title, description, directory=tmp_path, **kind, **settings)

    return create


async def test_a_result_arrives_as_it_was_given(create):
    text = '  héllo "wörld" 🎉\n\tsecond line\n'
    outcome = await (await create("echo", text)).wait()
    assert (outcome.status, outcome.result) == ("done", text)


async def test_a_worker_is_told_its_task(create):
    mission = await create("describe", "Say what you sée.")
    id, depth, attempt, prompt = json.loads((await mission.wait()).result)
    assert (id, depth, attempt) == (mission.id, 1, 1)
    assert "Say what you sée." in prompt


async def test_a_parent_reads_whole_results_and_reasons(create):
    outcome = await (await create("gather")).wait()
    done, failed = json.loads(outcome.result)
    assert done == ["echo", "done", "x" * 5000]
    assert failed[:2] == ["quit", "failed"] and "too hard" in failed[2]


async def test_an_exception_costs_one_attempt_and_keeps_notes_and_traceback(create, engine):
    mission = await create("stumble")
    assert (await mission.wait()).result == "The floor is wet."
    [taken] = await events(engine, mission.id, "reclaimed")
    assert (taken["cause"], taken["evidence"]["error"]) == ("vanished", "KeyError: 'slipped'")
    assert 'raise KeyError("slipped")' in taken["evidence"]["output"]
    assert (await root(engine, mission.id))["failures"] == 1


async def test_a_worker_that_never_answers_fails_at_the_limit(create, engine):
    mission = await create("shrug", max_failures=2)
    assert (await mission.wait()).status == "failed"
    assert (await root(engine, mission.id))["attempts"] == 2


async def test_a_refused_split_leaves_no_child_and_says_why(create, engine):
    mission = await create("overreach", max_failures=1)
    outcome = await mission.wait()
    assert outcome.status == "failed" and "7" in outcome.result and "6" in outcome.result
    assert (await root(engine, mission.id))["children"] == []


@pytest.mark.slow_after_first
async def test_progress_outlasts_the_stale_window_and_silence_does_not(create, engine):
    toiling = await create("toil", "3", stale_after=2)
    frozen = await create("freeze", "3.5", stale_after=2)
    assert [(await each.wait()).result for each in (toiling, frozen)] == ["toiled", "thawed"]
    assert await events(engine, toiling.id, "reclaimed") == []
    assert (await first_event(engine, frozen.id, "reclaimed"))["cause"] == "stalled"


async def test_cancelling_stops_the_worker(create, engine):
    mission = await create("toil", "600")
    await first_event(engine, mission.id, "dispatched")
    await engine.cancel(mission.id)
    await at_rest(engine)
    assert (await mission.wait()).status == "failed"
    assert await events(engine, mission.id, "abandoned") == []
