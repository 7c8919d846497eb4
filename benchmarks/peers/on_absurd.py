"""A node is an Absurd task, which sleeps on its children's events. Four clients do the work."""

import asyncio
from contextlib import asynccontextmanager

import psycopg
from absurd_sdk import AsyncAbsurd
from absurdctl import BUNDLED_SCHEMA_SQL

from benchmarks.peers.work import AT_ONCE, join, split

CLIENTS, POLL_S = 4, 0.005


def _client(url, roots):
    client = AsyncAbsurd(url)

    @client.register_task("node")
    async def node(part, context):
        async def first_round():
            return split(part)

        async def start_children():
            for child in parts:
                await client.spawn("node", child, idempotency_key=child[0])

        name, result = part[0], 1
        if parts := await context.step("split", first_round):
            await context.step("start", start_children)
            # The youngest is likely to end last, and waiting for it first saves wake-ups.
            result = join(name, [await context.await_event(child[0]) for child in parts[::-1]])
        if name in roots:
            roots[name].set()
        else:
            await context.emit_event(name, result)
        return result

    return client


@asynccontextmanager
async def running(url):
    with psycopg.connect(url) as connection:
        connection.execute(BUNDLED_SCHEMA_SQL)
    roots = {}
    owner, *workers = clients = [_client(url, roots) for _ in range(1 + CLIENTS)]
    await owner.create_queue()

    async def grow(root):
        roots[root.name] = asyncio.Event()
        id = (await owner.spawn("node", root))["task_id"]
        await roots[root.name].wait()  # Absurd's own wait backs off, and would be late
        while (task := await owner.fetch_task_result(id)).state not in ("completed", "failed"):
            pass
        return task.result

    options = {"concurrency": AT_ONCE // CLIENTS, "poll_interval": POLL_S}
    work = asyncio.gather(*(worker.start_worker(**options) for worker in workers))
    try:
        yield grow
    finally:
        for worker in workers:
            worker.stop_worker()
        await work
        for client in clients:
            await client.close()
