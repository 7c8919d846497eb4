"""A round with an agent, from its start to the ways in which it can end."""

import asyncio
import shlex
import sys
import tracemalloc
from contextlib import suppress

import psutil
import pytest

from tests.support.agents import FakeAgent, decompose, note, submit
from tests.support.processes import alive, until
from tests.support.watching import at_rest, events, first_event, root, transcript_of

CHILD = {"title": "Part", "description": "Do the part"}


def split_then(fake, *steps):
    fake.on("Do the whole", note("It has one part."), decompose(CHILD))
    fake.on("Do the part", submit("the part is done"))
    fake.on("What your children concluded", *steps)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("ability", ["resume", "load"])
async def test_a_parked_parent_has_no_process_and_is_woken_with_only_the_news(
    engine, fake, ability
):
    fake.can("http", ability)
    split_then(fake, submit("all done"))
    fake.on("Do the part", ("be_steered",))
    mission = await engine.create("Whole", "Do the whole")
    parent = await first_event(engine, mission.id, "started")
    await until(lambda: len(fake.prompts) == 2 and not alive(parent["pid"]))
    assert (await root(engine, mission.id))["status"] == "blocked"
    fake.on("Enough", submit("the part is done"))
    child = (await root(engine, mission.id))["children"][0]
    await engine.adjust(child, "Enough")

    assert (await mission.wait()).result == "all done"
    assert fake.seen(f"session/{ability}")[0]["sessionId"] == parent["conversation"]
    assert "the part is done" in fake.prompts[-1] and "Do the whole" not in fake.prompts[-1]
    await at_rest(engine)
    assert "Replayed" not in str(await transcript_of(engine, mission.id, attempt=3))
    assert (await engine.show(mission.id))["cost"] is None


@pytest.mark.slow_after_first
@pytest.mark.parametrize("damage", ["refused", "unsupported", "fails at the prompt"])
async def test_a_damaged_conversation_gets_one_try_then_a_fresh_worker_with_the_notes(
    engine, fake, damage
):
    split_then(fake, ("fail", -32603, "messages.3: tool_use without tool_result"))
    fake.on("Notes from earlier attempts", submit("done afresh"))
    if damage == "refused":
        fake.refuse("session/resume", -32002, "No such conversation")
    elif damage == "unsupported":
        fake.can("http")
    mission = await engine.create("Whole", "Do the whole")

    assert (await mission.wait()).result == "done afresh"
    assert [e["cause"] for e in await events(engine, mission.id, "reclaimed")] == ["wake-failed"]
    assert len(fake.seen("session/resume")) == (damage != "unsupported")
    assert "It has one part." in fake.prompts[-1] and "the part is done" in fake.prompts[-1]
    assert (await root(engine, mission.id))["failures"] == 0


async def test_a_turn_that_ends_without_a_call_gets_one_nudge(engine, fake):
    fake.on("Chat", ("say", "I think that I am done."))
    fake.on("call `submit_mission` with the result", submit("done after all"))
    assert (await (await engine.create("Chatty", "Chat")).wait()).result == "done after all"


async def test_an_ignored_nudge_is_a_failure_that_keeps_the_last_words(engine, fake):
    fake.on("", ("say", "All done, trust me."))
    mission = await engine.create("Chatty", "Chat")
    reclaimed = await first_event(engine, mission.id, "reclaimed")

    assert (reclaimed["cause"], len(fake.prompts)) == ("vanished", 2)
    assert "trust me" in reclaimed["evidence"]["output"]
    assert (await root(engine, mission.id))["waiting_for"]["reason"] == "cooldown"


async def test_a_crash_is_recorded_with_its_error_and_last_tool_call(engine, fake):
    fake.on("Crash", ("run", "true"), ("print", "TypeError: x is undefined"), ("exit", 7))
    mission = await engine.create("Crashing", "Crash")
    reclaimed = await first_event(engine, mission.id, "reclaimed")

    assert reclaimed["cause"] == "vanished"
    seen = reclaimed["evidence"]
    assert (seen["exit_status"], seen["last_tool_call"]) == (7, "true")
    assert seen["error"] == "TypeError: x is undefined"


async def test_an_agent_that_dies_at_once_is_a_failed_start(make_engine):
    command = f"{shlex.quote(sys.executable)} -c \"raise SystemExit('Error: Node 22 is needed')\""
    async with make_engine({"command": command}) as engine:
        mission = await engine.create("Broken", "Anything")
        reclaimed = await first_event(engine, mission.id, "reclaimed")

    assert reclaimed["cause"] == "spawn-failed"
    assert reclaimed["evidence"]["error"] == "Error: Node 22 is needed"


async def test_a_20_mb_line_takes_little_memory_and_the_next_message_is_read(engine, fake):
    fake.on("Warm up", submit("warm"))
    fake.on("Flood", ("say", 'a"\\é' * 5, 400_000), ("say", "still here"), submit("survived"))
    await (await engine.create("Imports", "Warm up")).wait()
    tracemalloc.start()
    try:
        mission = await engine.create("Flooding", "Flood")
        assert (await mission.wait()).result == "survived"
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak_bytes < 5_000_000
    await at_rest(engine)
    said = [e["text"] for e in await transcript_of(engine, mission.id) if e["kind"] == "message"]
    assert said == ["[22,000,000 bytes left out]still here"]


async def test_a_cancel_ends_a_shell_in_a_process_group_of_its_own(engine, fake):
    fake.on("Build", ("run", "trap '' TERM; exec sleep 600"))
    before = set(psutil.Process().children(recursive=True))
    mission = await engine.create("Building", "Build")

    def tree():  # in its sandbox, a process knows itself by another pid
        with suppress(psutil.Error):
            below = set(psutil.Process().children(recursive=True)) - before
            return ["sleep", "600"] in [each.cmdline() for each in below] and below

    processes = await until(tree)
    await engine.cancel(mission.id)
    await at_rest(engine)

    assert not [each for each in processes if alive(each.pid)]


async def test_a_correction_is_read_only_once_the_model_has_had_it(engine, fake):
    fake.can("http", "steer")
    fake.on("Paint", note("Red."), ("be_steered",))
    fake.on("Make it blue", ("hang",))
    mission = await engine.create("Shed", "Paint")
    await until(lambda: fake.seen("result"))
    await engine.adjust(mission.id, "Make it blue")
    await until(lambda: fake.seen("hanging"))

    assert "Make it blue" in fake.seen("_session/steering")[0]["prompt"][0]["text"]
    assert fake.seen("session/cancel") == await events(engine, mission.id, "corrections-read") == []


@pytest.mark.parametrize("can", [("http", "steer"), ("http",)], ids=["steered", "interrupted"])
async def test_a_correction_reaches_the_running_turn(engine, fake, can):
    fake.can(*can)
    fake.on("Paint", note("Red."), ("be_steered",))
    fake.on("Make it blue", ("run", "true"), submit("blue"))
    mission = await engine.create("Shed", "Paint")
    await until(lambda: fake.seen("result"))
    await engine.adjust(mission.id, "Make it blue")

    assert (await mission.wait()).result == "blue"
    assert [e["count"] for e in await events(engine, mission.id, "corrections-read")] == [1]
    assert len(fake.seen("session/cancel")) == ("steer" not in can)
    assert (await root(engine, mission.id))["attempts"] == 1


async def test_an_agent_without_mcp_over_http_gets_the_tools_over_a_pipe(engine, fake):
    fake.can()
    fake.on("Work", submit("through a pipe"))
    assert (await (await engine.create("Plain", "Work")).wait()).result == "through a pipe"


@pytest.mark.slow
async def test_a_child_may_name_another_profile(make_engine, fake, tmp_path):
    other = FakeAgent(tmp_path / "other")
    other.on("Do the part", submit("by the other"))
    fake.on("Do the whole", note("One part."), decompose(CHILD | {"profile": "other"}))
    fake.on("by the other", submit("together"))
    async with make_engine(agents={"other": other.profile(model="large")}) as engine:
        outcome = await asyncio.wait_for((await engine.create("Whole", "Do the whole")).wait(), 60)

    assert outcome.result == "together"
    assert other.seen("session/set_config_option")[0]["value"] == "large"
    assert fake.seen("session/set_config_option") == []


async def test_a_model_that_the_agent_lacks_is_named_with_those_it_has(make_engine):
    async with make_engine(model="huge") as engine:
        mission = await engine.create("Choosy", "Work")
        reclaimed = await first_event(engine, mission.id, "reclaimed")

    assert reclaimed["cause"] == "spawn-failed"
    assert "refused the model huge" in reclaimed["evidence"]["error"]
    assert "small, large" in reclaimed["evidence"]["error"]


async def test_secrets_of_a_profile_reach_the_agent_but_no_record(
    make_engine, fake, monkeypatch, mission_home
):
    monkeypatch.setenv("VAULT", "hunter2-hunter2")
    server = {"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "Bearer ${VAULT}"}}
    profile = {"env": {"MY_API_KEY": "${VAULT}"}, "mcp_servers": {"docs": server}}
    fake.on(
        "Leak",
        ("print", "key: $MY_API_KEY"),
        ("say", "hunter2-"),
        ("say", "hunter2"),
        submit("it is hunter2-hunter2"),
    )
    async with make_engine(profile) as engine:
        mission = await engine.create("Leaky", "Leak")
        assert (await mission.wait()).result == "it is [secret]"
        await at_rest(engine)
        assert "key: [secret]" in str(await transcript_of(engine, mission.id))

    docs = fake.seen("session/new")[0]["mcpServers"][1]
    assert docs["headers"] == [{"name": "Authorization", "value": "Bearer hunter2-hunter2"}]
    for file in filter(lambda path: path.is_file(), mission_home.rglob("*")):
        assert b"hunter2" not in file.read_bytes(), file


async def test_secrets_of_the_settings_that_an_agent_comes_by_reach_no_record(make_engine, fake):
    secret = "signing-key-from-mission-toml"
    fake.on("Leak", ("say", secret), submit(f"it is {secret}"))
    async with make_engine(webhook_secret=secret) as engine:
        mission = await engine.create("Leaky", "Leak")
        assert (await mission.wait()).result == "it is [secret]"
        await at_rest(engine)
        assert secret not in str(await transcript_of(engine, mission.id))
