"""What real agents do when their provider fails them."""

import os
import time
from datetime import datetime

import pytest

from mission_es import Engine
from mission_es.workers.agents import outages
from tests.support.agents import Fail, Hang, real_agents
from tests.support.agents.configuration import KEY
from tests.support.processes import until
from tests.support.watching import root, waiting

FEW_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "1"}
AT_ONCE = {"retry-after": "0", "retry-after-ms": "10"}


@real_agents(slow=["claude", "opencode"])
async def test_a_hanging_model_costs_no_failure_and_is_named(agent, project):
    agent.model.on("Wait for ever", Hang())
    async with Engine(agent=agent.name, stale_after=3) as engine:
        mission = await engine.create("Hang", "Wait for ever")

        def asked():  # on a busy machine, getting that far takes longer than the stale window
            for claim in engine.runtime.dispatcher.claims.values():
                claim.liveness.busy()
            return agent.model.requests

        await until(asked, 90)

        async def named():
            node = await root(engine, mission.id)
            return "waiting for its model" in (node["last_problem"] or "") and node

        node = await until(named)

    assert node["hangs"] and node["failures"] == node["stalls"] == 0


@pytest.mark.slow
@real_agents("claude", "opencode")
async def test_endless_rate_limits_cost_no_failure_and_are_named(agent, project):
    agent.model.on("Be limited", Fail(429, "Rate limit exceeded", AT_ONCE))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("429", "Be limited", environment=os.environ | FEW_RETRIES)
        outage = await waiting(engine, mission.id, "provider")
        node = await root(engine, mission.id)

    assert (outage["provider"], outage["kind"]) == (agent.name, "rate-limit")
    assert node["failures"] == node["spawn_failures"] == 0
    assert "429" in node["last_problem"] or "Rate limit" in node["last_problem"]


@real_agents(slow=["claude", "opencode"])
async def test_a_missing_key_costs_no_failure_and_is_named(agent, project):
    agent.model.on("Log in", Fail(401, "User not found."))
    without_key = {name: value for name, value in os.environ.items() if value != KEY}
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("401", "Log in", environment=without_key)
        outage = await waiting(engine, mission.id, "provider")
        node = await root(engine, mission.id)

    assert outage["kind"] == "login"
    assert node["failures"] == node["spawn_failures"] == 0
    assert outage["detail"].splitlines()[0][:40] in node["last_problem"]


@real_agents(slow=["opencode"], no_others=True)
async def test_a_long_wait_that_the_provider_asks_for_pauses_it_until_then(agent, project):
    agent.model.on("Be limited", Fail(429, "Weekly limit reached", {"retry-after": "90000"}))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Quota", "Be limited")
        outage = await waiting(engine, mission.id, "provider")

    assert outage["kind"] == "quota"
    assert abs(datetime.fromisoformat(outage["until"]).timestamp() - time.time() - 90_000) < 120


@real_agents(slow=["codex", "qwen"], no_others=True)
async def test_a_wait_of_unstated_length_becomes_an_outage(agent, project, monkeypatch):
    monkeypatch.setattr(outages, "MAX_SILENCE_S", 2)
    agent.model.on("Be limited", Fail(429, "Slow down", {"retry-after": "90000"}))
    async with Engine(agent=agent.name) as engine:
        mission = await engine.create("Limit", "Be limited")
        outage = await waiting(engine, mission.id, "provider")

    assert outage["kind"] == "rate-limit"
    if agent.name == "qwen":  # only its saved history has the error
        assert "Slow down" in outage["detail"]
