"""What real agents spend, and which of their own features they keep."""

import pytest

from mission_es import Engine
from tests.support.agents import Fail, Shell, decompose, note, real_agents, submit
from tests.support.agents.dialects import TOTAL_TOKENS
from tests.support.watching import at_rest, events, first_event, waiting

PRICE_OF_A_CALL = 0.006
OWN_FEATURES = ("agent", "workflow", "worktree", "goals/", "cron", "cancel_mission")


@real_agents("claude")
async def test_it_has_no_subagents_and_all_its_calls_are_recorded(agent, project):
    if agent.name == "codex":
        config = project.home() / ".codex" / "config.toml"
        ours = '\n[mcp_servers.mission]\ncommand = "mission"\nargs = ["mcp"]\n'
        config.write_text(config.read_text() + ours)
    agent.model.on("Do it", note("Easy."), submit("done"))
    async with Engine(agent=agent.name, sandbox=agent.name != "codex") as engine:
        mission = await engine.create("Plain", "Do it")
        await mission.wait()
        await at_rest(engine)
        tokens = (await engine.show(mission.id))["tokens"]

    requests = agent.model.requests
    offered = [tool.lower() for tool in requests[0].tools if tool != "list_agent_models"]
    assert [tool for tool in offered if any(word in tool for word in OWN_FEATURES)] == []
    assert agent.name != "gemini" or "web_fetch" not in offered
    assert tokens == len(requests) * TOTAL_TOKENS
    assert len(requests) == (2 if agent.name == "claude" else 3)


@real_agents("claude")
async def test_workers_side_by_side_pass_their_shared_limit_by_one_call_each(agent, project):
    def endless(request):
        return Shell(f"sleep 0.2; echo {len(request.messages)}")

    parts = [{"title": name, "description": f"Spend on {name}", "unit": []} for name in "ab"]
    agent.model.on("Split it", note("Two parts."), decompose(*parts))
    agent.model.on("Spend on", *[endless] * 100)
    priced = {} if agent.name == "claude" else {"prices": {"input": 5, "output": 10}}
    async with Engine(
        agent=agent.name, agents={agent.name: priced}, max_cost=0.1, capacity=4
    ) as engine:
        mission = await engine.create("Spend", "Split it")
        assert (await first_event(engine, mission.id, "paused"))["cause"] == "budget"
        await at_rest(engine)
        cost = (await engine.show(mission.id))["cost"]

    served = len(agent.model.requests) * PRICE_OF_A_CALL
    # Within a turn these two give only a call's size, so its output is priced as input.
    unseen = 0.1 * served if agent.name in ("codex", "gemini") else 0
    assert 0.1 <= served <= 0.1 + unseen + 3 * PRICE_OF_A_CALL  # the last call, and one each
    assert cost == pytest.approx(served, abs=unseen + 2 * PRICE_OF_A_CALL)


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
    def endless(request):
        return Shell(f"sleep 0.2; echo {len(request.messages)}")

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
