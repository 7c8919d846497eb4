"""What entering the sandbox adds to a round, on each kind of machine.

Missions of one `echo`, in place, confined and not by turns; the difference of the medians of 21.
Each is a mission's first round, so it includes finding the toolchains.
"""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import Figure, apart, awaited, check
from mission_es import Engine
from tests.support.sandbox import machine
from tests.support.tools import bubblewrap

KINDS = {"overlays": "bubblewrap", "no-mounts": "Landlock"}


async def added_s(mode, rounds):
    """The median of confined missions of one `echo`, less that of plain ones, taken in turns."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["PATH"] = f"{bubblewrap().parent}{os.pathsep}{os.environ['PATH']}"
        os.environ |= machine(mode, Path(directory))
        (project := Path(directory, "project")).mkdir()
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
