"""What the owner, listeners and the diagnostic log are told."""

import itertools
import logging

from mission_es.domain import events as e
from mission_es.testing import Scenario, Script, Setback
from mission_es.testing.steps import noise, silence, work


def kinds(scenario):
    return [notice.kind for notice in scenario.notices]


def test_an_ending_is_told_once_across_restarts_and_again_after_a_retry():
    with Scenario(Script([ValueError(), "done"]), max_failures=1) as s:
        s.create()
        s.settle()
        s.restart()
        s.settle()
        assert kinds(s) == ["ended"]
        s.retry()
        s.settle()
        assert kinds(s) == ["ended", "ended"] and s.notices[0].id != s.notices[1].id


def test_trouble_is_told_once_across_restarts():
    with Scenario(Script(silence())) as s:
        s.create()
        s.until(lambda: s.node().stalls == 3)
        s.crash()
        s.start()
        s.settle()
        assert kinds(s) == ["troubled", "ended"]


def test_a_notice_comes_again_under_one_id_until_it_gets_through_even_past_a_crash():
    down, received = [True], []

    def listener(notice):
        if down:
            raise ConnectionError
        received.append(notice)

    with Scenario(listeners=[listener]) as s:
        s.create()
        s.advance("10m")
        s.crash()
        s.start()
        s.advance("10m")
        down.clear()
        s.settle()
        assert [notice.id for notice in received] == [s.notices[0].id]
        assert s.events(e.Notified) == [e.Notified(notice=received[0].id)]


def test_a_notice_that_gets_through_does_not_acknowledge_an_earlier_one_that_did_not():
    refusing, received = {"troubled"}, []

    def listener(notice):
        if notice.kind in refusing:
            raise ConnectionError
        received.append(notice.kind)

    with Scenario(Script([silence(), silence(), "done"]), listeners=[listener]) as s:
        s.create()
        s.until(lambda: "ended" in received)
        s.advance("1m")
        s.crash()
        refusing.clear()
        s.start()
        s.settle()
        assert "troubled" in received and len(s.events(e.Notified)) == 2


def test_no_notice_leaves_before_its_event_is_committed():
    committed = []
    with Scenario(listeners=[lambda notice: committed.append(s.node().status)]) as s:
        s.store.latency_s = 0.5
        s.create()
        s.settle()
        assert committed == ["done"]


def test_listeners_hear_of_hangs_and_failed_starts_and_the_owner_only_of_trouble():
    with Scenario(Script([noise(), Setback("spawn-failed"), "done"])) as s:
        s.create()
        s.settle()
        assert [kind for kind in kinds(s) if kind != "deferred"] == [
            "hung",
            "start-failed",
            "ended",
        ]
        assert len(s.events(e.Notified)) == 1


def test_a_deferral_is_logged_at_most_once_a_minute_and_a_reservation_always(caplog):
    caplog.set_level(logging.INFO, "mission_es")
    with Scenario(Script(work()), capacity=1) as s:
        s.create("first")
        s.create("second")
        s.advance("10m")
        times = [notice.at for notice in s.notices if notice.kind == "deferred"]
        assert len(times) == 10 and all(b - a >= 60_000 for a, b in itertools.pairwise(times))
        assert caplog.text.count("waits: it needs 1 of the cores") == 10
        assert caplog.text.count("reserves") == 1


def test_a_notice_that_never_gets_through_is_not_logged_as_delivered():
    def listener(notice):
        raise ConnectionError("https://hooks.example/secret-path")

    with Scenario(listeners=[listener]) as s:
        s.create()
        s.advance("25h")
        assert s.events(e.Notified) == []
        assert [event.error for event in s.events(e.Undelivered)] == ["ConnectionError"]
