"""An engine's memory stays flat, however often a mission is read."""

import gc
import tracemalloc

import pytest

from mission_es import Engine

RESULT_BYTES = 4_000_000


@pytest.mark.parametrize("read", ["why", "show", "events", "export", "result"])
@pytest.mark.slow
async def test_repeated_reads_leave_no_copies_behind(read):
    async with Engine(worker=lambda task: "x" * RESULT_BYTES, memory_floor=0) as engine:
        mission = await engine.create("Big", "A large result.")
        await mission.wait()
        gc.disable()  # in a real engine, so few objects don't set the collector off either
        tracemalloc.start()
        try:
            for _ in range(30):
                await getattr(engine, read)(mission.id)
            kept, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
    assert kept < 12 * RESULT_BYTES
