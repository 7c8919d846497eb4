import asyncio

import pytest

from mission_es import Child, Refusal
from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain.decide import liveness
from mission_es.simulation.fuzz import simulate
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import ask, noise, silence, split, submit, unstoppable, use, work
from tests.testing.incidents import HOUR_MS, MINUTE_MS, exported, record, unnoticed_hang

TREE = {"root": [split("a", "b", "c"), "all"]} | dict.fromkeys("abc", (work("10m"), "done"))


def test_a_shorter_window_saves_most_of_a_seven_hour_hang():
    found = unnoticed_hang().what_if(stale_after="10m")
    assert found.reproduced
    assert found.saved_ms == 7 * HOUR_MS - 10 * MINUTE_MS
    assert "no real output for 7 h" in found.difference.before.text
    assert "no real output for 10 min" in found.difference.after.text
    assert (found.replayed.status, found.runs_out, found.caveats) == ("done", None, [])


def test_a_setting_that_never_mattered_changes_nothing():
    found = record(TREE).what_if(stale_after="20m", max_failures=1)
    assert (found.difference, found.saved_ms) == (None, 0)


@pytest.mark.parametrize(("recorded", "other", "saved"), [(1, 3, 20), (3, 1, -20), (3, 2, -10)])
def test_capacity_saves_or_loses_time(recorded, other, saved):
    found = record(TREE, capacity=recorded).what_if(capacity=other)
    assert found.saved_ms == saved * MINUTE_MS


def test_a_longer_window_goes_beyond_what_was_seen():
    found = record([silence(), "done"]).what_if(stale_after="45m")
    assert "only the first 30 min of attempt 1" in found.runs_out
    assert (found.replayed.status, found.saved_ms, found.difference.after) == (
        "running",
        None,
        None,
    )


def test_a_window_shorter_than_a_recorded_silence_takes_a_good_round_back():
    found = record((work("5m"), silence("20m"), work("1m"), "done")).what_if(stale_after="10m")
    assert found.difference.after.record.event.cause == "stalled"
    assert found.difference.after.time_ms == pytest.approx(15 * MINUTE_MS, abs=100)
    assert "no attempt 2" in found.runs_out
    assert "Only the longest silence" in found.caveats[0]


def test_a_parent_is_not_played_to_children_that_it_never_saw():
    rounds = {"root": [split("a"), "all"], "a": [OSError(), OSError(), "done"]}
    found = record(rounds).what_if(max_failures=2)
    assert found.difference.after.record.event.name == "failed"
    assert "other children" in found.runs_out


def test_an_attempt_is_not_played_before_the_correction_that_it_had():
    def correct(s):
        s.advance("25m")
        s.adjust("root", "Use the other endpoint.")
        s.settle()

    found = record([noise(), "done"], correct).what_if(stale_after="10m")
    assert "a correction that has not been made yet" in found.runs_out


def test_a_refusal_that_the_worker_never_met_ends_the_replay():
    assert "more than the 2 allowed" in record(TREE).what_if(max_children=2).runs_out


def test_a_lower_budget_pauses_the_mission():
    rounds = (use(cost=0.4), work("5m"), use(cost=0.8), work("5m"), use(cost=1.2), "done")
    found = record(rounds).what_if(max_cost=0.5)
    assert (found.replayed.status, found.replayed.cost) == ("paused", 0.8)
    assert found.replayed.paused_ms == 5 * MINUTE_MS


def test_an_answer_that_would_come_too_late_is_reported():
    def answer(s):
        s.advance("10m")
        s.answer("root", "The second.")
        s.settle()

    rounds = {"root": [split("a"), "all"], "a": [ask("Which?", "The first."), (work("9m"), "ok")]}
    found = record(rounds, answer).what_if(answer_within="5m")
    assert "timed out" in found.difference.after.text
    assert "other children, answers" in found.runs_out


def test_a_command_that_no_longer_applies_is_reported():
    def meddle(s):
        s.advance("25m")
        s.adjust("c", "Hurry.")
        s.settle()

    rounds = TREE | {"root": [split("a", "b", "c"), (work("20m"), "all")]}
    with Scenario(Script(rounds), capacity=1) as s:
        s.create("root")
        meddle(s)
        found = exported(s.incident()).what_if(capacity=3)
    assert "`adjust`" in found.caveats[0]
    assert found.saved_ms == 20 * MINUTE_MS


@pytest.mark.parametrize("redact", [False, True])
def test_another_missions_load_is_part_of_the_recording(redact):
    rounds = {
        "neighbour": [silence(), (work("10m"), submit("done"), silence())],
        "root": [split("a", Child("b", "b", after=["a"])), "all"],
    }
    with Scenario(Script(rounds), capacity=2) as s:
        s.create("neighbour", weight=2)
        s.advance("1m")
        s.create("root")
        s.settle()
        incident = exported(s.incident(), redact)
    found = incident.what_if(capacity=3)
    assert found.reproduced
    assert (found.recorded.total_ms > 29 * MINUTE_MS, found.replayed.total_ms) == (True, 0)


def test_a_mission_that_begins_while_another_is_stopping_is_reproduced():
    with Scenario(Script({"neighbour": unstoppable("20s")}), capacity=1) as s:
        s.create("neighbour")
        s.advance("5s")
        s.pause("neighbour")
        s.create("root")
        s.settle()
        found = exported(s.incident()).what_if()
    assert (found.unreproduced, found.runs_out, found.replayed.total_ms) == (None, None, 15_000)


def test_an_imported_mission_is_played_from_its_first_export():
    with Scenario() as s:
        id = s.run(s.engine.import_mission(unnoticed_hang().incident().records)).id
        with pytest.raises(Refusal, match="play the export that it was imported from"):
            exported(s.incident(id)).what_if()


def test_a_night_of_faults_is_reproduced():
    def night(s):
        for fault in (Scenario.crash, Scenario.stop):
            s.advance("3m")
            fault(s)
            s.advance("1h")
            s.start()
        s.advance("2m")
        s.sleep_host("8h")
        s.advance("1m")
        s.probe.free_bytes, s.store.away = 0, True
        s.advance("40m")
        s.store.away = False
        s.advance("5m")
        s.set_clock_back("1h")
        s.probe.free_bytes = 2**32
        s.settle()

    found = record(TREE, night, capacity=2).what_if()
    assert (found.unreproduced, found.runs_out, found.replayed.status) == (None, None, "done")


def test_an_unfinished_mission_is_reproduced_as_far_as_it_goes():
    found = record(noise(), lambda s: s.advance("70m")).what_if()
    assert found.reproduced
    assert "only the first 10 min of attempt 3" in found.runs_out


@pytest.mark.parametrize("seed", range(20))
def test_simulated_missions_are_reproduced(seed):
    records = simulate(seed, faults=["lose_answer", "call_late", "lose_listener"]).records
    for id in [each.stream for each in records if isinstance(each.event, e.Created)]:
        found = exported(Incident.of(id, records)).what_if()
        assert (found.unreproduced, found.runs_out) == (None, None)


ONCE_UNREPRODUCED = [20, 23, 26, 32, 36, 42, 49, 60, 74, 85, 87, 89, 99, 111, 219, 230, 232, 264]
ONCE_UNREPRODUCED += [194, 278, 335, 344, 692, 717, 733, 853, 2807, 3904, 4920, 6096, 6211, 7679]
ONCE_UNREPRODUCED += [5440, 9479]


@pytest.mark.parametrize("seed", ONCE_UNREPRODUCED)
def test_missions_among_every_kind_of_fault_are_reproduced(seed):
    records = simulate(seed).records
    for id in [each.stream for each in records if isinstance(each.event, e.Created)]:
        assert exported(Incident.of(id, records)).what_if().unreproduced is None


def test_missions_that_the_owner_attached_to_are_reproduced():
    runs = [simulate(seed).records for seed in range(8, 150, 10)]
    attached = {
        (n, r.stream) for n, run in enumerate(runs) for r in run if r.event.name == "attached"
    }
    assert len(attached) >= 5
    for n, id in attached:
        assert exported(Incident.of(id, runs[n])).what_if().unreproduced is None


def test_a_trial_moves_with_the_dispatch_that_began_it():
    async def unable(claim):
        await asyncio.sleep(5)
        claim.builtin.trial_ended(e.TrialEnded(outcome="unable"))
        claim.builtin.pause_mission(e.Paused(cause="trial", reason="Its check can't start."))

    script = Script({"other": (work("10m"), "done"), "root": [(unable, silence()), "done"]})
    with Scenario(script, capacity=1) as s:
        s.create("other")
        id = s.create("root")
        s.advance("1h")
        s.run(s.engine.resume(id, owner=None))
        s.settle()
        found = exported(s.incident("root")).what_if(capacity=2)
    assert (found.unreproduced, found.runs_out, found.replayed.status) == (None, None, "done")
    assert (found.recorded.paused_ms, found.replayed.paused_ms) == (10 * MINUTE_MS + 5_000, 5_000)
    assert e.TrialEnded(outcome="unable") in [each.event for each in found.incident.records]


@pytest.mark.parametrize("dies", [True, False])
def test_an_engine_that_is_slow_to_recover_or_dies_in_it_is_reproduced(dies):
    class SlowToClear(Script):
        async def clear(self, claims):
            await asyncio.sleep(20)

    with Scenario(SlowToClear([silence(), "done"])) as s:
        s.create("root")
        s.advance("1m")
        s.crash()
        if dies:
            [first] = s.events(e.EngineStarted)
            s.store.add(e.ENGINE, first, s.now)
            s.advance("1m")
        s.start()
        s.settle()
        found = exported(s.incident()).what_if()
    assert (found.unreproduced, found.runs_out, found.replayed.status) == (None, None, "done")


def test_an_engine_that_decides_otherwise_does_not_reproduce(monkeypatch):
    incident = record([silence(), "done"])
    judge = liveness.judge
    monkeypatch.setattr(
        liveness,
        "judge",
        lambda *given: (found := judge(*given)) and found._replace(verdict="model"),
    )
    difference = incident.what_if().unreproduced
    assert [side.record.event.cause for side in (difference.before, difference.after)] == [
        "stalled",
        "hung",
    ]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"model": "large"}, "can't tell what model would change"),
        ({"stale_afer": "1m"}, "did you mean stale_after"),
        ({"stale_after": "soon"}, "not a duration"),
        ({"stale_after": "1ms"}, "a replay covers"),
    ],
)
def test_what_cannot_be_played_is_refused(settings, complaint):
    with pytest.raises(Refusal, match=complaint):
        unnoticed_hang().what_if(**settings)


def test_a_dispatch_that_closed_the_memory_gate_is_reproduced():
    script = Script(TREE)
    script.memory = 2**30
    with Scenario(script, capacity=3) as s:
        s.probe.free_bytes = 2**30
        s.create("root")
        s.settle()
        assert s.events(e.GateClosed)
        found = exported(s.incident()).what_if()
    assert (found.unreproduced, found.runs_out) == (None, None)
    assert found.replayed.total_ms == pytest.approx(found.recorded.total_ms, abs=100)
