import asyncio
from random import Random

import pytest

from mission_es import Child, Engine, Split
from mission_es.domain.world import World
from mission_es.projections import waiting_reasons as module
from mission_es.projections.rows import waiting_reason
from mission_es.projections.waiting_reasons import WaitingReasons
from mission_es.simulation.fuzz.run import simulate


@pytest.mark.parametrize("seed", range(30))
def test_no_change_of_a_waiting_reason_is_missed(seed):
    world, reasons, random = World(), WaitingReasons(), Random(seed)
    written, touched = {}, []
    for record in simulate(seed).records:
        touched += world.apply(record)
        if random.random() < 0.5:
            reasons.update(world, touched)
            written |= {n: waiting_reason(world, n) for n in (*touched, *reasons.changed(world))}
            assert written == {node: waiting_reason(world, node) for node in world.nodes.values()}
            touched = []


async def test_a_read_after_a_write_does_not_go_through_the_queue(monkeypatch):
    looked_at = []

    async def work(task):
        if task.depth > 1:
            await asyncio.Future()
        return Split("parts", [Child(f"Part {n}", "do") for n in range(100)])

    def looking(world, node):
        looked_at.append(node)
        return waiting_reason(world, node)

    async with Engine(worker=work, capacity=1, max_children=100, memory_floor=0) as engine:
        id = (await engine.create("tree", "do")).id
        view = await engine.watch(id)
        while view["node_count"] == 1:
            view = await engine.watch(id, view["seen"], 1)
        monkeypatch.setattr(module, "waiting_reason", looking)
        await engine.create("another", "do")
        assert (await engine.summary())["unfinished"] == 2
        assert 0 < len(looked_at) < 10
