"""What entering the sandbox adds to a round, on each kind of machine.

Missions of one `echo` outside git, confined and not by turns; the difference of the medians of 21.
Each is a mission's first round, so it includes finding the toolchains and making the synced copy.
That is also timed for directories with many files or dependencies, by the medians of 3.
"""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import Figure, apart, awaited, check
from benchmarks.repository import write_files
from mission_es import Engine
from tests.support.sandbox import machine
from tests.support.tools import bubblewrap

KINDS = {"overlays": "bubblewrap", "no-mounts": "Landlock"}


async def added_s(mode, rounds, files=0, within="."):
    """The median of confined missions of one `echo`, less that of plain ones, taken in turns."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["PATH"] = f"{bubblewrap().parent}{os.pathsep}{os.environ['PATH']}"
        os.environ |= machine(mode, Path(directory))
        (project := Path(directory, "project")).mkdir()
        write_files(project / within, files, ".txt")
        seconds = {True: [], False: []}
        async with Engine(home=Path(directory, "home"), memory_floor=0) as engine:
            for confined in (True, False) * rounds:
                options = {"command": "echo ok", "directory": project, "sandbox": confined}
                mission = await engine.create("Echo", "Echo", **options)
                took, outcome = await awaited(mission.wait())
                check(outcome.result, "ok")
                seconds[confined].append(took)
    return statistics.median(seconds[True]) - statistics.median(seconds[False])


def measure(bench):
    for mode, name in KINDS.items():
        added = apart(added_s, mode, bench.size(21, 3))
        yield Figure(f"added to a round by {name}", 1000 * added, "ms", ("<", 100))
    for files in bench.size((2_000, 20_000), (200,)):
        added = apart(added_s, "overlays", 3, files)
        yield Figure(f"added to a first round outside git, {files:,} files", added, "s")
    added = apart(added_s, "overlays", 3, files := bench.size(20_000, 200), "node_modules")
    yield Figure(f"the same with {files:,} files in node_modules", added, "s")
