import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from mission_es.config.settings import MissionSettings
from mission_es.workers.agents import presets
from mission_es.workers.agents.claude_usage import Rates
from mission_es.workers.agents.tokens import Tokens
from mission_es.workers.agents.usage_tracker import UsageTracker
from tests.support.agents import decompose, note, submit
from tests.support.watching import at_rest, events, waiting

USAGE = {"inputTokens": 1_000, "cachedReadTokens": 800, "outputTokens": 50, "totalTokens": 1_050}


async def totals(engine, description):
    mission = await engine.create("Spend", description)
    await mission.wait()
    await at_rest(engine)
    shown = await engine.show(mission.id)
    return shown["tokens"], shown["cost"]


async def test_what_is_not_reported_is_unknown_rather_than_zero(engine, fake):
    fake.on("Say nothing", submit("done"))
    fake.on("No known price", ("cost", 0), ("respond", {"usage": USAGE}), submit("done"))
    assert await totals(engine, "Say nothing") == (None, None)
    assert await totals(engine, "No known price") == (1_050, None)


async def test_calls_are_not_counted_again_in_the_total_of_their_turn(make_engine, fake):
    call = ("update", "token_usage", {"usage": USAGE})
    turn = {name: 2 * count for name, count in USAGE.items()}
    fake.on("Work", call, call, ("respond", {"usage": turn}), submit("done"))
    async with make_engine({"prices": {"input": 10, "cached_input": 1, "output": 100}}) as engine:
        assert await totals(engine, "Work") == (2_100, pytest.approx(2 * 0.0078))


def test_geminis_thinking_counts_as_output():
    usage = USAGE | {"thoughtTokens": 400}
    assert Tokens.from_protocol(usage, thoughts_apart=True) == Tokens(200, 800, 450)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("woken", "total"), [(0.5, 0.5), (0.1, 0.4)], ids=["carried", "anew"])
async def test_a_woken_conversation_is_charged_only_for_what_it_adds(engine, fake, woken, total):
    child = {"title": "Part", "description": "Do the part"}
    fake.on("Do the whole", note("One part."), decompose(child), ("cost", 0.3))
    fake.on("Do the part", submit("done"))
    fake.on("What your children concluded", submit("done"), ("cost", woken))
    assert await totals(engine, "Do the whole") == (None, pytest.approx(total))


@pytest.mark.parametrize(("agent", "totals"), [("opencode", [1.5, 1.75]), ("claude", [1.25])])
def test_what_the_owner_spent_in_other_conversations_is_not_charged_again(agent, totals):
    def attempt(cost, attached):
        return SimpleNamespace(
            usage=SimpleNamespace(cost=cost), attached=attached, conversation="c"
        )

    costs, node = [], SimpleNamespace(attempts=[attempt(1, False), attempt(2, True)])
    claim = SimpleNamespace(node=node, conversation="c", used=lambda *used: costs.append(used[2]))
    tracker = UsageTracker(
        claim, presets.resolve(agent, MissionSettings()), Rates(Path(os.devnull))
    )
    for total in totals:
        tracker.on_totals(Tokens(), total)
    assert costs == [0.25]


async def test_usage_that_streams_past_the_limit_stops_the_round(make_engine, fake):
    fake.on("Work", ("cost", 0.2), ("cost", 0.4), ("cost", 0.6), ("hang",))
    async with make_engine({"prices": {"input": 1, "output": 1}}, max_cost=0.5) as engine:
        mission = await engine.create("Spend", "Work")
        assert (await waiting(engine, mission.id, "paused"))["cause"] == "budget"
        await at_rest(engine)
        assert [e["cost"] for e in await events(engine, mission.id, "used")] == [0.2, 0.4, 0.6]
    assert fake.seen("session/cancel")
