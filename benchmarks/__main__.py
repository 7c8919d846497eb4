"""Measure mission-es, and hold each figure against its target.

The exit status is 1 if a benchmark breaks or an answer is wrong. A missed target is only shown.
"""

import argparse
import json
import os
import pkgutil
import signal
import subprocess
import sys
import time
import traceback

from benchmarks import report
from benchmarks.harness import Bench

BENCHMARKS = {
    "peers": "peers.contest:side_by_side",
    "latency": "peers.contest:at_a_distance",
    "scale": "scale:measure",
    "store": "store:measure",
    "commands": "commands:measure",
    "gateway": "gateway:measure",
    "idle": "idle:measure",
    "schedule": "schedule:measure",
    "features": "features:measure",
    "repository": "repository:measure",
    "sandbox": "sandbox:measure",
    "backlog": "backlog:measure",
    "agents": "agents:measure",
    "panel": "screen:measure",
}
# The user's own settings would spoil the defaults, or lead to the user's own store.
FOREIGN = ("MISSION_", "DBOS_", "LANGSMITH_", "LANGCHAIN_", "TEMPORAL_", "PGQUEUER_", "OTEL_")


def parse():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("names", metavar="NAME", nargs="*", help=f"{', '.join(BENCHMARKS)}; all if none is named")
    add("--quick", action="store_true", help="at a small size, to show that they work")
    add("--json", metavar="FILE", default=os.devnull, help="add a line to it for each figure")
    add("--markdown", metavar="FILE", help="run nothing; print such a file for the docs")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    return arguments


def run(bench, names, output):
    version = subprocess.check_output([bench.postgres.programs / "postgres", "-V"], text=True)
    machine = report.machine(f"PostgreSQL {version.split()[2]}")
    print(machine)
    verdicts, broken = [], []
    for name in names:
        began, load = time.monotonic(), round(os.getloadavg()[0], 1)
        print(f"\n{name} (load average {load})", flush=True)
        try:
            for figure in pkgutil.resolve_name(f"benchmarks.{BENCHMARKS[name]}")(bench):
                row = report.row(name, figure)
                row |= {"quick": bench.quick, "load": load, "machine": machine}
                print(report.line(row), flush=True)
                print(json.dumps(row, ensure_ascii=False), file=output, flush=True)
                verdicts.append(figure.met)
        except Exception:
            traceback.print_exc()
            broken.append(name)
        print(f"  took {time.monotonic() - began:.0f} s")
    print(f"\nTargets met: {verdicts.count(True)}. Missed: {verdicts.count(False)}.")
    if bench.quick:
        print("The sizes of --quick are too small to judge by.")
    return f"These broke: {', '.join(broken)}." if broken else 0


def main():
    arguments = parse()
    if arguments.markdown:
        with open(arguments.markdown, encoding="utf-8") as lines:
            return print(*report.markdown(map(json.loads, lines)), sep="\n", end="")
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Bench(arguments.quick) as bench, open(arguments.json, "a", encoding="utf-8") as output:
        return run(bench, arguments.names or BENCHMARKS, output)


if __name__ == "__main__":
    sys.exit(main())
