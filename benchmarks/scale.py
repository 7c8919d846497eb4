"""What a node costs among 1,000 and among 100,000, in one mission and in many.

Trees 10 wide, with weights of 1, 2 and 4 on a capacity of 64. Half of the leaves hold a file or a
folder, out of 500 folders. All missions are created at once, and the time runs until the read
models have caught up. 1,000 nodes is the median of 3 runs, and 100,000 is one. Memory is the peak
resident size of the engine's process.
"""

import resource
import sys
import time
from statistics import median

from benchmarks import trees
from benchmarks.harness import Figure, apart, check
from benchmarks.installation import installed

SMALL_MISSION = 10


async def grow(mission, missions, nodes):
    async with mission.engine(worker=trees.count, **trees.ROOMY) as engine:
        await trees.finished(engine, 1, 100)
        await engine.summary()
        began, began_cpu = time.perf_counter(), time.process_time()
        await trees.finished(engine, missions, nodes)
        check((await engine.summary())["unfinished"], 0)  # waits for the read models
        spent = time.perf_counter() - began, time.process_time() - began_cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    wall_us, cpu_us = (1e6 * seconds / (missions * nodes) for seconds in spent)
    return wall_us, cpu_us, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(bench):
    def run(total, nodes):
        with bench.database() as url, installed(url) as mission:
            return apart(grow, mission, total // (nodes or total), nodes or total)

    few, many = bench.size((1_000, 100_000), (200, 2_000))
    for shape, nodes in (("one mission", None), (f"missions of {SMALL_MISSION}", SMALL_MISSION)):
        runs = [run(few, nodes) for _ in range(bench.size(3, 1))]
        small, large = [median(each) for each in zip(*runs, strict=True)], run(many, nodes)
        for total, (wall_us, cpu_us, _) in ((few, small), (many, large)):
            detail = f"{cpu_us:,.0f} µs of the engine's CPU"
            yield Figure(f"{shape}: a node among {total:,}", wall_us, "µs", detail=detail)
        yield Figure(f"{shape}: growth in cost", large[0] / small[0], "times", ("≤", 1.5))
        yield Figure(f"{shape}: peak memory", large[2], "MB", ("<", 500))
