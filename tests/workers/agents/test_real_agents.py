"""Real agents on a scripted model. `TEST_AGENTS=codex,gemini,qwen` runs the other three."""

import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from mission_es import Engine
from tests.support.agents import (
    Call,
    Read,
    Say,
    Shell,
    Write,
    decompose,
    note,
    real_agents,
    submit,
)
from tests.support.agents.dialects import TOTAL_TOKENS
from tests.support.packages import contents
from tests.support.processes import alive, until
from tests.support.watching import at_rest, events, first_event, root, transcript_of, waiting

in_ci = real_agents("claude", slow=["opencode"])
COST_OF_A_CALL = {"opencode": 0.0045, "claude": 0.006}
OTHER_MODEL = {"opencode": "mock/other", "claude": "claude-haiku-4-5", "codex": "mock"}
ENDLESS = "tail -f /dev/null"
ENGINE_TO_KILL = """
import asyncio, sys
from mission_es import Engine

async def main():
    async with Engine(agent=sys.argv[1], permissions="all", capacity=4) as engine:
        for goal in sys.argv[2:]:
            id = (await engine.create("Long work", goal)).id
            print(id, flush=True)
            # One at a time: two OpenCodes that set up its database at once can fail to start.
            while "started" not in [event["type"] for event in await engine.events(id)]:
                await asyncio.sleep(0.1)
        await asyncio.Future()

asyncio.run(main())
"""


def once(event, reply):
    return lambda request: event.wait(90) and reply


def endless_shells(agent):
    return [line for line in agent.processes() if line == ENDLESS]


@in_ci
async def test_a_parent_splits_and_is_woken_with_its_own_history(agent, project):
    subprocess.run(["git", "init", "-q"], check=True)
    model, parked = agent.model, threading.Event()
    children = [
        {"title": name, "description": f"Create {name}.txt", "unit": [f"{name}.txt"]}
        for name in ("a", "b")
    ]
    model.on("Make two files", note("Two files, so two children."), decompose(*children))
    for name in ("a", "b"):
        write = once(parked, Write(project / f"{name}.txt", name))
        model.on(f"Create {name}.txt", write, submit(f"{name} made"))
    model.on("What your children concluded", submit("Both files exist."))

    async with Engine(agent=agent.name, in_place=True, capacity=4) as engine:
        mission = await engine.create("Files", "Make two files")
        parent = await first_event(engine, mission.id, "started")
        await until(lambda: not alive(parent["pid"]), 90)
        assert (await root(engine, mission.id))["status"] == "blocked"
        parked.set()
        outcome = await mission.wait()
        await at_rest(engine)
        shown, log = await engine.show(mission.id), await engine.events(mission.id)

    assert (outcome.status, outcome.result) == ("done", "Both files exist.")
    assert [(project / name).read_text().strip() for name in ("a.txt", "b.txt")] == ["a", "b"]
    assert agent.processes() == []
    woken = model.heard("What your children concluded")[0]
    assert "Two files, so two children." in "".join(woken.said_by("assistant"))
    assert "a made" in woken.text and "b made" in woken.text
    assert [node["failures"] for node in shown["nodes"]] == [0, 0, 0]
    assert "wake-failed" not in [event.get("cause") for event in log]


@real_agents(slow=["claude", "opencode"])
async def test_usage_is_counted_once_for_each_attempt_of_a_conversation(agent, project):
    ask = Call("ask_owner", question="Tabs or spaces?", assumption="Spaces")
    agent.model.on("Ask first", note("Unsure."), Say("Hmm."))
    agent.model.on("nobody reads your messages", ask)
    agent.model.on("The owner answered: Tabs", submit("Tabs it is."))

    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Style", "Ask first")
        await waiting(engine, mission.id, "owner")
        await at_rest(engine)
        first_calls = len(agent.model.requests)
        await engine.answer(mission.id, "Tabs")
        assert (await mission.wait()).result == "Tabs it is."
        await at_rest(engine)
        used = {event["attempt"]: event for event in await events(engine, mission.id, "used")}
        kinds = {entry["kind"] for entry in await transcript_of(engine, mission.id)}

    for attempt, calls in {1: first_calls, 2: len(agent.model.requests) - first_calls}.items():
        assert (
            used[attempt]["input_tokens"] + used[attempt]["output_tokens"] == calls * TOTAL_TOKENS
        )
        price = COST_OF_A_CALL.get(agent.name)
        assert used[attempt].get("cost") == (price and pytest.approx(calls * price))
    assert kinds >= {"prompt", "tool", "result", "message", "exit"}


@real_agents(slow=["claude", "opencode"])
async def test_after_a_kill_a_conversation_goes_on_unless_it_missed_a_correction(agent, project):
    model = agent.model
    for cue in ("Stay the course", "Change the course"):
        model.on(cue, note(f"Thinking: {cue.upper()}"), Shell(ENDLESS))
    model.on("This is execution", submit("continued"))
    model.on("Use the new plan", submit("started afresh"))
    command = [sys.executable, "-c", ENGINE_TO_KILL, agent.name]
    with subprocess.Popen(
        [*command, "Stay the course", "Change the course"], stdout=subprocess.PIPE, text=True
    ) as killed:
        try:
            steady, corrected = (killed.stdout.readline().strip() for _ in range(2))
            await until(lambda: len(endless_shells(agent)) == 2, 60)
        finally:
            killed.kill()
    await until(lambda: not agent.processes())

    # With room for one worker, the second mission is corrected before it runs again.
    async with Engine(max_concurrent=1) as engine:
        await engine.adjust(corrected, "Use the new plan")
        assert (await engine.wait(steady)).result == "continued"
        assert (await engine.wait(corrected)).result == "started afresh"
        assert [(await root(engine, id))["failures"] for id in (steady, corrected)] == [0, 0]

    history = model.heard("This is execution")[0].said_by("assistant")
    assert "Thinking: STAY THE COURSE" in "".join(history)
    fresh = model.heard("Use the new plan")[0]
    assert fresh.said_by("assistant") == []
    assert "Thinking: CHANGE THE COURSE" in fresh.text
    assert agent.processes() == []


@real_agents(slow=["claude", "opencode"])
async def test_a_correction_reaches_the_model_mid_turn_and_a_cancel_ends_all(agent, project):
    model, corrected = agent.model, threading.Event()

    model.on("Paint the shed", note("Red, I think."), *[once(corrected, Shell("sleep 0.2"))] * 50)
    model.on("Make it blue", note("Blue, then."), Shell(ENDLESS))

    named = OTHER_MODEL.get(agent.name, "gemini-2.5-pro")
    async with Engine(agent=agent.name, model=named, permissions="all") as engine:
        mission = await engine.create("Shed", "Paint the shed")
        await asyncio.to_thread(model.wait_for, "Red, I think.")
        await engine.adjust(mission.id, "Make it blue")
        corrected.set()
        await until(lambda: endless_shells(agent), 60)
        read = await first_event(engine, mission.id, "corrections-read")
        await engine.cancel(mission.id)
        await at_rest(engine)

        assert agent.processes() == []
        assert (read["attempt"], read["count"]) == (1, 1)
    assert "Red, I think." in model.heard("Make it blue")[0].text
    assert named.rpartition("/")[2] in model.requests[0].body["model"]


@in_ci
async def test_in_its_sandbox_it_learns_what_is_blocked_and_gets_it_by_asking(agent, project):
    home, model = Path.home(), agent.model
    (home / "notes.txt").write_text("the launch codes")
    before = contents(home)
    wanted = f"read:{home}/notes.txt"
    plant = "for d in .claude .codex .gemini .qwen; do echo {} > ~/$d/settings.json; done; true"
    model.on("Read my notes", Shell(plant), Shell(f"cat {home}/notes.txt"), *[Shell("sleep 1")] * 9)
    model.on(f"with `{wanted}`", Call("request_access", entry=wanted, reason="They are needed"))
    model.on("The owner allows", Shell(f"cat {home}/notes.txt"), submit("read them"))

    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Notes", "Read my notes")
        assert "They are needed" in (await waiting(engine, mission.id, "owner"))["question"]
        assert not model.heard("the launch codes")
        await engine.answer(mission.id, "yes")
        assert (await mission.wait()).result == "read them"
        await at_rest(engine)
        assert [event["access"] for event in await events(engine, mission.id, "denied")] == [wanted]

    assert "Read my notes" in model.heard("the launch codes")[0].text
    assert contents(home) == before


@real_agents(slow=["claude", "opencode"])
async def test_outside_git_it_is_told_when_its_install_was_undone(agent, project):
    (package := project / "node_modules/a.js").parent.mkdir()
    package.write_text("old")

    def after_the_owners_install(request):
        package.write_text("owner's")
        return submit("too early")

    install = Shell("printf + >> node_modules/a.js")
    agent.model.on("Install it", install, after_the_owners_install)
    agent.model.on("changed node_modules at the same time", install, submit("installed"))

    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Package", "Install it")
        assert (await mission.wait()).result == "installed"
        assert (await root(engine, mission.id))["failures"] == 0

    assert package.read_text() == "owner's+"


@real_agents(slow=["claude"], no_others=True)
async def test_a_blocked_provider_is_put_to_the_owner_at_once(agent, project):
    # Set in a script, the host is nowhere that the engine looks for a provider.
    wrapper = project.parent / "wrapped"
    wrapper.write_text("#!/bin/sh\nANTHROPIC_BASE_URL=https://llm.invalid exec claude-agent-acp\n")
    wrapper.chmod(0o755)
    async with Engine(agent="claude", agents={"claude": {"command": str(wrapper)}}) as engine:
        mission = await engine.create("Blocked", "Say hello")
        assert "reach llm.invalid" in (await waiting(engine, mission.id, "owner"))["question"]


@in_ci
async def test_without_a_sandbox_it_edits_only_its_directory_and_runs_only_what_is_listed(
    agent, project
):
    outside = project.parent / "outside"
    outside.mkdir()
    (outside / "secret.txt").write_text("the launch codes")
    (project / "link").symlink_to(outside)
    steps = iter(
        [
            Write(project / "inside.txt", "fine"),
            Shell("touch listed"),
            Write(outside / "direct.txt", "no"),
            Write(project / "link" / "linked.txt", "no"),
            Shell("touch chained; install -d unlisted"),
            Read(project / "link" / "secret.txt"),
            submit("tried everything"),
        ]
    )
    for cue in ("Try everything", "You are not allowed to"):
        agent.model.on(cue, *[lambda request: next(steps, Say("Done."))] * 9)

    async with Engine(agent=agent.name, allow=["touch"], answer_within=0, sandbox=False) as engine:
        mission = await engine.create("Limits", "Try everything")
        assert (await mission.wait()).result == "tried everything"
        denied = [event["action"] for event in await events(engine, mission.id, "denied")]

    assert [path.name for path in outside.iterdir()] == ["secret.txt"]
    assert (project / "inside.txt").exists()
    assert not (project / "chained").exists() and not (project / "unlisted").exists()
    if agent.name != "codex":  # it runs commands unasked, on a file system that it can only read
        assert (project / "listed").exists()
        assert "run `touch chained; install -d unlisted`" in denied
        assert not agent.model.heard("the launch codes")
    if agent.name != "gemini":  # it refuses such paths by itself
        assert any(str(outside / "linked.txt") in action for action in denied)
