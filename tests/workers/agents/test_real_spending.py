"""What real agents spend, and which of their own features they keep."""

import json
import threading

import pytest

from mission_es import Engine
from tests.support.agents import Fail, Shell, note, real_agents, submit
from tests.support.agents.dialects import TOTAL_TOKENS, Usage
from tests.support.watching import at_rest, events, first_event, waiting

OWN_FEATURES = ("agent", "workflow", "worktree", "goals/", "cron", "cancel_mission")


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


@real_agents("opencode")
async def test_a_loop_ends_as_a_failure(agent, project):
    for cue in ("Go round", "You keep repeating"):
        agent.model.on(cue, *[Shell("cat missing.txt")] * 200)
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Loop", "Go round")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "repeating"
    assert agent.model.heard("You keep repeating") and len(agent.model.requests) < 25


@real_agents("claude")
async def test_a_mistyped_model_is_named_and_pauses_no_provider(agent, project):
    agent.model.on("Do it", Fail(404, "The model `nonesuch` does not exist"))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Typo", "Do it")
        assert (await first_event(engine, mission.id, "reclaimed"))["cause"] == "unknown-model"
        assert (await engine.load())["outages"] == []


@real_agents("claude")
async def test_a_woken_conversation_may_spend_all_of_a_raised_limit(agent, project):
    for cue in ("Never finish", "This is execution"):
        agent.model.on(cue, *[endless] * 100)
    async with Engine(agent=agent.name, max_cost=0.028) as engine:
        mission = await engine.create("Spend", "Never finish")
        await first_event(engine, mission.id, "paused")
        await at_rest(engine)
        await engine.resume(mission.id, max_cost=0.046)
        await waiting(engine, mission.id, "paused")
        await at_rest(engine)
        shown = await engine.show(mission.id)
        taken_back = await events(engine, mission.id, "reclaimed")

    assert [event["cause"] for event in taken_back] == ["paused", "paused"]
    assert len(agent.model.requests) == 8
    assert (shown["tokens"], shown["cost"]) == (8 * TOTAL_TOKENS, pytest.approx(0.048))
