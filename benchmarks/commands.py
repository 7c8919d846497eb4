"""The command line as whole processes, and the way back from `kill -9`.

Whole processes, median of 3; of 9 for `--help`. No engine is up before a `run`. Recovery runs from
`kill -9` of a server until the next one, started at once, has 6 command workers running.
"""

import time
from contextlib import nullcontext
from statistics import median

from benchmarks import trees
from benchmarks.harness import Figure, apart, check, timed
from benchmarks.installation import installed

WORKERS = 6


def echo(mission):
    try:
        seconds, output = timed(mission, "run", "Greet", "--command", "echo hello")
    finally:
        mission("stop")
    check(output, "hello\n")
    return seconds


def recoveries(mission, repeats):
    apart(trees.unfinished, mission, 1, 100)
    killed_at = None
    for _ in range(repeats + 1):
        with mission.serving(f"--capacity={WORKERS}") as server:
            mission.wait_for_workers(WORKERS)
            if killed_at:
                yield time.perf_counter() - killed_at
            killed_at = time.perf_counter()
            server.kill()


def measure(bench):
    repeats = bench.size(3, 1)
    with installed() as mission:
        runs = [timed(mission, "--help") for _ in range(3 * repeats)]
    check(all("run" in output for _, output in runs), True)
    yield Figure("`mission --help`", median(seconds for seconds, _ in runs), "s", ("≤", 0.15))
    for store, database in (("SQLite", nullcontext), ("PostgreSQL", bench.database)):
        fresh, existing = [], []
        for _ in range(repeats):
            with database() as url, installed(url) as mission:
                fresh.append(echo(mission))
                existing.append(echo(mission))
        for age, times in (("fresh", fresh), ("existing", existing)):
            yield Figure(f"`run` of one echo, {age} {store} store", median(times), "s", ("≤", 2))
        with database() as url, installed(url) as mission:
            seconds = median(recoveries(mission, repeats))
        yield Figure(f"from `kill -9` to {WORKERS} running workers, {store}", seconds, "s")
