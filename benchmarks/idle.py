"""What a server does while 1,000 nodes wait behind a worker that sleeps.

`mission serve` with one sleeping worker and 1,000 nodes behind it, for 20 s. CPU is that of the
server and all its children. A write is any changed row of any table, or file in the state
directory.
"""

import time

import psutil
import psycopg
from psycopg import sql

from benchmarks import trees
from benchmarks.harness import Figure, apart, check
from benchmarks.installation import installed

WAITING = 1_000
SETTLING_S = 3
ROWS = "SELECT ctid::text, xmin::text FROM {}"


def traces(mission):
    """The version of every row and file: any write changes one, adds one or removes one."""
    files = {(path, path.stat().st_mtime_ns) for path in mission.home.rglob("*")}
    with psycopg.connect(mission.url) as connection:
        tables = connection.execute("SELECT schemaname, relname FROM pg_stat_user_tables")
        return files | {
            (table, row)
            for table in tables.fetchall()
            for row in connection.execute(sql.SQL(ROWS).format(sql.Identifier(*table)))
        }


def cpu_s(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(bench):
    seconds = bench.size(20, 2)
    with bench.database() as url, installed(url) as mission:
        apart(trees.unfinished, mission, 1, WAITING + 1)
        with mission.serving("--capacity=1") as server, mission.api() as api:
            mission.wait_for_workers()
            check(api.get("/v1/load").json()["queued"], WAITING)
            time.sleep(SETTLING_S)
            engine = psutil.Process(server.pid)
            family = [engine, *engine.children(recursive=True)]
            before, began_cpu = traces(mission), cpu_s(family)
            time.sleep(seconds)
            share, writes = (cpu_s(family) - began_cpu) / seconds, before ^ traces(mission)
    yield Figure("CPU of the engine and its supervisor", 100 * share, "% of a core", ("<", 0.5))
    yield Figure("rows and files that changed", len(writes), "writes", ("≤", 0), f"in {seconds} s")
