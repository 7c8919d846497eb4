"""Three parallel children, two of which conflict, and a check that fails once: one good branch."""

import os
import shlex
import shutil
from collections import Counter

from tests.support.agents import Shell, decompose, note, real_agents, submit
from tests.support.cli import eventually, is_gone
from tests.workspace.plays import touch, wait_for

CHECK = "grep -qx 'apple and banana' shared.txt && test -e cherry.txt && test -e mended.txt"
PATIENCE_S = 240
FRUIT = {"apple": "shared.txt", "banana": "shared.txt", "cherry": "cherry.txt"}


def script(model, signals):
    children = [{"title": name, "description": f"Write down {name}"} for name in FRUIT]
    model.on("List the fruit", Shell("echo plan > plan.txt"), note("Three."), decompose(*children))
    all_began = "; ".join(wait_for(signals / name) for name in FRUIT)
    for name, path in FRUIT.items():
        work = f"{touch(signals / name)}; {all_began}; test -e plan.txt && echo {name} > {path}"
        model.on(f"Write down {name}", Shell(work), submit(f"{name} is written."))
    resolve = "grep -q '^<<<<<<<' shared.txt && echo apple and banana > shared.txt"
    model.on("could not be merged", Shell(resolve), submit("Both are written."))
    model.on("What your children concluded", submit("All are listed."))
    model.on("failed its check", Shell("touch mended.txt"), submit("All are listed, and mended."))


def assert_one_good_branch(mission, repo, id):
    shown, log = mission.json("show", id), mission.events(id)
    branch = f"mission/{id}"
    assert (shown["status"], shown["result"]) == ("done", "All are listed, and mended.")
    assert [node["failures"] for node in shown["nodes"]] == [1, 0, 0, 0]
    assert repo.read(branch, "shared.txt") == "apple and banana"
    assert repo.files(branch) - repo.files("main") == {"plan.txt", "cherry.txt", "mended.txt"}
    assert sorted(repo.landed(id)) == ["List the fruit", *FRUIT]
    merges = Counter(event["node"] for event in log if event.get("merged"))
    assert merges == {node["id"]: 1 for node in shown["nodes"]}
    assert repo.git("branch", "--format=%(refname:short)").split() == ["main", branch]
    assert repo.worktrees() == []
    return Counter(event["cause"] for event in log if event["type"] == "reclaimed")


@real_agents(slow=["claude"])
def test_a_conflict_and_a_failed_check_end_as_one_branch_that_passes(
    agent, mission, repo, tmp_path
):
    script(agent.model, tmp_path)
    before = repo.checkout()

    options = ["--agent", agent.name, "--permissions", "all", "--check", CHECK]
    id = mission.detach("List the fruit", *options)
    assert mission.start("wait", id).wait(PATIENCE_S) == 0

    assert assert_one_good_branch(mission, repo, id) == {"conflict": 1, "check-failed": 1}
    assert repo.checkout() == before
    for cue, earlier in {
        "could not be merged": "is written.",
        "failed its check": "Three.",
    }.items():
        assert earlier in "".join(agent.model.heard(cue)[0].said_by("assistant"))


@real_agents(slow=["claude"])
def test_killing_the_engine_in_a_merge_and_in_a_check_loses_and_repeats_nothing(
    agent, mission, repo, tmp_path
):
    script(agent.model, tmp_path)
    before = repo.checkout()
    stall_merges(mission, tmp_path)
    check = f"test -e plan.txt || exit 1; {stall(tmp_path / 'checking')}; {CHECK}"  # not the trial

    options = ["--agent", agent.name, "--permissions", "all", "--check", check]
    id = mission.detach("List the fruit", *options)
    # The scripted model can't tell which of its calls a kill has cut off.
    eventually(lambda: proposals(mission, id) == len(FRUIT), PATIENCE_S)
    for moment in (tmp_path / name for name in ("locked", "moved", "checking")):
        waiting = kill_and_restart(mission, id, moment)
    assert waiting.wait(PATIENCE_S) == 0

    setbacks = assert_one_good_branch(mission, repo, id)
    assert setbacks.pop("restart") >= 3
    assert setbacks == {"conflict": 1, "check-failed": 1}
    assert repo.checkout() == before


def proposals(mission, id):
    return sum(event["type"] == "proposed" for event in mission.events(id))


def kill_and_restart(mission, id, signal):
    stalled = int(eventually(lambda: signal.exists() and signal.read_text(), PATIENCE_S))
    mission.kill_engine()
    waiting = mission.start("wait", id)
    eventually(lambda: is_gone(stalled))
    return waiting


def stall(signal, after="true"):
    """The first time, say so with the pid and never go on."""
    path = shlex.quote(str(signal))
    return f"[ -e {path} ] || {{ {after}; echo $$ > {path}; exec sleep 300; }}"


def stall_merges(mission, signals):
    """A git that stops once while it holds the branch's lock, and once when it has moved it."""
    git, shim = shutil.which("git"), signals / "bin" / "git"
    lock = """touch "$2/.git/$(echo "$orders" | grep -o 'refs/heads/[^ ]*').lock\""""
    shim.parent.mkdir()
    shim.write_text(f"""#!/bin/sh
case "$*" in *update-ref*--stdin) orders=$(cat);; *) exec {git} "$@";; esac
case "$orders" in "update refs/missions/"*/latest*) ;; *) echo "$orders" | {git} "$@"; exit;; esac
{stall(signals / "locked", after=lock)}
echo "$orders" | {git} "$@" || exit
{stall(signals / "moved")}
""")
    shim.chmod(0o755)
    mission.environment["PATH"] = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"
