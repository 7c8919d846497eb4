"""Turning the linked worktrees of a mission that 0.1.0 left unfinished into private copies.

Each becomes a copy with unsaved work, as after a crash. Every step can be cut short and repeated.
"""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from mission_es.domain.state import Mission
from mission_es.workspace import files, ignored, private_copy
from mission_es.workspace.branch import Branch
from mission_es.workspace.pool import CopyPool
from mission_es.workspace.record import RoundRecord
from mission_es.workspace.repository import Repository

DIRECTORY = "worktrees"


def convert(home: Path, mission: Mission, repository: Repository, pool: CopyPool) -> None:
    place, branch = home / DIRECTORY / mission.id, Branch(mission, repository)
    for name in {entry.stem for entry in place.glob("*")}:
        worktree, node = place / name, mission.nodes.get(name)
        # 0.1.0 wrote this file once a worktree was complete, and never for a check's.
        ledger = worktree.with_suffix(".json")
        if node and ledger.exists() and worktree.is_dir():
            if node.status == "done":  # it was left on purpose, for the edits in a submodule
                continue
            _convert(worktree, json.loads(ledger.read_bytes()), branch, pool)
        files.delete(worktree)
        _unregister(repository, worktree)
        for suffix in (".json", ".draft"):
            worktree.with_suffix(suffix).unlink(missing_ok=True)
    with suppress(OSError):
        place.rmdir()
        place.parent.rmdir()


def _convert(worktree: Path, ledger: dict[str, Any], branch: Branch, pool: CopyPool) -> None:
    start = branch.git.resolve(branch.node_ref(worktree.name)) or branch.base
    registered = Path(ledger["git_directory"])
    head = files.read_text(registered, "HEAD").strip()
    files.delete(worktree / ".git")
    (worktree / ".git").mkdir()
    commit = branch.git.resolve(head.removeprefix("ref: ")) if head else None
    (worktree / ".git/HEAD").write_text(f"{commit or start}\n")
    if (registered / "index").is_file():
        files.duplicate(registered / "index", worktree / ".git/index")
    generated: dict[str, str] = {}
    for key, digest in ledger["generated"].items():
        generated |= _fingerprints(worktree, os.fsdecode(bytes.fromhex(key)), digest)
    pool.place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    RoundRecord(start, True, generated).write(pool.record_file(worktree.name))
    (pool.place / worktree.name).mkdir(exist_ok=True)
    shutil.move(worktree, pool.place / worktree.name / "work")


def _fingerprints(worktree: Path, path: str, digest: str | None) -> dict[str, str]:
    """The ledger has a digest of each tracked file that the set-up changed, and None if new."""
    place = worktree / path
    if not (files.is_reachable(worktree, path) and os.path.lexists(place)):
        return {path: "absent"} if digest == "" else {}
    if files.is_directory(place):
        inner = () if ignored.is_installed(place) else files.walk(worktree, path, links=True)
        return {
            f"{path}/": "directory",
            **{p: private_copy.fingerprint(worktree, p) for p in inner},
        }
    content = os.fsencode(files.read_text(worktree, path))
    is_as_left = digest in (None, hashlib.sha256(content).hexdigest())
    return {path: private_copy.fingerprint(worktree, path)} if is_as_left else {}


def _unregister(repository: Repository, worktree: Path) -> None:
    """Not `git worktree prune`, which would also forget the owner's worktrees on absent disks."""
    ending = f"/{DIRECTORY}/{worktree.parent.name}/{worktree.name}/.git"
    for entry in repository.common_directory.glob(f"worktrees/{worktree.name}*"):
        target = files.read_text(entry, "gitdir").strip()
        if not target or target.endswith(ending):  # the state directory may have been moved
            files.delete(entry)
