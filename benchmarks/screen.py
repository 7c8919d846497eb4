"""The figures of panel.py, against their targets."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Figure

TARGETS_MS = {"tree": 1_000, "event to screen": 250, "first code": 1_000, "its end": 1_000}


def measure(bench):
    runs, seconds = bench.size((3, 10), (1, 2))
    with bench.database() as url:
        options = [f"--runs={runs}", f"--seconds={seconds}", f"--database-url={url}"]
        output = subprocess.check_output(
            [sys.executable, Path(__file__).with_name("panel.py"), *options]
        )
    for found in map(json.loads, output.splitlines()):
        limit = TARGETS_MS.get(found["measure"].rpartition(": ")[2])
        detail = f"95% within {found['p95_ms']:,} ms; {found['size']}"
        yield Figure(found["measure"], found["median_ms"], "ms", limit and ("≤", limit), detail)
