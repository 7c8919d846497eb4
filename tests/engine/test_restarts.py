"""What a new engine makes of an old one's log."""

import asyncio

import pytest

from mission_es import Refusal
from mission_es.domain import events as e
from mission_es.engine.worker import Worker
from mission_es.testing import Scenario, Script, Setback
from mission_es.testing.steps import note, split, work


class Remote(Worker):
    """Lives elsewhere, so it may outlast an engine."""

    def __init__(self, reachable):
        self.reachable, self.history = reachable, []

    async def run(self, claim):
        self.history.append("rejoin" if claim.rejoined else "start")
        await asyncio.Future()

    async def reach(self, claim):
        return self.reachable

    async def clear(self, claims):
        await asyncio.sleep(1)
        self.history.append("cleared")


@pytest.mark.parametrize("end", [Scenario.stop, Scenario.crash])
def test_a_restart_wakes_the_same_conversation_at_no_charge(end):
    script = Script([work(), "done"], conversations=True)
    with Scenario(script) as s:
        s.create()
        end(s)
        s.start()
        s.wait()
        assert (s.outcomes(), s.node().failures) == (["restart", "submitted"], 0)
        assert script.turns[1].woken == s.node().attempts[0].conversation


def test_a_worker_that_can_be_reached_keeps_its_claim_and_gets_fresh_clocks():
    remote = Remote(reachable=True)
    with Scenario(remote) as s:
        s.create()
        s.advance("29m")
        s.crash()
        s.start()
        s.advance("29m")
        assert (remote.history, s.outcomes()) == (["start", "rejoin"], [None])


def test_what_an_old_engine_left_running_ends_before_its_node_runs_again():
    remote = Remote(reachable=False)
    with Scenario(remote) as s:
        s.create()
        token = s.claim().builtin.token
        s.crash()
        s.start()
        assert remote.history == ["start", "cleared", "start"]
        with pytest.raises(Refusal, match="holds no claim"):
            s.runtime.dispatcher.claim(token)


def test_a_large_backlog_recovers_within_pauses_and_limits_and_redoes_nothing():
    script = Script((work("1m"), "done"))
    with Scenario(script, capacity=20, max_concurrent=20) as s:
        ids = [s.create(f"mission {n}") for n in range(100)]
        s.advance("90s")
        done, paused, rest = ids[:20], ids[20::2], ids[21::2]
        for id in paused:
            s.pause(id)
        s.crash()
        script.turns.clear()
        s.start(capacity=3)
        assert [turn.claim.node.id for turn in script.turns] == rest[:3]
        s.settle()
        assert [turn.claim.node.id for turn in script.turns] == rest
        assert all(s.outcomes(id) == ["submitted"] for id in done)
        assert all(s.waiting_for(id)["reason"] == "paused" for id in paused)


def test_a_node_that_keeps_crashing_the_engine_pauses_its_mission():
    with Scenario(Script(work())) as s:
        s.create()
        for _ in range(12):
            s.restart()
        assert not s.node().mission.paused
        for _ in range(10):
            s.crash()
            s.start()
        assert s.waiting_for()["cause"] == "looping" and s.notices[-1].kind == "paused"


def test_new_settings_do_not_change_a_mission_that_has_begun():
    with Scenario(Script([work(), ValueError()]), max_failures=3) as s:
        s.create()
        s.restart(max_failures=1)
        s.wait()
        assert s.node().failures == 3


def test_a_damaged_conversation_gets_one_try_and_then_a_fresh_worker_with_the_notes():
    rounds = [(note("It is the lexer."), work()), Setback("wake-failed"), "done"]
    script = Script(rounds, conversations=True)
    with Scenario(script) as s:
        s.create()
        s.restart()
        s.wait(within="1ms")
        assert [bool(turn.woken) for turn in script.turns] == [False, True, False]
        assert "It is the lexer." in script.turns[2].prompt and s.node().failures == 0


def test_a_parked_conversation_outlasts_a_crash():
    script = Script({"root": [split("a"), "done"], "a": [work(), "A"]}, conversations=True)
    with Scenario(script) as s:
        s.create("root")
        s.crash()
        s.start()
        s.wait("root")
        assert script.of("root")[1].woken == s.node("root").attempts[0].conversation


def test_no_worker_starts_before_its_claim_is_committed():
    async def check(claim):
        return s.node().status

    with Scenario(Script(check)) as s:
        s.store.latency_s = 0.5
        s.create()
        assert s.wait().result == "running"


def test_commits_whose_answers_are_lost_neither_repeat_nor_lose_anything():
    def history(lost_answers):
        with Scenario(Script({"root": [split("a", "b"), "done"]})) as s:
            s.store.lost_answers = lost_answers
            s.wait(s.create("root"))
            s.settle()
            return sorted(event.name for event in s.events())

    assert history(lost_answers=3) == history(lost_answers=0)


def test_while_the_store_is_away_commands_are_refused_and_change_nothing():
    with Scenario(Script({"quick": (work("1s"), "done")}, otherwise=work())) as s:
        s.create("slow")
        s.create("quick")
        s.store.away = True
        s.advance("5s")
        with pytest.raises(Refusal) as raised:
            s.cancel("slow")
        s.store.away = False
        s.advance("5s")
        assert raised.value.code == "store-unavailable" and not s.events(e.Failed)
