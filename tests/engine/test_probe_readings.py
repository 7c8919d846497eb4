"""Admission under the probe's readings of memory, pressure and CPU use."""

import asyncio

import pytest

from mission_es.domain import events as e
from mission_es.queries import live
from mission_es.testing import Scenario, Script, SettableProbe
from mission_es.testing.steps import work

GIB = 1024**3


@pytest.mark.parametrize("reading", [1_000, None, OSError("no such file")])
def test_low_or_unknown_memory_holds_work_back_until_it_recovers(reading):
    with Scenario(probe=SettableProbe(free_bytes=reading)) as s:
        s.create()
        s.advance("10m")
        assert s.waiting_for()["resource"] == "memory" and s.outcomes() == []
        s.probe.free_bytes = GIB
        s.wait(within="2s")
        assert len(s.events(e.GateClosed)) == len(s.events(e.GateOpened)) == 1


@pytest.mark.parametrize(("signal", "floor"), [(False, "256MiB"), (True, 0)])
def test_the_memory_gate_is_off_without_a_signal_or_a_floor(signal, floor):
    probe = SettableProbe(free_bytes=None, has_memory_signal=signal)
    with Scenario(probe=probe, memory_floor=floor) as s:
        assert s.wait(s.create(), within="1s").status == "done"


def test_workers_that_are_still_starting_count_against_free_memory():
    script = Script(work())
    script.memory = GIB
    with Scenario(script, probe=SettableProbe(free_bytes=2 * GIB)) as s:
        for _ in range(4):
            s.create()
        assert len(script.turns) == 2
        s.advance("20s")
        assert len(script.turns) == 4


@pytest.mark.parametrize(("cores", "capacity"), [(8, 7), (None, 3), (OSError(), 3)])
def test_capacity_comes_from_the_probe(cores, capacity):
    with Scenario(probe=SettableProbe(usable_cores=cores)) as s:
        assert s.run(live.load(s.engine))["capacity"] == capacity


def test_sustained_pressure_narrows_admission_and_stops_nobody():
    with Scenario(Script(work()), capacity=4) as s:
        s.create("first")
        s.probe.stalled_percent = 95
        s.advance("5m")
        s.create("second")
        assert (s.outcomes("first"), s.outcomes("second")) == ([None], [])
        s.probe.stalled_percent = OSError()
        s.advance("5m")
        assert s.outcomes("second") == []
        s.probe.stalled_percent = 0
        s.advance("30s")
        assert s.outcomes("second") == [None]
        assert [event.share for event in s.events(e.Narrowed)] == [0.5, 0.25, 1]


def test_a_worker_measured_above_its_weight_keeps_others_waiting():
    async def compile_all(claim):
        for _ in range(60):
            claim.builtin.measured(4.0)
            await asyncio.sleep(2)

    with Scenario(Script({"greedy": (compile_all, "done")}), capacity=4) as s:
        s.create("greedy")
        s.advance("1m")
        s.create("next")
        assert s.waiting_for("next")["available"] == 0
        s.wait("next")
        assert len(s.events(e.Measured)) == 1


def test_a_heavy_node_gets_its_turn_among_an_endless_stream_of_light_ones():
    with Scenario(Script((work("90s"), "done")), capacity=2) as s:
        s.create("light")
        s.create("heavy", weight=2)
        for _ in range(10):
            s.advance("1m")
            s.create("light")
        assert 300_000 <= s.show("heavy")["queue_ms"] <= 390_000


def test_hours_of_waiting_for_a_slot_use_up_no_retries():
    with Scenario(Script((work("50m"), "done")), max_concurrent=1, max_failures=1) as s:
        ids = [s.create() for _ in range(8)]
        s.settle()
        assert [s.outcomes(id) for id in ids] == [["submitted"]] * 8
        assert not any(s.node(id).mission.had_trouble for id in ids)
