import pytest

from mission_es.config.settings import MissionSettings
from mission_es.domain.refusal import Refusal
from mission_es.workers.agents import presets
from tests.support.agents import submit
from tests.support.watching import at_rest, root, waiting

PRICED = {"codex": {"prices": {"input": 1, "output": 1}}}


@pytest.mark.parametrize(
    ("agents", "settings", "limits"),
    [
        (["claude"], {}, (25, None)),
        (["claude"], {"deadline": "8h"}, (25, None)),
        (["claude"], {"max_cost": 100}, (100, None)),
        (["codex"], {}, (None, 25_000_000)),
        (["codex"], {"agents": PRICED}, (25, None)),
        (["claude", "gemini"], {}, (25, 25_000_000)),
        (["opencode"], {"max_cost": 100}, (100, 100_000_000)),
        (["opencode"], {"max_tokens": "none"}, (25, None)),
        (["claude", "codex"], {"max_cost": "none"}, None),
    ],
)
def test_only_none_leaves_agents_without_a_limit(agents, settings, limits):
    budget = presets.budget(MissionSettings().changed(settings), agents)
    assert (budget and (budget.max_cost, budget.max_tokens)) == limits


@pytest.mark.parametrize(
    ("settings", "hours"), [({}, 24), ({"deadline": "48h"}, 48), ({"max_cost": "none"}, None)]
)
def test_an_agent_that_may_report_nothing_has_a_time_limit(settings, hours):
    given = MissionSettings().changed(settings | {"agents": {"mine": {"command": "my-agent"}}})
    budget = presets.budget(given, ["mine"])
    assert (budget and budget.deadline_ms / 3_600_000) == hours


@pytest.mark.parametrize("wanted", [{"max_cost": 26}, {"max_cost": "none"}, {"max_tokens": "none"}])
def test_a_model_or_a_remote_owner_cannot_raise_the_default(wanted):
    with pytest.raises(Refusal, match="at most"):
        MissionSettings().tightened(wanted)


async def test_the_default_pauses_a_mission_and_none_lifts_it(make_engine, fake):
    fake.on("Work", ("say", "Spending."), ("cost", 26), ("hang",))
    fake.on("This is execution", ("cost", 90), submit("done"))
    notices = []
    async with make_engine(listeners=[notices.append]) as engine:
        mission = await engine.create("Spend", "Work")
        assert "limit is $25.00" in (await waiting(engine, mission.id, "paused"))["detail"]
        await engine.resume(mission.id, max_cost="none")
        assert (await mission.wait()).result == "done"
        await at_rest(engine)
        assert (await root(engine, mission.id))["cost"] == 90
    [paused] = [notice.figures for notice in notices if notice.kind == "paused"]
    assert (paused["cost"], paused["max_cost"]) == (26, 25)


async def test_an_agent_that_stops_at_a_limit_since_raised_is_woken_at_no_charge(engine, fake):
    fake.on("Work", ("say", "Spending."), ("fail", -32603, "Reached maximum budget ($1)"))
    fake.on("This is execution", submit("done"))
    mission = await engine.create("Spend", "Work")
    assert (await mission.wait()).result == "done"
    assert (await root(engine, mission.id))["failures"] == 0 and fake.seen("session/resume")
