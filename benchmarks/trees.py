"""Missions of any size, grown through the real engine."""

import asyncio
import os
from zlib import crc32

from benchmarks.harness import check
from benchmarks.installation import HOLD
from mission_es import Child, Split

WIDTH = 10
WEIGHTS = (1, 1, 2, 4)
FOLDERS = 500
ROOMY = {"capacity": 64, "max_concurrent": 64, "max_nodes": 100_000, "max_children": 10_000}


async def count(task):
    """A node's description is the size of its subtree, and so is its result."""
    if task.children:
        return str(1 + sum(int(child.result) for child in task.children))
    share, more = divmod(int(task.description) - 1, WIDTH)
    sizes = filter(None, (share + (n < more) for n in range(WIDTH)))
    children = [_child(f"{task.title}.{n}", size) for n, size in enumerate(sizes)]
    return Split("It has parts.", children) if children else "1"


def _child(title, size):
    """Of the leaves, one in eight holds a folder, and three a file in one."""
    lot = crc32(title.encode())
    folder = f"src/{lot % FOLDERS}"
    units = [folder, *(f"{folder}/{name}.py" for name in "abc"), *[None] * 4]
    unit = units[(lot >> 16) % len(units)] if size == 1 else None
    return Child(title, str(size), unit=unit, weight=WEIGHTS[(lot >> 24) % len(WEIGHTS)])


async def finished(engine, missions, nodes):
    """Run that many missions at once on an engine whose worker is `count`, for their ids."""

    async def one(number):
        outcome = await (await engine.create(f"Count {number}", str(nodes))).wait()
        check(outcome.result, str(nodes))
        return outcome.id

    return await asyncio.gather(*map(one, range(missions)))


async def unfinished(mission, missions, leaves):
    """Leave missions in an installation's store whose leaves all wait to run `HOLD`."""
    roots = asyncio.Barrier(missions)  # or the first one's leaves would keep the others out

    async def stand_in(task):
        if task.depth > 1:
            await asyncio.Future()
        await roots.wait()
        return Split("It has parts.", [Child(f"Part {n}", "Wait.") for n in range(leaves)])

    # A mission's workers get the environment in which it was created, not the later server's.
    os.environ["BENCHMARK_MARKS"] = str(mission.marks)
    async with mission.engine(workers={"command": stand_in}, **ROOMY) as engine:
        order = {"command": HOLD, "directory": mission.work}
        ids = [(await engine.create("Wait", "Wait.", **order)).id for _ in range(missions)]
        for id in ids:
            view = await engine.watch(id)
            while view["node_count"] <= leaves:
                view = await engine.watch(id, view["seen"], 1)
    return ids
