"""Random missions on real git. For a long run: MODEL_SEEDS=200 pytest tests/workspace/model"""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from mission_es.workspace import kept, landing, merging, saving, snapshot
from tests.workspace.model import host, oracle, worker
from tests.workspace.repository import Repository

FIRST_SEED = int(os.environ.get("MODEL_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MODEL_SEEDS", "2")))
TIMED_KILLS = 2
SEEDS_TO_CATCH_A_FAULT = 20


def prepare(place, seed, steps=worker.STEPS):
    place.mkdir()
    project = Repository(place / "project")
    lines = "".join(f"tok_base{number}_\n" for number in range(3))
    project.commit({".gitignore": f"/{worker.IGNORED}/\n", "a.txt": lines, "a.bin": "\0tok_bin_"})
    project.commit({"one/b.txt": "tok_b_\n", "either": "tok_either_\n"})
    (place / "plan.json").write_text(json.dumps({"seed": seed, "steps": steps}))
    (place / "journal.jsonl").touch()
    return project


@pytest.mark.slow_after_first
@pytest.mark.parametrize("seed", SEEDS)
def test_no_work_is_lost_while_rounds_are_paused_and_the_engine_is_killed(empty, tmp_path, seed):
    place, dice = tmp_path / "mission", Random(seed)
    project = prepare(place, seed)
    before = project.checkout()
    lifetimes = [dice.uniform(0.5, 2) for _ in range(TIMED_KILLS)]
    while True:
        lifetime_s = lifetimes.pop() if lifetimes else 0
        command = [sys.executable, "-m", host.__name__, place, str(lifetime_s)]
        ended = subprocess.run(
            command, cwd=Path(__file__).parents[3], capture_output=True, text=True
        )
        if ended.returncode >= 0:
            break

    assert ended.returncode == 0 and "stays as it is" not in ended.stderr, ended.stderr
    tree, report = json.loads(ended.stdout)
    assert oracle.violations(place, tree, report) == {}
    assert {n["result"] for n in tree["nodes"]} <= {"Done.", "Untouched.", "No luck."}
    assert project.checkout() == before


def takes_gits_tree(branch, merged, work, tip):
    return merged.tree


def commits_on_head(saver, tree, head, unmerged):
    return saving.Saved(saver._commit(tree, head, unmerged), None)


def skips_nested_repositories(self, top, is_opaque, *, thorough, update=snapshot.Snapshot.update):
    return update(
        self, top, lambda p: is_opaque(p) or (top / p / ".git").exists(), thorough=thorough
    )


# Each fault of 0.1.0: what to replace, with what, and the steps that bring it out.
FAULTS = {
    "a conflict without markers counts as resolved": (
        (merging, "with_both_sides", takes_gits_tree),
        ["overwrite_binary"],
    ),
    "a child's undoing of its parent's edit is dropped": (
        (landing.Landing, "_clean_heads", lambda *_: []),
        ["create", "delete"],
    ),
    "a reset is dropped": ((saving.Saver, "_rewound", commits_on_head), ["reset"]),
    "a round that is cut short on an older commit replaces the work": (
        (saving.Saver, "_elsewhere", lambda self, visit, *_: saving.Saved(visit, None)),
        ["append", "look_back"],
    ),
    "a nested repository is skipped": (
        (snapshot.Snapshot, "update", skips_nested_repositories),
        ["nest"],
    ),
    "an edit that git does not report is skipped": (
        (snapshot, "_compare_files", lambda *_: None),
        ["hide"],
    ),
    "ignored files go with the copy": ((kept.KeptFiles, "update", lambda *_: False), ["ignored"]),
    "a stash goes with the copy": ((saving.Saver, "_named", lambda *_: {}), ["stash"]),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
async def test_the_model_catches_a_planted_fault(empty, tmp_path, monkeypatch, fault):
    replacement, steps = FAULTS[fault]
    monkeypatch.setattr(*replacement)
    found = {}
    for seed in range(SEEDS_TO_CATCH_A_FAULT):
        prepare(place := tmp_path / f"mission-{seed}", seed, steps)
        if found := oracle.violations(place, *await host.run(place)):
            break

    assert found
