"""The full chaos run: python -m tests.acceptance.chaos"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from random import Random

from tests.acceptance.chaos.faults import ON_POSTGRES, ON_SQLITE
from tests.acceptance.chaos.ledger import VERDICTS
from tests.acceptance.chaos.storm import Storm, deal
from tests.support.postgres import Postgres

CALM_WAVE = 50
CARELESS = {"synchronous_commit": "off", "wal_writer_delay": "10s"}


def main():
    parser = argparse.ArgumentParser("python -m tests.acceptance.chaos", description=__doc__)
    parser.add_argument("--missions", type=int, default=5000)
    parser.add_argument("--faults", type=int, default=200, help="0 samples memory and handles")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true", help="use the embedded store")
    parser.add_argument("--careless", action="store_true", help="let PostgreSQL lose commits")
    given = parser.parse_args()

    faults = deal(ON_SQLITE if given.sqlite else ON_POSTGRES, given.faults, Random(given.seed))
    waves = faults or [None] * max(1, given.missions // CALM_WAVE)
    directory, began = Path(tempfile.mkdtemp(prefix="mission-chaos-")).resolve(), time.monotonic()
    print(f"Ledger and logs are in {directory}, and stay there if a check fails.", flush=True)
    server = nullcontext() if given.sqlite else Postgres(**CARELESS if given.careless else {})
    with server as postgres:
        storm = Storm(directory, postgres, given.missions, waves, given.seed)
        problems = storm.run(lambda progress: print(progress, end="\r", file=sys.stderr))
    print(f"\nIt took {time.monotonic() - began:.0f} s.")
    report(storm)
    print(*problems[:50], f"{len(problems)} problems.", sep="\n")
    if not problems:
        shutil.rmtree(directory)
    return bool(problems)


def report(storm):
    evidence, faults = storm.evidence, storm.faults
    causes = Counter(event.cause for event in evidence.events("reclaimed"))
    for label, value in {
        "missions": len(evidence.plans),
        "isolated missions": len(evidence.missions("isolated")),
        "confined missions, of those": len(evidence.missions("confined")),
        "events": len(evidence.records),
        "engines that had the store": len(evidence.events("engine-started")),
        "workers": len(evidence.written("began")),
        "acknowledgements to owners": len(evidence.receipts),
        "acknowledgements to workers": len(evidence.written("acknowledged")),
        "faults": f"{faults.counts.total()} {dict(faults.counts)}",
        "workers' own faults": dict(Counter(entry.detail for entry in evidence.written("fault"))),
        "rounds taken back": dict(causes),
    }.items():
        print(f"{label}: {value}")
    for plan, cause in VERDICTS.items():
        ended, planned = evidence.verdicts(cause), list(evidence.plans.values()).count(plan)
        judged = ended.pop(cause, 0)
        print(
            f"{cause}: {judged} verdicts in {planned} missions; cut short before one: {dict(ended)}"
        )
    for how, seconds in faults.takeover_seconds.items():
        usual, worst = statistics.median(seconds), max(seconds)
        print(f"{how} to successor: median {usual:.1f} s, at most {worst:.1f} s")
    if not faults.counts:
        for missions, resident, handles in storm.samples[:: -max(1, len(storm.samples) // 10)][
            ::-1
        ]:
            print(f"after {missions:,} missions: {resident / 2**20:.1f} MiB, {handles} handles")


if __name__ == "__main__":
    sys.exit(main())
