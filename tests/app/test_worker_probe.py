import asyncio

from mission_es import Engine
from mission_es.domain.scheduling import measures
from mission_es.engine import watchdog
from tests.support.watching import first_event


class RemoteProbe:
    has_memory_signal = False

    def cores(self):
        return 8

    def free_memory(self):
        return None

    pressure = free_memory

    def worker_usage(self, node, pid):
        return 3.0, 2**20


async def test_a_probe_of_ones_own_corrects_a_workers_weight(monkeypatch):
    monkeypatch.setattr(measures, "SUSTAINED_MS", 50)
    monkeypatch.setattr(watchdog, "MAX_REST_MS", 20)

    async def endless(task):
        await asyncio.Future()

    async with Engine(worker=endless, probe=RemoteProbe()) as engine:
        mission = await engine.create("Heavy", "Work")
        assert (await first_event(engine, mission.id, "measured"))["weight"] == 3
