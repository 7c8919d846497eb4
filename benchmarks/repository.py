"""What a node costs in a git repository, beside a plain shell loop of `git worktree`.

The real repository is the one that BENCHMARK_REPOSITORY names, or else this project's own.
"""

import json
import os
import shlex
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.harness import Figure, check, timed, until
from benchmarks.installation import installed

AT_ONCE = 2
FILES_IN_A_DIRECTORY = 100
CHECK = "test -e added-1.txt"
IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
WORKER = """
set -e
title=$(sed -n 's/^## Your node: //p')
if [ "$title" != root ]; then {needs}; echo "$title" > "added-$title.txt"; echo added
elif [ -e added-1.txt ]; then echo done
else mission task note Many.; echo {children} | mission task decompose -
fi
"""
LOOP_STEP = """
set -e
git() {{ command git {identity} "$@"; }}
flock {lock} git worktree add -q --no-checkout -b "node-$1" "{place}/$1" loop
git -C "{place}/$1" reset -q --hard
echo "$1" > "{place}/$1/added-$1.txt"
git -C "{place}/$1" add -A
git -C "{place}/$1" commit -qm "$1"
flock {lock} git {identity} merge -q --no-edit "node-$1"
git worktree remove "{place}/$1"
"""


def git(directory, *words):
    command = ["git", "-C", directory, *IDENTITY, "-c", "gc.auto=0", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_files(top, count, suffix):
    for number in range(count):
        directory = top / f"part-{number // FILES_IN_A_DIRECTORY}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"file-{number}{suffix}").write_text(f"line of file {number}\n" * 20)


def made_up(files, dependencies=0):
    def make(top):
        git(top, "init", "--quiet", "--initial-branch=main")
        write_files(top / "src", files, ".txt")
        (top / ".gitignore").write_text("node_modules/\n")
        git(top, "add", "--all")
        git(top, "commit", "--quiet", "--message=Begin")
        git(top, "gc", "--quiet")
        write_files(top / "node_modules", dependencies, ".js")

    return make


def real(top):
    source = os.environ.get("BENCHMARK_REPOSITORY") or Path(__file__).resolve().parents[1]
    git(top, "clone", "--quiet", "--no-local", source, ".")
    git(top, "switch", "--quiet", "--force-create", "main")


def by_mission(top, nodes, checked):
    """Yields the directory that it will fill, then the seconds of a `mission run` from cold."""
    with installed() as mission:
        listed = [{"title": f"{n}", "description": "Add a file."} for n in range(1, nodes + 1)]
        needs = "test -e node_modules/part-0/file-0.js" if (top / "node_modules").exists() else ":"
        worker = WORKER.format(children=shlex.quote(json.dumps(listed)), needs=needs)
        options = ["--set", "in_place=false", "--set", f"max_children={nodes}"]
        options += ["--capacity", AT_ONCE, "--directory", top, *["--check", CHECK] * checked]
        yield mission.home
        try:
            seconds, output = timed(mission.json, "run", "root", "--command", worker, *options)
            until(lambda: not any(mission.home.glob("copies/*")))
        finally:
            mission("stop")
        check(output["status"], "done")
        check(added(top, output["branch"]), nodes)
        yield seconds


def by_loop(top, nodes, checked):
    """The same for `git worktree add`, commit, merge and remove."""
    with tempfile.TemporaryDirectory(prefix="mission-benchmark-") as place:
        step = LOOP_STEP.format(identity=shlex.join(IDENTITY), lock=f"{place}/lock", place=place)
        script = f"seq {nodes} | xargs -n 1 -P {AT_ONCE} sh -c {shlex.quote(step)} step"
        git(top, "switch", "--quiet", "--force-create", "loop", "main")
        # Git removes this directory with the last worktree, which fails one that is being added.
        (top / ".git/worktrees").mkdir(exist_ok=True)
        (top / ".git/worktrees/keep").touch()
        yield Path(place)
        command = f"{script} && {CHECK if checked else ':'}"
        seconds, _ = timed(subprocess.run, command, shell=True, cwd=top, check=True)
        check(added(top, "loop"), nodes)
        git(top, "switch", "--quiet", "main")
        git(top, "branch", "--delete", "--force", *(f"node-{n}" for n in range(1, nodes + 1)))
        yield seconds


def added(top, branch):
    return len(git(top, "diff", "--name-only", "main", branch).split())


@contextmanager
def sampling(directory):
    """The sizes of a directory, in MB. Sampling takes a core, so such a run is not timed."""
    sizes, stopped = [0.0], threading.Event()

    def sample():
        while not stopped.wait(0.05):
            printed = subprocess.run(["du", "-sk", directory], capture_output=True).stdout.split()
            sizes.extend(int(kilobytes) * 1024 / 1e6 for kilobytes in printed[:1])

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield sizes
    finally:
        stopped.set()
        thread.join()


def seconds_of(run):
    _, seconds = run
    return seconds


def peak_of(run):
    with sampling(next(run)) as sizes:
        list(run)
    return max(sizes)


def measure(bench):
    nodes, only = bench.size(24, 3), os.environ.get("BENCHMARK_CASE", "")
    cases = {
        "2,000 files": made_up(bench.size(2_000, 20)),
        "20,000 files": made_up(bench.size(20_000, 200)),
        "100,000 files": made_up(bench.size(100_000, 1_000)),
        "node_modules": made_up(bench.size(2_000, 20), bench.size(50_000, 500)),
        "real repository": real,
    }
    for name, make in cases.items():
        if not name.startswith(only):
            continue
        with tempfile.TemporaryDirectory(prefix="mission-benchmark-") as folder:
            top = Path(folder)
            make(top)
            files = f"{len(git(top, 'ls-files').splitlines()):,} files"
            repeats = bench.size(3 if name == "20,000 files" else 1, 1)
            for checked in (False, True):
                turns = [
                    [seconds_of(way(top, nodes, checked)) / nodes for way in (by_mission, by_loop)]
                    for _ in range(repeats)
                ]
                ours, loops = map(median, zip(*turns, strict=True))
                label = f"{name}{', checked' * checked}"
                target = ("≥", 3) if label == "20,000 files" else None
                detail = f"{ours:.3f} against {loops:.3f} s a node; {files}"
                yield Figure(
                    f"{label}: faster than the loop", loops / ours, "times", target, detail
                )
                peaks = [peak_of(way(top, nodes, checked)) for way in (by_mission, by_loop)]
                yield Figure(f"{label}: peak disk", peaks[0], "MB", None, f"loop {peaks[1]:.0f} MB")
