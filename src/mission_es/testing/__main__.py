"""`python -m mission_es.testing`: simulate a range of seeds, and save those that fail."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from mission_es.audit.export import incident
from mission_es.domain.events import Created
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.refusal import Refusal
from mission_es.simulation.fuzz import Run, simulate
from mission_es.simulation.what_if import what_if

MAX_FAILURES = 10
REPORT_EVERY = 1_000


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m mission_es.testing",
        description="Run the whole engine under random faults, on virtual time.",
    )
    parser.add_argument("--seeds", type=int, default=100, metavar="N", help="how many (100)")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="where to start (0)")
    parser.add_argument(
        "--save", type=Path, default=Path(), metavar="DIR", help="where failing seeds go (here)"
    )
    parser.add_argument("--digests", action="store_true", help="print a hash of each seed's log")
    parser.add_argument(
        "--what-if", action="store_true", help="also replay each mission from its export"
    )
    arguments = parser.parse_args(words)
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    began, count, events, failures = time.monotonic(), 0, 0, 0
    missions: Counter[str] = Counter()
    for count, seed in enumerate(range(arguments.first, arguments.first + arguments.seeds), 1):
        run = simulate(seed)
        events += len(run.records)
        missions.update(run.missions)
        if arguments.digests:
            print(seed, run.digest)
        if arguments.what_if and not run.violation:
            run = replace(run, violation=next(_unreproduced(run), None))
        if run.violation:
            failures += 1
            print(f"Seed {seed}: {run.violation}\n  {_save(run, arguments.save)}", flush=True)
        if failures == MAX_FAILURES:
            break
        if count % REPORT_EVERY == 0:
            print(f"{count:,} seeds so far", file=sys.stderr)
    seconds = time.monotonic() - began
    kinds = "{isolated:,} isolated, {confined:,} confined, {tried:,} with a trial"
    print(
        f"{count:,} seeds, {missions['all']:,} missions ({kinds.format_map(missions)}), "
        f"{events:,} events, {failures} failed, in {seconds:.1f} s"
    )
    return 1 if failures else 0


def _unreproduced(run: Run) -> Iterator[str]:
    for id in (record.stream for record in run.records if isinstance(record.event, Created)):
        export = BytesIO(b"".join(incident.encoded(incident.Incident.of(id, run.records))))
        try:
            if difference := what_if(incident.read(export), {}).unreproduced:
                yield f"what-if decides otherwise in mission {id}: {difference.earlier.text}"
        except Refusal as refusal:
            yield f"what-if refuses mission {id}: {refusal}"


def _save(run: Run, directory: Path) -> str:
    path = directory / f"seed-{run.seed}.jsonl"
    try:
        failed = run.incident()
        directory.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as target:
            incident.write(target, failed)
    except (OSError, BrokenLog, ValueError) as error:
        return f"It could not be saved: {error}"
    return f"Look into it with `mission replay {path}`."


if __name__ == "__main__":
    sys.exit(main())
