"""What real agents spend, and which of their own features they keep."""

import asyncio
import json
import os
import shutil
import threading

import pytest

from mission_es import Engine
from tests.support.agents import Billed, Fail, Say, Shell, Stall, note, real_agents, submit
from tests.support.agents.dialects import TOTAL_TOKENS, Usage
from tests.support.processes import until
from tests.support.watching import at_rest, events, first_event, waiting

OWN_FEATURES = ("agent", "workflow", "worktree", "goals/", "cron", "cancel_mission")


@pytest.mark.slow
@real_agents("claude")
async def test_it_has_no_subagents_and_all_its_calls_are_recorded(agent, project, monkeypatch):
    if agent.name == "codex":
        config = project.home() / ".codex" / "config.toml"
        ours = '\n[mcp_servers.mission]\ncommand = "mission"\nargs = ["mcp"]\n'
        config.write_text(config.read_text() + ours)
    monkeypatch.delenv("GEMINI_MODEL", raising=False)  # by default it has a model choose one
    agent.model.on("Do it", note("Easy."), submit("done"))
    async with Engine(agent=agent.name, sandbox=agent.name not in ("codex", "gemini")) as engine:
        mission = await engine.create("Plain", "Do it")
        await mission.wait()
        await at_rest(engine)
        tokens = (await engine.show(mission.id))["tokens"]

    requests = agent.model.requests
    offered = [tool.lower() for tool in requests[0].tools if tool != "list_agent_models"]
    assert [tool for tool in offered if any(word in tool for word in OWN_FEATURES)] == []
    assert agent.name != "gemini" or "web_fetch" not in offered
    assert tokens == len(requests) * TOTAL_TOKENS
    assert (len(requests), agent.model.side_requests) == (2, [])


def with_cache_and_thinking(agent, profile):
    """Bill every kind of token. Returns the profile, with prices if needed, and a call's cost."""
    agent.model.usage = Usage(input=10_000, cached=8_000, output=1_000, thought=600)
    if agent.name == "claude":  # at its list prices
        return profile | {"model": "claude-haiku-4-5"}, 0.0078
    if agent.name == "opencode":
        return profile, 0.021
    return profile | {"prices": {"input": 2, "cached_input": 0.2, "output": 10}}, 0.0156


def endless(request):
    return Shell(f"echo {len(request.messages)}")


@real_agents("claude")
@pytest.mark.slow
async def test_workers_side_by_side_pass_their_shared_limit_by_one_call_each(agent, project):
    both_began = threading.Barrier(2, timeout=90)

    def together(request):
        both_began.wait()
        return endless(request)

    agent.model.on("Carry on", *[endless] * 100)
    agent.model.on("Spend on", together, *[endless] * 100)
    profile, price = with_cache_and_thinking(agent, {})
    settings = {"agent": agent.name, "agents": {agent.name: profile}, "capacity": 4}
    async with Engine(**settings, max_cost=7.5 * price) as engine:
        parts = [{"title": name, "description": f"Spend on {name}", "unit": []} for name in "ab"]
        mission = await engine.create("Spend", "Two parts", plan=json.dumps(parts))
        assert (await first_event(engine, mission.id, "paused"))["cause"] == "budget"
        await at_rest(engine)
        shown = await engine.show(mission.id)

    calls = len(agent.model.requests + agent.model.side_requests)
    assert calls in (8, 9)
    assert shown["tokens"] == calls * agent.model.usage.total
    assert shown["cost"] == pytest.approx(calls * price)


@pytest.mark.slow
@real_agents("opencode")
async def test_one_worker_makes_no_call_after_the_one_that_reaches_its_limit(agent, project):
    agent.model.on("Never finish", *[endless] * 100)
    calls = 35 if agent.name == "gemini" else 4  # after 30, it would have a model look for loops
    profile, price = with_cache_and_thinking(agent, {})
    async with Engine(
        agent=agent.name, agents={agent.name: profile}, max_cost=calls * price - 0.001
    ) as engine:
        mission = await engine.create("Spend", "Never finish")
        assert (await first_event(engine, mission.id, "paused"))["cause"] == "budget"
        await at_rest(engine)
        shown = await engine.show(mission.id)

    assert len(agent.model.requests + agent.model.side_requests) == calls
    assert shown["tokens"] == calls * agent.model.usage.total
    assert shown["cost"] == pytest.approx(calls * price)


@real_agents(slow=["opencode"])
async def test_a_loop_ends_as_a_failure(agent, project):
    for cue in ("Go round", "You keep repeating"):
        agent.model.on(cue, *[Shell("cat missing.txt")] * 200)
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Loop", "Go round")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "repeating"
    assert agent.model.heard("You keep repeating") and len(agent.model.requests) < 25


@real_agents(slow=["claude"])
async def test_a_mistyped_model_is_named_and_pauses_no_provider(agent, project):
    agent.model.on("Do it", Fail(404, "The model `nonesuch` does not exist"))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Typo", "Do it")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "unknown-model"
        assert (await engine.load())["outages"] == []


@real_agents(slow=["claude"])
async def test_a_woken_conversation_may_spend_all_of_a_raised_limit(agent, project):
    for cue in ("Never finish", "This is execution"):
        agent.model.on(cue, *[endless] * 100)
    profile, price = with_cache_and_thinking(agent, {})
    settings = {"agent": agent.name, "agents": {agent.name: profile}}
    async with Engine(**settings, max_cost=4.7 * price) as engine:
        mission = await engine.create("Spend", "Never finish")
        await first_event(engine, mission.id, "paused")
        await at_rest(engine)
        await engine.resume(mission.id, max_cost=7.7 * price)
        await waiting(engine, mission.id, "paused")
        await at_rest(engine)
        shown = await engine.show(mission.id)
        taken_back = await events(engine, mission.id, "reclaimed")

    assert [event["cause"] for event in taken_back] == ["paused", "paused"]
    assert len(agent.model.requests) == 8
    assert (shown["tokens"], shown["cost"]) == (agent.model.served, pytest.approx(8 * price))


@real_agents(slow=["claude", "opencode"])
async def test_a_call_whose_command_is_cut_short_is_recorded(agent, project, monkeypatch):
    if agent.name == "opencode":  # with a shell that no sandbox shows, and comments in its settings
        monkeypatch.setenv("SHELL", shutil.copy("/bin/sh", str(project.home() / "zsh")))
        settings = os.environ["OPENCODE_CONFIG_CONTENT"].removesuffix("}")
        settings += ', "compaction": {"auto": {env:COMPACT}}'  # no JSON until it is filled in
        monkeypatch.setenv("COMPACT", "true")
        monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", f"// mine\n{settings}, /* end */}}")
    agent.model.on("Build it", note("Slow."), Shell("touch began; tail -f /dev/null"))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Build", "Build it")
        await until((project / "began").exists, 90)
        await engine.pause(mission.id)
        await at_rest(engine)
        assert (await engine.show(mission.id))["tokens"] == agent.model.served == 2 * TOTAL_TOKENS
    assert agent.model.side_requests == []


@real_agents(slow=["claude"])
async def test_of_an_answer_that_is_cut_short_what_was_reported_is_recorded(agent, project):
    agent.model.on("Think", note("Hard."), Stall("Let me see"))
    agent.model.on("This is execution", submit("done"))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Slow", "Think")
        await asyncio.to_thread(agent.model.wait_for, "Noted")
        await asyncio.sleep(1)  # nothing shows when every agent has read the beginning
        await engine.pause(mission.id)
        await at_rest(engine)
        cut = (await engine.show(mission.id))["tokens"] - agent.model.served
        await engine.resume(mission.id)
        await mission.wait()
        await at_rest(engine)
        assert (await engine.show(mission.id))["tokens"] == agent.model.served + cut

    # Only Anthropic's stream begins with the input's count. Claude adds a guess at the output.
    assert 1_000 <= cut < 1_010 if agent.name == "claude" else cut == 0


NEARLY_FULL = {
    "claude": 980_000,
    "opencode": 126_000,
    "codex": 260_000,
    "gemini": 600_000,
    "qwen": 190_000,
}


@real_agents(slow=["claude", "opencode"])
async def test_calls_that_compress_a_long_conversation_are_recorded(agent, project):
    model, long = agent.model, Usage(input=NEARLY_FULL[agent.name])
    model.side_reply = Billed(Say("<state_snapshot>Summed up.</state_snapshot>"), long)
    model.on("Go on", Shell("seq 5000"), Shell("seq 5001"), Say("Halfway."))
    model.on("Your turn ended", Billed(Shell("true"), long), submit("done"))
    for cue in ("Summed up.", "Continue if you have next steps"):
        model.on(cue, *[submit("done")] * 5)
    model.on("a <summary> block", Billed(Say("<summary>Summed up.</summary>"), long))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Long", "Go on")
        assert (await first_event(engine, mission.id, "submitted"))["attempt"] == 1
        await at_rest(engine)
        assert (await engine.show(mission.id))["tokens"] == model.served

    if agent.name == "gemini":  # it would not report them
        assert model.side_requests == []
    else:
        assert model.heard("Summed up.")


@real_agents(slow=["gemini"], no_others=True)
async def test_a_conversation_that_outgrows_its_model_is_followed_by_a_fresh_one(agent, project):
    agent.model.on("Go on", Billed(note("Half is done."), Usage(input=2_000_000)))
    agent.model.on("Half is done.", submit("done"))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Long", "Go on")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "bad-request"
        assert (await first_event(engine, mission.id, "submitted"))["attempt"] == 2
    assert agent.model.requests[-1].said_by("assistant") == []
