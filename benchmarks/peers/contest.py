"""The three workloads on every contestant, taking turns.

A node's first round splits it or returns 1, and a parent's second round adds up its children. A
tree is timed from its submission until its result is committed. A run is a new process and a fresh
database, one untimed tree, and then the workloads. At most 64 nodes run at once, except in DBOS and
LangGraph. DBOS without steps and LangGraph's nested tasks don't commit children before they start,
and so are left out.

`latency` puts a proxy before the database, which holds each answer back for 2 ms. Its CPU time
counts against whoever sends the most messages. Temporal doesn't use that database, and sits that
one out.
"""

import asyncio
from collections import defaultdict
from importlib import import_module
from importlib.metadata import version
from statistics import median
from typing import NamedTuple

import psycopg

from benchmarks.harness import PATIENCE_S, Figure, apart, awaited, check, timed
from benchmarks.peers import distance, work
from benchmarks.report import number

OURS, QUEUE = "mission-es", "PGQueuer"


class Contestant(NamedTuple):
    module: str
    package: str
    runs: int
    distant_runs: int


# The two fastest end within a second or so, where the machine's noise counts most.
CONTESTANTS = {
    OURS: Contestant("on_mission", "mission-es", 15, 3),
    QUEUE: Contestant("on_pgqueuer", "pgqueuer", 15, 3),
    "Absurd": Contestant("on_absurd", "absurd-sdk", 3, 1),
    "DBOS": Contestant("on_dbos", "dbos", 3, 1),
    "LangGraph": Contestant("on_langgraph", "langgraph", 3, 1),
    "Temporal": Contestant("on_temporal", "temporalio", 1, 0),
}


async def compete(module, url, chains, singles, trees):
    """The workloads that depend most on latency come first, while the tables are nearly empty."""
    async with import_module(f"benchmarks.peers.{module}").running(url) as grow:

        async def seconds(name, shape, at_once=1):
            roots = [work.Part(f"{name}-{n}", *shape) for n in range(at_once)]
            work.rounds.clear()
            async with asyncio.timeout(PATIENCE_S):
                spent, results = await awaited(asyncio.gather(*map(grow, roots)))
            check(results, [root.nodes for root in roots])
            check(len(work.rounds), sum(root.rounds for root in roots))
            return spent

        line, tree = (1, 7), (4, 3)
        hand_offs, nodes = work.Part("", *line).rounds, work.Part("", *tree).nodes
        await seconds("warm", tree)
        chain = median([await seconds(f"chain{n}", line) for n in range(chains)])
        single = median([await seconds(f"single{n}", tree) for n in range(singles)])
        forest = await seconds("forest", tree, trees)
    return {
        "forest": trees * nodes / forest,
        "single": nodes / single,
        "chain": 1000 * chain / hand_offs,
    }


def contest(bench, runs, sizes, route):
    results = defaultdict(list)
    for turn in range(bench.size(max(runs.values()), 1)):
        for name in (name for name in runs if turn < runs[name]):
            with bench.database() as url:
                module = CONTESTANTS[name].module
                results[name].append(apart(compete, module, route(url), *sizes))
    for workload in ("forest", "single", "chain"):
        yield from standings(workload, {n: [r[workload] for r in results[n]] for n in results})


def standings(workload, results):
    unit = "ms a hand-off" if workload == "chain" else "nodes/s"
    for name, values in results.items():
        spread = f"{len(values)} runs: {number(min(values))} to {number(max(values))}"
        label = f"{workload}: {name} {version(CONTESTANTS[name].package)}"
        yield Figure(label, median(values), unit, detail=spread if values[1:] else "1 run")
    peers = {name: median(values) for name, values in results.items()}
    ours = peers.pop(OURS)
    if workload == "chain":
        yield Figure("chain: against the job queue", ours / peers.pop(QUEUE), "times", ("<", 1))
        best = min(peers, key=peers.get)
        label, target = "chain: against the best workflow engine", ("≤", 0.5)
    else:
        best = max(peers, key=peers.get)
        label, target = f"{workload}: against the fastest peer", ("≥", 3)
    yield Figure(label, ours / peers[best], "times", target, best)


def round_trip_ms(url):
    with psycopg.connect(url, autocommit=True) as connection:
        for setting in ("fsync", "synchronous_commit"):
            check(connection.execute(f"SHOW {setting}").fetchone(), ("on",))
        return 1000 * median(timed(connection.execute, "SELECT 1")[0] for _ in range(100))


def side_by_side(bench):
    yield Figure("a database round trip", round_trip_ms(bench.postgres.url()), "ms")
    runs = {name: each.runs for name, each in CONTESTANTS.items()}
    yield from contest(bench, runs, bench.size((30, 3, 20), (2, 1, 2)), str)


def at_a_distance(bench):
    def route(url):
        return url.replace(f":{bench.postgres.port}/", f":{port}/")

    runs = {name: each.distant_runs for name, each in CONTESTANTS.items()}
    with distance.proxy(bench.postgres.port) as port:
        yield Figure("a database round trip", round_trip_ms(route(bench.postgres.url())), "ms")
        yield from contest(bench, runs, bench.size((10, 3, 20), (2, 1, 2)), route)
