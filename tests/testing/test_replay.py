from dataclasses import replace

import pytest

from mission_es import GiveUp, Refusal
from mission_es.domain import events as e
from mission_es.domain.values import Reviewer, WorkerSpec
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import silence, split, work
from tests.testing.incidents import HOUR_MS, MINUTE_MS, exported, record


@pytest.fixture
def night(mission_incident):
    """A provider only retries, for seven hours. Then the owner wakes up and resumes."""
    return mission_incident("logs/seven_hours.jsonl")


def test_seven_hours_of_retries_cost_nothing_and_the_owner_hears_once(night):
    night.rewind()
    for hangs in (1, 2, 3):
        hung = night.step(e.Reclaimed)
        assert (hung.event.cause, hung.event.verdict) == ("hung", "output")
        assert night.node().troubled == (hangs == 3)
    night.step("paused")
    assert night.node().failures == 0
    assert "retrying" in night.why()["summary"]
    night.step("submitted")
    assert night.show()["total_ms"] == 7 * HOUR_MS + 5 * MINUTE_MS
    assert sum(told.notice.endswith("troubled") for told in night.events(e.Notified)) == 1
    assert night.what_if().reproduced


def test_a_shorter_window_would_have_told_the_owner_sooner(night):
    found = night.what_if(stale_after="10m")
    assert found.recorded.trouble_told_ms == pytest.approx(90 * MINUTE_MS, abs=100)
    assert found.replayed.trouble_told_ms == pytest.approx(30 * MINUTE_MS, abs=100)
    assert found.recorded.worker_ms - found.replayed.worker_ms == 200 * MINUTE_MS
    assert found.saved_ms == 0, "the owner still sleeps for seven hours"


def test_stepping_and_seeking_agree(night):
    third = night.rewind().step("dispatched", attempt=3)
    stepped = night.show()
    assert night.seek(third.position + 5).seek(third.position).show() == stepped
    assert night.outcomes() == ["hung", "hung", None]


def test_going_beyond_the_incident_is_refused_and_moves_nothing(night):
    before = night.rewind().position
    with pytest.raises(Refusal, match="No such event"):
        night.step("gave-up")
    with pytest.raises(Refusal, match="runs from position 2"):
        night.seek(10**6)
    assert night.position == before


def test_ones_own_worker_carries_on_with_what_the_mission_knew():
    incident = record({"root": [split("a", "b"), "all"], "a": "A", "b": (work("1m"), OSError())})
    assert incident.node("b").status == "failed"
    incident.rewind().step("reclaimed", attempt=2)

    def mended(task):
        return "+".join(child.result for child in task.children) or f"B{task.attempt}"

    with incident.carry_on(mended) as s:
        assert s.wait().result == "A+B3"
        assert s.node("b").failures == 2


def test_carrying_on_works_from_every_event():
    incident = record({"root": [split("a", "b"), "all"], "b": OSError()}, max_failures=2)
    for position in range(incident.rewind().position, incident.step("notified").position):
        with incident.seek(position).carry_on() as s:
            assert s.wait().status == "done"
            assert not any(event.crashed for event in s.events(e.Reclaimed))


def test_carrying_on_takes_other_settings_and_runs_no_recorded_command():
    with Scenario(workers={"command": Script(work())}) as s:
        s.create("neighbour", worker="command")
        s.create("root", worker="command", check="make test")
        incident = exported(s.incident())
    script = Script([work(), (work("90m"), "slow")])
    with incident.carry_on(script, round_limit="2h") as s:
        assert s.wait().result == "slow"
        assert [turn.title for turn in script.turns] == ["root"]


def test_assert_fixed_sees_a_failed_child_under_a_root_that_is_done():
    incident = record({"root": [split("a"), "all"], "a": [OSError(), "done"]})
    incident.rewind().step("decomposed")

    def unfixed(task):
        return GiveUp("no compiler") if task.title == "a" else "done"

    with pytest.raises(AssertionError, match="no compiler"):
        incident.assert_fixed(unfixed)
    incident.assert_fixed(lambda task: "done")


async def test_assert_fixed_runs_the_check_that_it_is_given(tmp_path):
    incident = record([OSError(), "done"]).rewind()
    options = {"check": "test -e built", "directory": tmp_path}
    with pytest.raises(AssertionError, match="test -e built"):
        incident.assert_fixed(lambda task: "done", **options)
    incident.assert_fixed(command="touch built; echo done", **options)


def test_assert_fixed_runs_nothing_that_the_export_names(tmp_path):
    named = WorkerSpec(kind="command", target="touch named; echo APPROVE")
    with Scenario(Script([silence()])) as s:
        s.create("root")
        s.configure(check="touch named")
        incident = s.incident()
    created, *rest = incident.records
    reviewed = created.event.model_copy(update={"reviewer": Reviewer(worker=named, max_reviews=1)})
    incident.records = [replace(created, event=reviewed), *rest]
    exported(incident).assert_fixed(command="echo done", directory=tmp_path)
    assert not (tmp_path / "named").exists()
