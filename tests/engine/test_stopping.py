"""How workers end, and how the engine ends them."""

import pytest

from mission_es import Child, Refusal, Split
from mission_es.domain import events as e
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import silence, split, submit, unstoppable, work


def test_an_exception_is_a_vanished_attempt_that_keeps_its_traceback():
    def faulty(task):
        return str(1 // (task.attempt - 1))

    with Scenario(faulty) as s:
        s.create()
        assert s.wait().result == "1"
        [lost] = s.events(e.Reclaimed)
        assert lost.cause == "vanished" and "in faulty" in lost.evidence.output
        assert lost.evidence.error.startswith("ZeroDivisionError")


@pytest.mark.parametrize(
    ("returned", "error"),
    [
        (None, "returned NoneType"),
        (7, "returned int"),
        (" ", "result is blank"),
        (Split("Again.", [Child("Mission", "Mission")]), "describe a smaller part"),
    ],
)
def test_a_worker_that_returns_nothing_usable_fails_its_node_in_the_end(returned, error):
    with Scenario(lambda task: returned) as s:
        s.create()
        outcome = s.wait()
        assert outcome.status == "failed" and error in outcome.result
        assert s.outcomes() == ["vanished"] * 5 and len(s.node().mission.nodes) == 1


def test_a_worker_that_lingers_after_submitting_is_stopped_at_no_charge():
    script = Script({"first": (submit("done"), silence())})
    with Scenario(script) as s:
        s.create("first", unit="a")
        s.create("second", unit="a")
        assert (s.node("first").result, s.waiting_for("second")["reason"]) == ("done", "unit")
        s.wait("second", within="4s")
        assert not script.turns[0].alive and s.node("first").failures == 0


@pytest.mark.parametrize(
    "steer",
    [
        lambda s: s.cancel("root"),
        lambda s: s.cancel("root", below=True),
        lambda s: s.adjust("root", "Start over.", replan=True),
        lambda s: s.pause("root"),
    ],
    ids=["cancel", "cancel below", "replan", "pause"],
)
def test_steering_stops_the_workers_that_it_ends_and_no_others(steer):
    script = Script({"root": [split("a", "b"), "done"]}, otherwise=work())
    with Scenario(script) as s:
        s.create("root")
        s.create("other")
        steer(s)
        s.advance("10ms")
        assert [turn.title for turn in script.turns if turn.alive] == ["other"]


def test_a_node_cancelled_before_its_dispatch_is_committed_never_starts():
    script = Script(work())
    with Scenario(script, capacity=1) as s:
        first, second = s.create("first"), s.create("second")
        s.store.latency_s = 0.5
        s.spawn(s.engine.cancel(first))
        s.until(lambda: s.runtime.world.nodes[second].live)
        s.cancel(second)
        s.settle()
        assert script.of("second") == [] and s.store.world.load.workers == 0


def test_a_worker_that_cannot_be_stopped_loses_its_claim_and_slot_and_keeps_its_unit():
    script = Script({"stuck": [(unstoppable("2h"), "too late"), "done"]})
    with Scenario(script, max_concurrent=1) as s:
        s.create("stuck", unit="a")
        s.create("rival", unit="a")
        s.create("other")
        s.advance("31m")
        assert s.node("stuck").troubled and s.node("other").status == "done"
        assert [s.waiting_for(name)["reason"] for name in ("stuck", "rival")] == [
            "stopping",
            "unit",
        ]
        with pytest.raises(Refusal, match="no longer holds"):
            s.run(s.claim("stuck").submit("late"))
        assert s.wait("stuck").result == "done" and s.outcomes("stuck") == ["stalled", "submitted"]


def test_running_workers_below_a_correction_are_told_at_once_and_once():
    script = Script({"root": split("a", "b")}, otherwise=work(), conversations=True)
    with Scenario(script) as s:
        s.create("root")
        for name, words in [("root", "For all."), ("root", "For all."), ("a", "For one.")]:
            s.adjust(name, words)
        assert [len(script.of(title)[0].messages) for title in "ab"] == [2, 1]
        s.restart()
        woken = script.of("a")[1]
        assert woken.woken and not woken.messages and "For all." not in woken.prompt


def test_the_answer_to_a_split_says_which_children_are_new_and_which_reused():
    with Scenario(Script({"root": split("a", "b")}, otherwise=work())) as s:
        s.create("root")
        answer = s.run(s.claim("a").decompose([Child("b", "b"), Child("c", "c")], "Two parts."))
        ids = {group: [child["id"] for child in answer[group]] for group in answer}
        assert ids == {"created": [s.id("c")], "reused": [s.id("b")]}
