import asyncio
import sys

import pytest

from mission_es import Refusal
from mission_es.domain import events as e
from mission_es.domain.scheduling import admission
from mission_es.testing import Scenario, Script, Setback, Violation, sleep
from mission_es.testing.steps import noise, silence, split, submit, unstoppable, work


def test_a_script_takes_each_nodes_rounds_in_order():
    script = Script({"root": [split("a", "b"), "both"], "a": [ValueError("no"), "A"]})
    with Scenario(script) as s:
        s.create("root")
        assert s.wait().result == "both"
        assert s.outcomes("a") == ["vanished", "submitted"]
        assert "A" in script.of("root")[1].prompt


def test_time_passes_only_when_asked_to():
    with Scenario(Script([silence(), noise(), (work("50m"), "done")])) as s:
        s.create()
        s.advance("30m")
        assert s.outcomes() == [None]
        s.advance("1s")
        assert s.outcomes() == ["stalled", None]
        s.settle()
        assert s.outcomes() == ["stalled", "hung", "submitted"]
        assert s.show()["total_ms"] == pytest.approx(110 * 60_000, abs=100)


def test_an_async_function_sleeps_on_virtual_time():
    async def worker(task):
        await asyncio.sleep(600)
        return task.title

    with Scenario(worker) as s:
        s.create("slow")
        assert s.wait().result == "slow"
        assert s.show()["total_ms"] == 600_000


def test_the_clock_waits_for_a_plain_function():
    def worker(task):
        task.note("thinking")
        sleep("40m" if task.attempt == 1 else "1m")
        return str(sum(range(200_000)))

    with Scenario(worker) as s:
        s.create()
        s.settle()
        assert s.outcomes() == ["stalled", "submitted"]
        assert s.events(e.Abandoned)
        assert s.show()["total_ms"] == 41 * 60_000


def test_the_clock_waits_for_threads_and_processes_of_an_async_function():
    async def worker(task):
        process = await asyncio.create_subprocess_exec(sys.executable, "-Sc", "pass")
        return f"{await process.wait()} {await asyncio.to_thread(sum, range(200_000))}"

    with Scenario(worker) as s:
        s.create()
        assert s.wait().result == "0 19999900000"
        assert s.outcomes() == ["submitted"]


def test_a_crash_loses_what_was_not_committed():
    with Scenario(Script([work(), "second"], conversations=True)) as s:
        s.create()
        s.store.away = True
        answer = s.spawn(s.claim().submit("first"))
        s.advance("1m")
        s.crash()
        s.store.away = False
        s.restart()
        assert isinstance(answer.exception(), Refusal)
        assert s.wait().result == "second"
        assert s.events(e.Reclaimed)[0].crashed
        assert s.events(e.Dispatched)[1].conversation


def test_a_lost_answer_stores_nothing_twice():
    with Scenario() as s:
        s.store.lost_answers = 3
        s.create()
        s.settle()
        assert s.store.lost_answers == 0
        assert len(s.events("created")) == len(s.events("submitted")) == 1


@pytest.mark.parametrize("absence", [Scenario.sleep_host, Scenario.freeze])
def test_an_absent_host_is_a_gap(absence):
    with Scenario(Script(silence())) as s:
        s.create()
        absence(s, "8h")
        s.advance("1m")
        assert s.outcomes() == [None]
        assert s.events(e.GapObserved)[0].gap_ms == pytest.approx(8 * 3_600_000, abs=6_000)


def test_workers_can_linger_fail_to_start_and_refuse_to_stop():
    rounds = [Setback("spawn-failed"), unstoppable("1h"), (submit("done"), silence())]
    with Scenario(Script(rounds)) as s:
        s.create()
        assert s.waiting_for()["reason"] == "cooldown"
        s.settle()
        assert s.outcomes() == ["spawn-failed", "stalled", "submitted"]
        assert [n.kind for n in s.notices if n.kind in ("troubled", "ended")] == [
            "troubled",
            "ended",
        ]


def test_the_probe_closes_the_memory_gate():
    with Scenario() as s:
        s.probe.free_bytes = OSError("no reading")
        s.create()
        assert s.waiting_for()["resource"] == "memory"
        s.probe.free_bytes = 2**32
        assert s.wait().status == "done"


def test_a_broken_invariant_fails_the_test(monkeypatch):
    monkeypatch.setattr(admission, "capacity_reason", lambda world, weight: None)
    with Scenario(Script(work()), capacity=1) as s:
        s.create("one")
        with pytest.raises(Violation, match="beyond the capacity"):
            s.create("two")


def test_what_never_settles_is_named():
    with Scenario(Script(unstoppable())) as s:
        s.create("stuck")
        with pytest.raises(AssertionError, match=r"Not settled within 1 h.*stuck"):
            s.settle("1h")


def test_settings_are_checked_and_not_read_from_the_environment(monkeypatch):
    monkeypatch.setenv("MISSION_STALE_AFTER", "1s")
    with Scenario() as s:
        assert s.settings.stale_after == 1_800
    with pytest.raises(Refusal, match="did you mean stale_after"):
        Scenario(stale_afer="1m")


async def test_a_scenario_serves_in_an_async_test(mission_scenario):
    async def worker(task):
        await asyncio.sleep(600)
        return "slept"

    scenario, loop = mission_scenario(worker), asyncio.get_running_loop()
    scenario.create()
    await asyncio.sleep(0)
    assert scenario.wait().result == "slept"
    with Scenario(lambda task: "on a thread") as other:
        other.create()
        assert other.wait().result == "on a thread"
    assert asyncio.get_running_loop() is loop
