"""However its round is cut short, a real agent is woken with all that it was told and did."""

import asyncio
import os
import subprocess
import threading
import time

import pytest

from mission_es import Engine
from tests.support.agent_packages import install
from tests.support.agents import Fail, Hang, Shell, note, real_agents, submit
from tests.support.agents.configuration import configure
from tests.support.processes import until
from tests.support.watching import at_rest, events, first_event

ENDLESS = "tail -f /dev/null"


def in_turn(*replies):
    """Steps that give these replies in order, whatever the conversation has kept."""
    remaining = iter(replies)

    def step(request):
        reply = next(remaining)
        return reply(request) if callable(reply) else reply

    return [step] * 50


async def pause_and_resume(engine, mission):
    await engine.pause(mission.id)
    await at_rest(engine)
    await engine.resume(mission.id)


@pytest.mark.slow
@real_agents("claude")
async def test_after_pauses_in_calls_and_tools_and_a_correction_nothing_is_lost(agent, project):
    model, corrected = agent.model, threading.Event()
    steps = in_turn(
        Hang(),
        Shell("echo $((6 * 7))-first"),
        lambda request: corrected.wait(90) and Shell("true"),
        # A correction counts as read only once a tool has ended and the model has spoken again.
        Shell("sleep 1"),
        Shell("sleep 1; echo $((6 * 7))-second"),
        Shell("echo third"),
        Hang(),
        Shell(ENDLESS),
        submit("done"),
    )
    model.on("", *steps)
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Shed", "Paint the shed")
        await asyncio.to_thread(model.wait_for, "", 1)
        await pause_and_resume(engine, mission)
        await asyncio.to_thread(model.wait_for, "42-first")
        await engine.adjust(mission.id, "Make it blue")
        corrected.set()
        await asyncio.to_thread(model.wait_for, "", 7)
        await first_event(engine, mission.id, "corrections-read")  # or a fresh worker takes over
        await pause_and_resume(engine, mission)
        await until(lambda: ENDLESS in agent.processes(), 90)
        await pause_and_resume(engine, mission)
        assert (await mission.wait()).result == "done"
        await at_rest(engine)
        shown = await engine.show(mission.id)

    assert shown["nodes"][0]["failures"] == 0
    last = model.requests[-1].text
    wanted = ("Paint the shed", "submit_mission", "42-first", "Make it blue", "42-second", ENDLESS)
    assert [text for text in wanted if text not in last] == []
    assert shown["tokens"] == model.served


@real_agents(slow=["claude"])
async def test_a_prompt_whose_first_call_failed_is_not_lost(agent, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")

    def slow_refusal(request):
        time.sleep(1)  # an agent that takes this long seems to have accepted its prompt
        return Fail(401, "Invalid API key")

    agent.model.on("", *[slow_refusal] * 9)
    async with Engine(agent=agent.name, cooldown=1) as engine:
        mission = await engine.create("Shed", "Paint the shed")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "provider"
        agent.model.on("", *[submit("done")] * 9)
        assert (await mission.wait()).result == "done"

    assert "Paint the shed" in agent.model.requests[-1].text


@real_agents(slow=["claude"])
async def test_another_agent_takes_over_in_an_outage_with_the_notes_files_and_budget(
    agent, project, monkeypatch
):
    other = "codex" if agent.name == "opencode" else "opencode"
    for name, value in configure(other, project.home(), agent.model.url).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, install(other)), os.environ["PATH"]]))
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    git = ["git", "-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    for words in (["init", "-q"], ["commit", "-qm", "Begin", "--allow-empty"]):
        subprocess.run([*git, *words], check=True)
    no_credit = Fail(402, "Your credit balance is too low")
    work = (note("Blue suits it."), Shell("echo $((6 * 7))-coats > shed.txt"))
    agent.model.on("Paint the shed", *work, *[no_credit] * 9)
    agent.model.on("This is execution 2", Shell("cat shed.txt"), submit("painted"))

    async with Engine(agent=agent.name, fallback=[other]) as engine:
        mission = await engine.create("Shed", "Paint the shed")
        assert (await mission.wait()).result == "painted"
        await at_rest(engine)
        shown = await engine.show(mission.id)
        dispatches = await events(engine, mission.id, "dispatched")

    assert [d.get("fallback", {}).get("target") for d in dispatches[:2]] == [None, other]
    assert "Blue suits it." in agent.model.heard("42-coats")[-1].text
    assert (shown["tokens"], shown["nodes"][0]["failures"]) == (4 * agent.model.usage.total, 0)
