"""Every other feature through each interface that has it, at a usual size and at ten times that.

The size is the nodes of a mission, the missions of the store, the files of a diff, and the lines
of a goal, a correction and a transcript.

Each feature through the command line, HTTP, MCP and Python, where it exists, at 200 and at 2,000;
median of 3. Reads are of a finished mission, and steering is of one whose leaves all wait. The
figure is the ratio of the two times, which may be 10 and a fifth for noise. Python's times are also
given less the cycle collector's pauses. A command's fixed start-up hides growth, so judge that by
HTTP and Python.
"""

import asyncio
import gc
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

from benchmarks import interfaces, trees
from benchmarks.harness import Figure, apart, awaited, check, check_has, timed
from benchmarks.installation import installed
from benchmarks.report import number

FACTOR = 10
MAX_GROWTH = 12
"""The factor, and a fifth for noise."""


async def prepare(mission, size, count):
    """Finished missions of that size and their exports, among as many small ones."""
    async with mission.engine(worker=trees.count, **trees.ROOMY) as engine:
        await trees.finished(engine, size, 1)
        ids = [(await trees.finished(engine, 1, size))[0] for _ in range(count)]
        files = [mission.folder / f"{id}.jsonl" for id in ids]
        for id, file in zip(ids, files, strict=True):
            file.write_bytes(await engine.export(id))
    return ids, files


def busy_worker(mission, size):
    """The id of a mission whose one worker printed that many lines and wrote that many files."""
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init", "-q"], [*author, "commit", "-q", "--allow-empty", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=mission.work, check=True)
    script = f'for n in $(seq {size}); do seq 20 > "$n.txt"; echo "Wrote $n.txt"; done'
    try:
        return mission.json("run", "Write", "--command", script, "--set", "in_place=false")["id"]
    finally:
        mission("stop")


@contextmanager
def collections():
    """Yields a list whose sum is the time that Python's cycle collector has taken."""

    def mark(phase, _):
        instants.append(time.perf_counter() * (-1 if phase == "start" else 1))

    instants = []
    gc.callbacks.append(mark)
    try:
        yield instants
    finally:
        gc.callbacks.remove(mark)


async def in_python(mission, cases):
    async def stand_in(task):
        await asyncio.Future()

    times = defaultdict(list)
    async with mission.engine(worker=stand_in, workers={"command": stand_in}) as engine:
        for case in cases:
            for feature, call, sign in interfaces.python(engine, case):
                with collections() as pauses:
                    seconds, answer = await awaited(call())
                check_has(answer, sign)
                times[feature, "Python"].append(seconds)
                times[feature, "Python, less the collector"].append(seconds - sum(pauses))
    return times


def timings(bench, size):
    repeats = bench.size(3, 1)
    with bench.database() as url, installed(url) as mission, installed() as elsewhere:
        busy = busy_worker(mission, size)
        ended, _ = apart(prepare, mission, size, repeats)
        _, files = apart(prepare, elsewhere, size, 2 * repeats)
        live = apart(trees.unfinished, mission, 4 * repeats, size - 1)

        def cases(files):
            pairs = zip(ended, files, strict=False)
            return [interfaces.Case(size, id, live.pop(), busy, file) for id, file in pairs]

        times = apart(in_python, mission, cases(files))
        with mission.serving(), mission.api() as api:
            interfaces.tool(api, "list_missions")  # the first call loads the MCP library
            for interface, calls, given in (
                ("HTTP", lambda case: interfaces.http(api, case), files),
                ("MCP", lambda case: interfaces.mcp(api, case), files),
                ("command", lambda case: interfaces.command(mission, case), files[repeats:]),
            ):
                for case in cases(given):
                    for feature, call, sign in calls(case):
                        seconds, answer = timed(call)
                        check_has(answer, sign)
                        times[feature, interface].append(seconds)
        seconds, report = timed(mission.json, "db", "verify")
        check(report["ok"], True)
        times["verify the store", "command"].append(seconds)
    return {key: 1000 * median(values) for key, values in times.items()}


def measure(bench):
    size = bench.size(200, 5)
    usual, large = timings(bench, size), timings(bench, FACTOR * size)
    for key in sorted(usual):
        detail = f"{number(usual[key])} ms at {size}, {number(large[key])} at {FACTOR * size:,}"
        yield Figure(", ".join(key), large[key] / usual[key], "times", ("≤", MAX_GROWTH), detail)
