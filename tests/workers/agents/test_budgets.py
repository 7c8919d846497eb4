import pytest

from mission_es.config.settings import MissionSettings
from mission_es.domain.decide import budget
from mission_es.domain.refusal import Refusal
from mission_es.workers.agents import presets
from tests.support.agents import decompose, note, submit
from tests.support.watching import at_rest, first_event, root, waiting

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
    found = presets.budget(MissionSettings().changed(settings), agents)
    assert (found and (found.max_cost, found.max_tokens)) == limits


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


async def test_the_ending_notice_has_the_cost_of_the_last_call(make_engine, fake):
    fake.on("Work", ("cost", 1), submit("done"), ("cost", 3))
    notices = []
    async with make_engine(listeners=[notices.append]) as engine:
        await (await engine.create("Spend", "Work")).wait()
    assert [(notice.kind, notice.figures["cost"]) for notice in notices] == [("ended", 3)]


async def test_an_agent_that_stops_at_a_limit_since_raised_is_woken_at_no_charge(engine, fake):
    fake.on("Work", ("say", "Spending."), ("fail", -32603, "Reached maximum budget ($1)"))
    fake.on("This is execution", submit("done"))
    mission = await engine.create("Spend", "Work")
    assert (await mission.wait()).result == "done"
    assert (await root(engine, mission.id))["failures"] == 0 and fake.seen("session/resume")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("reports", [False, True])
async def test_an_agent_that_reports_no_usage_pauses_after_hours_of_work(
    make_engine, fake, monkeypatch, reports
):
    monkeypatch.setattr(budget, "MAX_UNMETERED_MS", 1)
    part = {"title": "Part", "description": "Do the part"}
    fake.on("Do the whole", *[("cost", 0.1)] * reports, note("One part."), decompose(part))
    fake.on("Do the part", submit("done"))
    fake.on("What your children concluded", submit("done"))
    async with make_engine() as engine:
        mission = await engine.create("Silent", "Do the whole")
        if not reports:
            assert "reports no usage" in (await first_event(engine, mission.id, "paused"))["reason"]
            assert "--deadline TIME" in str(await engine.why(mission.id))
            await engine.resume(mission.id, deadline="1h")
        assert (await mission.wait()).result == "done"
