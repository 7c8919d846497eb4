"""A mission that 0.1.0 left unfinished, with its work in a linked worktree."""

import hashlib
import json

from mission_es.workspace.files import delete
from tests.support.cli import eventually
from tests.workspace.plays import play, touch


def as_0_1_0_left_it(mission, repo, id):
    """The root's worktree: one save, then a commit of the worker's own, then unsaved edits."""
    delete(mission.home / "copies")
    for environment in mission.home.glob("missions/*.environment.json"):
        environment.unlink()
    worktree = mission.home / "worktrees" / id / id
    for place in (worktree, worktree.with_name(f"check-{id}")):
        repo.git("worktree", "add", "--quiet", "--detach", place)
    for name, message in (("saved", f"Work on: root\n\nMission-Draft: {id}"), ("own", "Own")):
        (worktree / name).touch()
        repo.git("-C", worktree, "add", name)
        repo.git("-C", worktree, "commit", "--quiet", "--message", message)
    repo.git("-C", worktree, "update-ref", f"refs/missions/{id}/nodes/{id}", "HEAD~1")
    files = {"unsaved": "", "lib/code.txt": "edited\n", "shared.txt": "set up\n", "by-set-up": ""}
    for name, text in files.items():
        (worktree / name).write_text(text)
    generated = {b"shared.txt": hashlib.sha256(b"set up\n").hexdigest(), b"by-set-up": None}
    ledger = {
        "git_directory": repo.git("-C", worktree, "rev-parse", "--absolute-git-dir"),
        "generated": {path.hex(): digest for path, digest in generated.items()},
        "unmerged": [],
    }
    worktree.with_suffix(".json").write_text(json.dumps(ledger))


def test_it_resumes_with_its_work_and_its_worktrees_are_unregistered(mission, repo, tmp_path):
    command = play(root=[f"{touch(tmp_path / 'began')}; sleep 100", "cp unsaved resumed"])
    id = mission.detach("root", "--command", command, "--set", "in_place=false")
    eventually((tmp_path / "began").exists)
    mission.kill_engine()
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "the owner's")
    as_0_1_0_left_it(mission, repo, id)

    mission("wait", id)

    changed = repo.git("diff", "--name-only", "main", f"mission/{id}").split()
    assert changed == ["lib/code.txt", "own", "resumed", "saved", "unsaved"]
    assert "Own" in repo.git("log", "--format=%s", f"mission/{id}").split("\n")
    assert [line for line in repo.worktrees() if "the owner's" not in line] == []
    assert len(repo.worktrees()) == 1 and not (mission.home / "worktrees").exists()
