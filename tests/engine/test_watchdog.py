"""The watchdog: timeouts of rounds, gaps in observed time, and deadlines."""

import asyncio

import pytest

from mission_es.domain import events as e
from mission_es.domain.values import Evidence
from mission_es.testing import Scenario, Script, Setback
from mission_es.testing.steps import ask, noise, outage, silence, split, use, work


@pytest.mark.parametrize("window_ms", [200, 1_800_000])
def test_a_verdict_comes_promptly_however_short_the_window(window_ms):
    with Scenario(Script([silence(), "done"]), stale_after=window_ms / 1000) as s:
        s.create()
        s.wait()
        assert s.outcomes() == ["stalled", "submitted"]
        assert window_ms < s.node().attempts[0].ended_at - s.node().created_at < window_ms + 50


def test_a_verdict_is_on_time_when_late_activity_shows_that_a_gasp_was_not_the_last():
    async def twice(claim):
        for seconds in (5, 94):
            await asyncio.sleep(seconds)
            claim.activity()
        await asyncio.Future()

    with Scenario(Script([twice, "done"]), stale_after=100) as s:
        s.create()
        s.wait()
        assert s.outcomes() == ["hung", "submitted"]
        assert s.node().attempts[0].ended_at - s.node().created_at < 100_050


def test_a_provider_that_only_retries_for_hours_costs_nothing_and_is_told_once():
    with Scenario(Script(noise())) as s:
        s.create()
        for hangs, told in [(1, 0), (2, 0), (3, 1)]:
            s.advance("30m1s")
            assert s.node().hangs == hangs
            assert sum(notice.kind == "troubled" for notice in s.notices) == told
        s.advance("5h30m")
        assert (s.node().failures, s.outcomes()) == (0, ["hung"] * 10)
        assert [n.kind for n in s.notices if n.kind != "hung"] == ["troubled", "paused"]


def test_real_output_clears_the_hang_streak():
    with Scenario(Script([noise(), noise(), (silence("1m"), work())])) as s:
        s.create()
        s.advance("1h30s")
        assert s.node().hangs == 2
        s.advance("1m")
        assert s.node().hangs == 0


def test_a_silent_build_that_uses_cpu_is_ended_only_by_the_round_limit():
    async def build(claim):
        while True:
            claim.liveness.busy()
            await asyncio.sleep(60)

    with Scenario(Script([build, "done"])) as s:
        s.create()
        s.wait()
        assert [(x.cause, x.verdict) for x in s.events(e.Reclaimed)] == [("hung", "round")]


def test_progress_between_a_verdict_and_its_reclaim_drops_the_verdict():
    with Scenario(Script((silence("1800.005s"), work("1m"), "done"))) as s:
        s.create()
        s.wait()
        assert s.outcomes() == ["submitted"]


def test_a_verdict_records_what_the_worker_last_did():
    async def stuck(claim):
        claim.liveness.set_evidence_source(lambda: Evidence(last_tool_call="make"))
        await asyncio.Future()

    with Scenario(Script([stuck, "done"])) as s:
        s.create()
        s.wait()
        assert s.events(e.Reclaimed)[0].evidence.last_tool_call == "make"


@pytest.mark.parametrize(
    ("blind", "hours"), [("sleep_host", 8), ("freeze", 8), ("set_clock_back", -8)]
)
def test_hours_that_the_engine_could_not_observe_are_logged_and_charged_to_nobody(blind, hours):
    with Scenario(Script(silence())) as s:
        s.create()
        s.advance("20m")
        getattr(s, blind)("8h")
        s.advance("9m")
        [gap] = s.events(e.GapObserved)
        assert s.outcomes() == [None] and gap.gap_ms == pytest.approx(hours * 3_600_000, abs=6_000)
        s.advance("2m")
        assert s.outcomes()[0] == "stalled"


def test_time_without_the_store_counts_against_no_worker():
    with Scenario(Script({"quick": (work("1m"), "done")}, otherwise=silence())) as s:
        s.create("quiet")
        s.create("quick")
        s.store.away = True
        s.advance("2h")
        s.store.away = False
        s.advance("1m")
        assert (s.outcomes("quiet"), s.outcomes("quick")) == ([None], ["submitted"])
        assert [gap.cause for gap in s.events(e.GapObserved)] == ["store"]


def test_a_clock_set_back_during_a_cooldown_does_not_stop_the_engine():
    script = Script({"cool": [Setback("spawn-failed"), "done"]}, otherwise=(work("2m"), "done"))
    with Scenario(script, capacity=1) as s:
        s.create("cool")
        s.create("busy")
        s.advance("1m")
        s.set_clock_back("10m")
        assert s.wait("cool").status == "done"


def test_a_hundred_thousand_heartbeats_add_nothing_to_the_log():
    async def chatter(claim):
        for _ in range(100):
            for _ in range(500):
                claim.progress()
                claim.activity()
            await asyncio.sleep(10)

    with Scenario(Script({"chatty": (chatter, "done")})) as s:
        sizes = [s.node(s.wait(s.create(title)).id).mission for title in ("quiet", "chatty")]
        s.settle()
        assert sizes[0].version == sizes[1].version < 10 and not s.events(e.GapObserved)


def test_an_idle_engine_writes_nothing():
    with Scenario(Script({"paused": work()})) as s:
        s.wait(s.create("ended"))
        s.pause(s.create("paused"))
        s.advance("10s")
        length = len(s.store.records)
        s.sleep_host("8h")
        s.advance("2h")
        assert len(s.store.records) == length


def test_a_question_times_out_by_itself_even_across_a_restart():
    script = Script([ask("Tabs?", "Spaces."), "done"], conversations=True)
    with Scenario(script) as s:
        s.create()
        s.advance("5m")
        s.restart()
        s.wait()
        assert s.node().ended_at - s.node().created_at == pytest.approx(900_000, abs=50)
        assert script.turns[1].woken and "Spaces." in script.turns[1].prompt


def test_a_deadline_stops_workers_mid_round_and_resuming_can_raise_it():
    script = Script([work(), (work("5m"), "done")])
    with Scenario(script) as s:
        s.create(deadline="10m")
        s.advance("10m1s")
        assert s.outcomes() == ["paused"] and not script.turns[0].alive
        s.resume(deadline="20m")
        assert s.wait().status == "done"


def test_overspend_is_at_most_one_report_for_each_running_worker():
    spend = tuple(step for n in range(1, 99) for step in (work("1s"), use(cost=n / 10)))
    with Scenario(Script({"root": split("a", "b", "c")}, otherwise=spend)) as s:
        s.create("root", max_cost=0.5)
        s.settle()
        assert 0.5 <= s.node().mission.cost <= 0.8 and s.node().mission.paused


def test_a_quota_pauses_its_provider_across_a_restart_and_one_worker_probes():
    with Scenario() as s:
        quota = outage("quota", reset_at=s.now / 1000 + 3_600)
        s.workers["embedded"] = Script({"a": [quota, (silence("1m"), work("1m"), "done")]})
        s.restart()
        s.create("a", provider="p")
        s.create("b", provider="p")
        s.restart()
        s.advance("1h30s")
        assert (s.outcomes("a"), s.outcomes("b")) == (["provider", None], [])
        s.advance("31s")
        assert (s.outcomes("a"), s.outcomes("b")) == (["provider", None], ["submitted"])


def test_a_worker_that_is_lost_again_and_again_does_not_loop_for_ever():
    with Scenario(Script([Setback("restart")] * 50 + ["done"])) as s:
        s.create()
        s.settle()
        assert s.outcomes() == ["restart"] * 10 and s.node().mission.paused


def test_activity_more_than_five_seconds_after_the_last_output_is_no_part_of_it():
    def last_heard_after(seconds):
        async def round(claim):
            await asyncio.sleep(seconds)
            claim.activity()
            await asyncio.Future()

        return round

    with Scenario(Script([last_heard_after(4), last_heard_after(6), "done"])) as s:
        s.create()
        s.wait()
        assert s.outcomes() == ["stalled", "hung", "submitted"]


def test_a_claim_that_was_taken_back_records_no_baseline_for_the_next_attempt():
    stale = []

    async def first(claim):
        stale.append(claim)
        await asyncio.Future()

    async def second(claim):
        before = claim.attempt.baseline
        stale[0].delivered(stale[0].brief())
        return str(claim.attempt.baseline is before)

    with Scenario(Script([first, second])) as s:
        s.create()
        s.wait()
        assert s.node().result == "True"
