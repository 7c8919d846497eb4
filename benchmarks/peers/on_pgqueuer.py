"""PGQueuer has jobs and no trees, so each round is a job and a table joins them.

A round's outcome and the jobs that follow from it share a transaction. PGQueuer acknowledges a
job later, and so may run it again: a second outcome changes nothing.
"""

import asyncio
import json
from contextlib import asynccontextmanager

import asyncpg
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Queries, QueueManager

from benchmarks.peers.work import AT_ONCE, join, parent_of, split

CONNECTIONS = 16
TABLE = "CREATE TABLE tree (name text PRIMARY KEY, missing int, total int DEFAULT 0, result int)"
BLOCK = "INSERT INTO tree (name, missing) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
END = """
WITH first_time AS (
    INSERT INTO tree AS old (name, result) VALUES ($1, $2)
    ON CONFLICT (name) DO UPDATE SET result = excluded.result WHERE old.result IS NULL
    RETURNING result
)
UPDATE tree SET missing = missing - 1, total = total + first_time.result
FROM first_time WHERE name = $3
RETURNING CASE missing WHEN 0 THEN total END
"""


async def _enqueue(connection, kind, *payloads):
    encoded = [json.dumps(payload).encode() for payload in payloads]
    count = len(encoded)
    await Queries(AsyncpgDriver(connection)).enqueue([kind] * count, encoded, [0] * count)


async def _no_reset(connection):
    """Saves asyncpg a round trip each time that a connection goes back to the pool."""


@asynccontextmanager
async def running(url):
    sizes = {"min_size": CONNECTIONS, "max_size": CONNECTIONS}
    pool = await asyncpg.create_pool(url, reset=_no_reset, **sizes)
    queries = Queries(AsyncpgPoolDriver(pool))
    await queries.install()
    await pool.execute(TABLE)
    manager, roots = QueueManager(queries), {}

    async def end(name, result):
        async with pool.acquire() as connection, connection.transaction():
            if total := await connection.fetchval(END, name, result, parent_of(name)):
                await _enqueue(connection, "join", [parent_of(name), total])
        if name in roots:
            roots.pop(name).set_result(result)

    @manager.entrypoint("split")
    async def first_round(job):
        part = json.loads(job.payload)
        if parts := split(part):
            async with pool.acquire() as connection, connection.transaction():
                if await connection.fetchval(BLOCK, part[0], len(parts)):
                    await _enqueue(connection, "split", *parts)
        else:
            await end(part[0], 1)

    @manager.entrypoint("join")
    async def second_round(job):
        name, total = json.loads(job.payload)
        await end(name, join(name, [total]))

    async def grow(root):
        result = roots[root.name] = asyncio.Future()
        async with pool.acquire() as connection:
            await _enqueue(connection, "split", root)
        return await result

    # PGQueuer takes no batch larger than half of its limit.
    work = asyncio.create_task(manager.run(batch_size=AT_ONCE // 2, max_concurrent_tasks=AT_ONCE))
    try:
        yield grow
    finally:
        manager.shutdown.set()
        await work
        await pool.close()
