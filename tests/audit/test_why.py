import time
from datetime import datetime

import pytest

from mission_es import GiveUp, Refusal
from mission_es.audit.explain import moments, prompt
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.why import why
from mission_es.audit.export import replay
from mission_es.audit.export.incident import Incident
from mission_es.cli import explanation
from mission_es.domain import events as e
from mission_es.domain.quantities import instant
from mission_es.queries import audit
from mission_es.simulation.fuzz.run import simulate
from mission_es.testing import Scenario, Script, steps
from tests.support import logs
from tests.support.logs import BUILD, MINE

LOG = logs.every_event()
INCIDENT = Incident.of(MINE, LOG)


def at(kind, number=1, node=None):
    return replay.why(INCIDENT, logs.position_of(LOG, kind, number), node)


def statements(view):
    found = [view]
    for item in found:
        if isinstance(item, dict | list):
            found.extend(item.values() if isinstance(item, dict) else item)
    return [item for item in found if isinstance(item, dict) and "text" in item]


@pytest.mark.parametrize("seed", range(12))
def test_every_node_is_explained_at_any_point_and_every_statement_cites_an_event(seed):
    log = simulate(seed).records
    for mission in {record.stream for record in log} - {e.ENGINE}:
        incident = Incident.of(mission, log)
        for record in incident.records[:: 1 + len(incident.records) // 25]:
            history = replay.mission_history(incident, record.position)
            for node in history.mission.nodes.values():
                view = why(history, node)
                for said in statements(view):
                    assert said["events"] and max(said["events"]) <= record.position, said
                assert view["command"] in view["summary"] and "\n" not in view["summary"]
                assert list(explanation.lines(view))


def test_time_with_no_engine_alive_is_not_counted_as_running():
    with Scenario(Script(steps.work("1h"))) as scenario:
        id = scenario.create()
        scenario.advance("10m")
        history = MissionHistory((r for r in scenario.records if r.stream == id), scenario.now)
    history.stopped_since = history.now - 360_000
    spent = {part["reason"]: part["spent_ms"] for part in why(history, history.node())["time"]}
    assert spent == {"running": 240_000, "engine": 360_000}


def test_a_pause_that_outlasts_its_engine_is_counted_as_a_pause():
    with Scenario(Script(steps.work("1m"))) as scenario:
        scenario.create()
        scenario.pause()
        scenario.stop()
        scenario.advance("8h")
        scenario.restart()
        scenario.resume()
        scenario.wait()
        longest = scenario.why()["time"][0]
    assert (longest["reason"], longest["spent_ms"]) == ("paused", 8 * 3_600_000)


def test_a_blocked_mission_points_at_the_question_that_holds_it_up():
    view = at(e.Asked)
    assert "mine: which?" in view["summary"] and "its own assumption" in view["summary"]
    assert view["command"] == f"mission answer {BUILD} TEXT --question 1"


def test_a_mission_that_goes_on_tells_of_what_has_failed_already():
    assert "2 nodes failed" in at(e.Failed)["summary"] and "no compiler" in at(e.Failed)["summary"]


def test_a_wait_cites_the_event_that_causes_it():
    provider, memory = at(e.Reclaimed, 2, BUILD), at(e.GateClosed, node=logs.SHARED)
    assert logs.position_of(LOG, e.ProviderPaused) in provider["cause"][0]["events"]
    assert "mine 429" in provider["summary"]
    holder = at(e.Reserved)["cause"][0]
    assert logs.position_of(LOG, e.Dispatched) in holder["events"]
    assert memory["waiting_for"]["reason"] == "provider"


def test_an_attempt_has_its_clocks_charge_denials_and_saved_work():
    attempts = replay.why(INCIDENT, node=BUILD)["attempts"]
    facts = [{fact["label"]: fact["text"] for fact in attempt["facts"]} for attempt in attempts]
    assert "without output 1 min (window 30 s)" in facts[0]["clocks"]
    assert facts[0]["charged"].startswith("no failure; hang 1 in a row")
    assert (facts[0]["last tool"], facts[1]["denied"]) == ("mine tool", "run `mine --force`")
    assert attempts[-1]["worker"] == "review" and "refs/mine" in facts[-1]["merged"]


def test_what_happened_meanwhile_is_told_in_order():
    told = " | ".join(entry["text"] for entry in replay.why(INCIDENT, node=BUILD)["meanwhile"])
    phrases = [
        "(quota)",
        "1 MiB",
        "answered again",
        "55 s",
        "the second",
        "paused by the owner. mine",
        "retried",
    ]
    assert sorted(phrases, key=told.index) == phrases


def test_a_correction_says_whether_it_was_read():
    assert at(e.Corrected)["corrections"][0]["read"] is False
    assert at(e.CorrectionsRead)["corrections"][0]["read_by"] == 1


def test_the_time_adds_up_to_the_nodes_life():
    spent = {part["reason"]: part["spent_ms"] for part in replay.why(INCIDENT)["time"]}
    assert sum(spent.values()) == replay.show(INCIDENT)["total_ms"]
    assert spent["unit"] == 120_000 and max(spent, key=spent.get) == "children"


def test_the_first_error_is_named_when_later_attempts_fail_otherwise():
    rounds = [OSError("disk full"), RuntimeError("stale lock")]
    with Scenario(Script(rounds)) as scenario:
        scenario.create()
        scenario.wait()
        summary = scenario.why()["summary"]
    assert "attempts 2 to 5" in summary and "stale lock" in summary and "disk full" in summary


def test_a_mission_that_is_done_still_tells_of_a_failure_below():
    script = Script({"Mission": [steps.split("a", "b"), "done"], "b": GiveUp("no access")})
    with Scenario(script) as scenario:
        scenario.create()
        scenario.wait()
        view = scenario.why()
    assert "is done" in view["summary"] and "no access" in view["summary"]
    assert view["command"].startswith("mission result")


def test_a_crashed_and_a_stopped_engine_are_told_apart():
    with Scenario(Script(steps.work())) as scenario:
        scenario.create()
        scenario.advance(5)
        scenario.crash()
        scenario.start()
        scenario.advance(5)
        assert "crashed or was killed" in scenario.why()["summary"]
        scenario.stop()
        assert "Nothing is running, since" in scenario.why()["summary"]


def test_with_no_engine_nothing_is_said_to_hold_a_node_back_by_running():
    script = Script({"asks": steps.ask("Which?", "The first.")}, otherwise=steps.work())
    with Scenario(script, capacity=1) as scenario:
        for title in ("asks", "runs", "queued"):
            scenario.create(title)
        scenario.advance(5)
        scenario.stop()
        assert "waits for an engine" in scenario.why("queued")["summary"]
        assert "No engine is alive" in scenario.why("asks")["summary"]


def test_each_attempts_prompt_is_the_one_that_it_was_given():
    rounds = [(steps.note("seen"), ValueError("oops")), steps.split("part"), "done"]
    script = Script({"Mission": rounds, "part": (steps.work(9), "ok")}, conversations=True)
    with Scenario(script) as scenario:
        scenario.create()
        scenario.advance(5)
        scenario.adjust(None, "use tabs")
        scenario.wait()
        history = MissionHistory(scenario.incident().records, 0)
    for turn in script.turns:
        assert (
            prompt.prompt(history, history.node(turn.claim.node.id), turn.attempt)["prompt"]
            == turn.prompt
        )
    with pytest.raises(Refusal, match="these attempts have one: 1, 2, 3"):
        prompt.prompt(history, history.node(), 4)


@pytest.fixture
def tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("12", "12"),
        ("#12", "12"),
        ("10m ago", "2026-03-05T02:50:00.000Z"),
        ("9:30", "2026-03-05T00:30:00.000Z"),
        ("14:30", "2026-03-04T05:30:00.000Z"),
        ("02:00Z", "2026-03-05T02:00:00.000Z"),
        ("2026-03-01 09:00", "2026-03-01T00:00:00.000Z"),
        ("2026-03-01T09:00:00+01:00", "2026-03-01T08:00:00.000Z"),
    ],
)
def test_a_moment_is_read_as_people_type_it(tokyo, typed, meant):
    noon = round(datetime(2026, 3, 5, 12).timestamp() * 1000)
    assert str(moments.parse(typed, noon)) == meant


@pytest.mark.parametrize("typed", ["", "soon", "25:00", "1:", "-3", "99999 weeks 9e9 ago", "\0"])
def test_what_is_no_moment_is_refused(typed):
    with pytest.raises(Refusal, match="neither a position nor a time"):
        moments.parse(typed, logs.BEGAN_AT)


def test_a_time_finds_the_same_point_in_a_store_and_in_a_file(mission_home):
    closed = logs.position_of(LOG, e.Asked) - 2
    when = instant(LOG[closed - 1].at + 1)
    with logs.store_of(None, mission_home, LOG) as queries:
        view = audit.why(queries, None, BUILD, when)
        assert view == replay.why(INCIDENT, when, BUILD)
        assert view["meanwhile"][-1]["events"] == [logs.position_of(LOG, e.GapObserved)]
        for moment, complaint in [("1", "did not exist yet"), ("999", "log ends at")]:
            with pytest.raises(Refusal, match=complaint):
                audit.why(queries, None, MINE, moment)
