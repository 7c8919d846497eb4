"""The public Python API, with default settings but for the 64 workers."""

import tempfile
from contextlib import asynccontextmanager

from benchmarks.peers.work import AT_ONCE, join, split
from mission_es import Child, Engine, Split


async def node(task):
    if task.children:
        return str(join(task.title, (int(child.result) for child in task.children)))
    parts = split((task.title, *map(int, task.description.split())))
    return Split("It has parts.", [Child(*_texts(part)) for part in parts]) if parts else "1"


def _texts(part):
    return part.name, f"{part.width} {part.levels}"


@asynccontextmanager
async def running(url):
    async def grow(root):
        return int((await (await engine.create(*_texts(root))).wait()).result)

    with tempfile.TemporaryDirectory() as home:
        async with Engine(url, worker=node, home=home, capacity=AT_ONCE) as engine:
            yield grow
