"""Starting on a store with a long past, reading it, replaying it and rebuilding it.

The real engine writes 1,000,000 events as missions of 100 nodes. A dump in `.tools/` saves that
step for the rest of the day, unless the code that shapes the store changes. Ten missions of 100
live nodes are added, and the tables are vacuumed and analysed. The start runs from the creation of
the `mission serve` process until a command worker has made a file. Commands are whole processes,
median of 3. An API read is the median of 5 calls, each about another mission; the first call is
shown too. Replay, median of 3, reads, decodes and folds the whole log, with Python's cycle
collector set as the `mission` command sets it. The rebuild is a whole process.
"""

import subprocess
import time
from contextlib import closing
from datetime import date
from hashlib import sha256
from pathlib import Path
from statistics import median

import psycopg

import mission_es
from benchmarks import trees
from benchmarks.harness import Figure, apart, check, check_has, timed
from benchmarks.installation import installed
from mission_es import gc_tuning
from mission_es.domain.world import World
from mission_es.projections.queries import Queries
from mission_es.queries.reads import READS
from mission_es.queries.sql_views import DATED_BY
from tests.support.tools import TOOLS

NODES, LIVE_MISSIONS = 100, 10
FORMAT = ("domain", "store", "projections", "migrations")
ASKED_OTHERWISE = {"view", "prompt", "transcript", "changes", "diff", "uncommitted"}
"""The last three need a worktree, and `features` has them."""
PATHS = [
    *(read.path for name, read in READS.items() if name not in ASKED_OTHERWISE),
    *(f"/v1/missions/{{running}}/{name}" for name in ("prompt", "transcript")),
    *(f"/v1/missions?{query}" for query in ("state=unfinished", "state=attention", "search=none")),
    *(f"/v1/missions/{{id}}/{name}" for name in ("result", "watch")),
    *(f"/v1/missions/{{live}}{name}" for name in ("", "/why", "/export")),
    *(f"/v1/panel/{{id}}/{name}" for name in ("tree", "past", "why", "task", "events")),
    "/v1/panel/{running}/prompt?node={running}",
    *(f"/v1/stats/rows?view={view}&limit=100" for view in DATED_BY),
    *("/v1/stats?since=1h", "/v1/panel/{live}/tree", "/v1/load", "/v1/me", "/metrics"),
]


async def fill(mission, events):
    async with mission.engine(worker=trees.count, **trees.ROOMY) as engine:
        while engine.runtime.world.position < events:
            await trees.finished(engine, 10, NODES)


async def replay(mission):
    gc_tuning.relax()  # as in every `mission` command
    with closing(Queries.open(mission.url, mission.home)) as queries:
        seconds, world = timed(World, queries.log.read())
        check(world.position, queries.log.head())
    check(sum(not each.root.terminal for each in world.missions.values()), LIVE_MISSIONS)
    return world.position / seconds


def restore(bench, mission, events):
    """Fill the store, from today's dump if the code that writes it is the same."""
    package, programs = Path(mission_es.__file__).parent, bench.postgres.programs
    sources = [path for part in FORMAT for path in sorted((package / part).rglob("*.py"))]
    digest = sha256(b"".join(map(Path.read_bytes, [*sources, Path(trees.__file__)]))).hexdigest()
    dump = TOOLS / f"store-{events}-{date.today()}-{digest[:12]}.dump"
    if dump.exists():
        subprocess.run([programs / "pg_restore", "-j2", "-d", mission.url, dump], check=True)
        return
    apart(fill, mission, events)
    for stale in TOOLS.glob(f"store-{events}-*"):
        stale.unlink()
    draft = dump.with_suffix(".draft")
    subprocess.run([programs / "pg_dump", "-Fc", "-Z1", "-f", draft, mission.url], check=True)
    draft.rename(dump)


def commands(mission, ids, setting):
    for name in ("list", "show", "why"):
        times = []
        for id in ids:
            seconds, output = timed(mission, name, *[id] * (name != "list"))
            check_has(output, "Wait" if name == "list" else id)
            times.append(seconds)
        yield Figure(f"`mission {name}`, {setting}", median(times), "s", ("≤", 0.6))


def reads(api, ended, live, running):
    """Each call is about another mission, so that it isn't answered from what the last left."""
    firsts = {}
    for path in PATHS:
        pairs = zip(ended, live, strict=False)
        urls = [path.format(id=id, live=other, running=running) for id, other in pairs]
        times = [1000 * timed(api.get, url)[0] for url in urls]
        firsts[path] = times[0]
        yield Figure(f"`{path}`", median(times), "ms", ("≤", 100), f"first {times[0]:.0f} ms")
    slowest = max(firsts, key=firsts.get)
    yield Figure("slowest first call", firsts[slowest], "ms", ("≤", 100), f"`{slowest}`")


def rebuild(mission, events, tables):
    seconds, rebuilt = timed(mission.json, "db", "rebuild")
    check((rebuilt["ok"], rebuilt["events"] >= events), (True, True))
    rate, detail = rebuilt["events"] / seconds, f"{rebuilt['events']:,} events"
    return Figure(f"`mission db rebuild`, {tables} tables", rate, "events/s", ("≥", 25_000), detail)


def measure(bench):
    events, repeats = bench.size((1_000_000, 3), (4_000, 1))
    with bench.database() as url, installed(url) as mission:
        restore(bench, mission, events)
        live = apart(trees.unfinished, mission, LIVE_MISSIONS, NODES - 1)
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # as the server would have, over a real history
            connection.execute("CHECKPOINT")
        done = [each["id"] for each in mission.json("list", "--state=done")]
        ended = done[:: len(done) // 5][: bench.size(5, 2)]
        yield from commands(mission, [live[0], *ended[: repeats - 1]], "no engine")

        starts = []
        for _ in range(repeats):
            began = time.perf_counter()
            with mission.serving():
                mission.wait_for_workers()
                starts.append(time.perf_counter() - began)
        yield Figure("from process start to a running worker", median(starts), "s", ("≤", 2))

        with mission.serving(), mission.api() as api:
            mission.wait_for_workers()
            yield from reads(api, ended, live, min(mission.marks.iterdir()).name)
            yield from commands(mission, [live[0], *ended[: repeats - 1]], "engine up")

        rates = [apart(replay, mission) for _ in range(repeats)]
        detail = f"{min(rates):,.0f} to {max(rates):,.0f}"
        yield Figure("replay of the whole log", median(rates), "events/s", ("≥", 50_000), detail)
        yield rebuild(mission, events, "full")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("TRUNCATE mission_rows, node_rows, attempt_rows, tally_rows")
        yield rebuild(mission, events, "emptied")
