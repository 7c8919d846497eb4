"""A node is a DBOS workflow and a round is a step. With no queue, it has no limit of 64."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from dbos import DBOS

from benchmarks.peers.work import AT_ONCE, join, split

first_round, second_round = DBOS.step()(split), DBOS.step()(join)


@DBOS.workflow()
def node(part):
    children = [DBOS.start_workflow(node, child) for child in first_round(part)]
    return second_round(part.name, [child.get_result() for child in children]) if children else 1


@asynccontextmanager
async def running(url):
    async def grow(root):
        return await asyncio.wrap_future(callers.submit(node, root))

    config = {"name": "tree", "system_database_url": url, "sys_db_pool_size": 20}
    DBOS(config=config | {"enable_otlp": False, "log_level": "ERROR"})
    DBOS.launch()
    try:
        with ThreadPoolExecutor(AT_ONCE) as callers:
            yield grow
    finally:
        DBOS.destroy()
