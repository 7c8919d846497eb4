"""One worktree in the state directory.

A ledger beside it says that it is whole and may hold a worker's work. It is removed before the
engine changes any file and written afterwards, so what a crash left half done is never committed.
"""

import hashlib
import os
import shutil
from pathlib import Path

from pydantic import BaseModel

from mission_es.workspace.branch import Branch, bookkeeping
from mission_es.workspace.git import Git


class Ledger(BaseModel):
    """Paths are in hexadecimal, since a file's name need not be text."""

    git_directory: str
    generated: dict[str, str | None] = {}
    """What the set-up left: the digest of each tracked file, and None for each new one."""
    unmerged: list[str] = []
    """Files that a merge of the worker's own left in conflict."""


class Worktree:
    def __init__(self, branch: Branch, path: Path) -> None:
        self.branch, self.path = branch, path
        self._ledger_path = path.with_suffix(".json")
        self._ledger: Ledger | None = None
        if self._ledger_path.exists() and path.is_dir():
            self._ledger = Ledger.model_validate_json(self._ledger_path.read_bytes())

    @property
    def whole(self) -> bool:
        return self._ledger is not None and self._ledger_path.exists()

    @property
    def unmerged(self) -> list[str]:
        return [_path(key) for key in self._ledger.unmerged] if self._ledger else []

    @property
    def git(self) -> Git:
        """Bound to this worktree, so that it can't reach another even if `.git` is deleted."""
        assert self._ledger
        place = {"GIT_DIR": self._ledger.git_directory, "GIT_WORK_TREE": str(self.path)}
        return self.branch.git.at(self.path, **place)

    def create(self, commit: str) -> None:
        self.remove()
        self.path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        with bookkeeping:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            self.branch.git("worktree", "add", "--detach", "--no-checkout", str(self.path), commit)
        found = self.branch.git.at(self.path)("rev-parse", "--absolute-git-dir")
        self._ledger = Ledger(git_directory=found)
        self.git("read-tree", "--reset", "-u", commit)

    def hand_over(self) -> None:
        """What differs from the commit by now is the set-up's; what changes later is work."""
        assert self._ledger
        # What is ignored now stays out even if the worker rewrites `.gitignore`.
        entries = self.git.paths("status", "--porcelain", "--ignored=matching", "-unormal")
        ignored = [entry[3:].rstrip("/") for entry in entries if entry.startswith("!! ")]
        new = dict.fromkeys([*ignored, *self._untracked()])
        changed = {path: self._digest(path) for path in self.git.paths("ls-files", "--modified")}
        self._ledger.generated = {_key(path): seen for path, seen in (new | changed).items()}
        self._write_ledger()

    def commit(self, otherwise: str, message: str) -> str:
        """Commit all work. `otherwise` is the parent if the worker has left HEAD on no commit."""
        assert self._ledger
        git, ledger = self.git, self._ledger
        for leftover in ("index.lock", "HEAD.lock", "MERGE_HEAD"):  # its worker has ended
            Path(ledger.git_directory, leftover).unlink(missing_ok=True)
        if unmerged := [entry.split("\t", 1)[1] for entry in git.paths("ls-files", "--unmerged")]:
            ledger.unmerged = sorted({*ledger.unmerged, *map(_key, unmerged)})
            self._write_ledger()
        changed = [
            path
            for path in git.paths("ls-files", "--modified")
            if _key(path) not in ledger.generated
            or ledger.generated[_key(path)] != self._digest(path)
        ]
        self._stage([path for path in changed if self._is_gone(path)], "--force-remove")
        self._stage([path for path in changed if not self._is_gone(path)], "--add", "--replace")
        new = [
            path
            for path in self._untracked()
            if ledger.generated.keys().isdisjoint(map(_key, (path, *map(str, Path(path).parents))))
        ]
        self._stage(new, "--add", "--replace")
        tree, head = git("write-tree"), git.resolve("HEAD") or otherwise
        commit = head if tree == git.tree(head) else git.commit(tree, [head], message)
        git("update-ref", "--no-deref", "HEAD", commit)
        return commit

    def move(self, old: str, new: str) -> None:
        """From the commit that holds all its work to another. Ignored files stay."""
        self._ledger_path.unlink()
        self.git("read-tree", "--reset", "-u", old, new)
        self.git("update-ref", "--no-deref", "HEAD", new)
        self._write_ledger()

    def has_submodule_work(self) -> bool:
        """That is in no commit of this repository, so it would go with the worktree."""
        if not (self.whole and (self.path / ".gitmodules").exists()):
            return False
        changes = self.git("diff-index", "--ignore-submodules=none", self.branch.base)
        links = (line.split("\t")[1] for line in changes.split("\n") if line[8:14] == "160000")
        return any((self.path / link / ".git").exists() for link in links)

    def remove(self) -> None:
        self._ledger_path.unlink(missing_ok=True)
        self._ledger = None
        _delete(self.path)
        # Not `git worktree prune`, which would also forget the user's worktrees on absent disks.
        with bookkeeping:
            for entry in self.branch.common_directory.glob(f"worktrees/{self.path.name}*"):
                link = entry / "gitdir"
                target = os.fsdecode(link.read_bytes()).strip() if link.exists() else ""
                if target in ("", str(self.path / ".git")):
                    _delete(entry)

    def _untracked(self) -> list[str]:
        """With the files of repositories inside, of which git would only record a commit id."""
        listing = ("ls-files", "--others", "--exclude-standard")
        found = self.git.paths(*listing)
        for path in found:
            if path.endswith("/"):
                inner = self.branch.git.at(self.path / path).paths(*listing, "--cached")
                found.extend(path + each for each in inner if not self._is_gone(path + each))
        return [path for path in found if not path.endswith("/")]

    def _stage(self, paths: list[str], *options: str) -> None:
        if paths:
            self.git("update-index", *options, "-z", "--stdin", feed="\0".join([*paths, ""]))

    def _is_gone(self, path: str) -> bool:
        place = self.path / path
        if place.parent.resolve() != place.parent:
            return True
        return not (place.is_symlink() or place.is_file() or (place / ".git").exists())

    def _digest(self, path: str) -> str:
        if not (self.path / path).is_file():
            return ""
        with (self.path / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _write_ledger(self) -> None:
        assert self._ledger
        draft = self.path.with_suffix(".draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(self._ledger.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._ledger_path)


def _key(path: str) -> str:
    return os.fsencode(path).hex()


def _path(key: str) -> str:
    return os.fsdecode(bytes.fromhex(key))


def _delete(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    if directory.exists():  # some tools make their caches read-only
        directory.chmod(0o700)
        for parent, names, _ in os.walk(directory):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(directory)
