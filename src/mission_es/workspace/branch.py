"""A mission's refs, and merges that need no working tree.

refs/heads/mission/ID          the accepted work
refs/missions/ID/latest        the same, but it also moves while the branch is checked out
refs/missions/ID/nodes/NODE    a node's work, until it is merged
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mission_es.domain.state import Mission
from mission_es.workspace.git import Git, GitError

DRAFT = "Mission-Draft"
"""The trailer of commits that only keep work safe, and stay out of the branch's history."""
RESULT = "Mission-Result"
"""The trailer of a commit on the branch: the node and the attempt that proposed it."""
STALE_LOCK_S = 2.0

bookkeeping = threading.RLock()
"""Held to move a branch or to register a worktree: git fails on one that is half registered."""


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]
    account: str
    """What git says of each conflict."""


class Branch:
    def __init__(self, mission: Mission, **variables: str) -> None:
        workspace, name = mission.created.workspace, mission.branch
        assert workspace and name
        self.git, self.base = Git(workspace.repository, variables), workspace.base
        self.name, self.ref = name, f"refs/heads/{name}"
        self._private = f"refs/missions/{mission.id}"
        self.latest = f"{self._private}/latest"

    @cached_property
    def common_directory(self) -> Path:
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    def node_ref(self, node: str) -> str:
        return f"{self._private}/nodes/{node}"

    def tip(self) -> str:
        """All accepted work, with whatever the user has committed on top of it."""
        return self._read()[0]

    def advance(self, tip: str, commit: str) -> str | None:
        """Move from `tip` to `commit` and return the ref that holds it; None if the tip has moved.

        The branch stays behind while it is checked out, or has commits that `commit` lacks.
        """
        with bookkeeping:
            now, public, latest = self._read()
            if now != tip:
                return None
            moves = {self.latest: latest}
            if public in (None, commit) or self._may_follow(public, commit):
                moves[self.ref] = public
            orders = "".join(
                f"update {ref} {commit} {old}\n" if old else f"create {ref} {commit}\n"
                for ref, old in moves.items()
                if old != commit
            )
            try:
                if orders:
                    self._unlock(moves)
                    self.git("update-ref", "-m", self.name, "--stdin", feed=orders)
            except GitError:
                if self._read() == (now, public, latest):
                    raise
                return None
            return self.ref if self.ref in moves else self.latest

    def keep(self, node: str, commit: str) -> None:
        self._unlock([self.node_ref(node)])
        self.git("update-ref", self.node_ref(node), commit)

    def forget(self, node: str) -> None:
        with suppress(GitError):  # a ref too many does no harm
            self.git("update-ref", "-d", self.node_ref(node))

    def results(self, node: str) -> dict[str, str]:
        """The commits of a node on the branch, oldest first, by the value of their trailer."""
        lines = self.git(
            *("rev-list", "--first-parent", "--reverse", "--no-commit-header"),
            f"--grep=^{RESULT}: {node}/",
            f"--format=%H %(trailers:key={RESULT},valueonly,separator=%x20)",
            f"{self.base}..{self.tip()}",
        )
        pairs = (line.partition(" ") for line in lines.splitlines())
        return {value: commit for commit, _, value in pairs if value.startswith(f"{node}/")}

    def merge(self, work: str, tip: str) -> Merge:
        # Conflict markers repeat these names, and git reads NAME-0-gHASH as that commit.
        sides = f"{self.name}/yours-0-g{work}", f"{self.name}/theirs-0-g{tip}"
        conflicted, printed = self.git.run(
            *("merge-tree", "--write-tree", "--name-only", "-z", "--allow-unrelated-histories"),
            *sides,
            may_decline=True,
        )
        files, _, messages = printed.partition("\0\0")
        tree, *paths = files.rstrip("\0").split("\0")
        account = "".join(m for m in messages.split("\0") if m.startswith("CONFLICT") and ":" in m)
        for side, words in zip(sides, ("your work", self.name), strict=True):
            account = account.replace(side, words)
        if conflicted and not tree:
            raise GitError(f"`git merge-tree` can't merge {work} and {tip}.")
        return Merge(tree, (paths or ["."]) if conflicted else [], account.strip())

    def marked(self, tip: str, tree: str, suspects: Iterable[str] = ()) -> list[str]:
        """The files with markers of this mission's merges, and `suspects` with any markers."""

        def having(label: str) -> list[str]:
            pattern = f"-G^(<{{7,}}|>{{7,}}) {label}"
            return self.git.paths("diff-tree", "-r", "--name-only", "--text", pattern, tip, tree)

        others = set(suspects)
        return sorted({*having(f"{self.name}/"), *(others and others.intersection(having("")))})

    def _read(self) -> tuple[str, str | None, str | None]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", self.ref, self.latest)
        found = dict(line.split() for line in lines.splitlines())
        public, latest = found.get(self.ref), found.get(self.latest)
        ahead = public if public and (not latest or self.git.contains(public, latest)) else None
        return ahead or latest or self.base, public, latest

    def _may_follow(self, public: str | None, commit: str) -> bool:
        worktrees = self.git("worktree", "list", "--porcelain")
        checked_out = f"branch {self.ref}" in worktrees.split("\n")
        return not checked_out and self.git.contains(commit, public or commit)

    def _unlock(self, refs: Iterable[str]) -> None:
        """A live git holds the lock of a ref for an instant; a killed one, for ever."""
        for lock in (self.common_directory / f"{ref}.lock" for ref in refs):
            with suppress(FileNotFoundError, NotADirectoryError):
                seen = lock.stat().st_mtime
                time.sleep(min(max(seen + STALE_LOCK_S - time.time(), 0), STALE_LOCK_S))
                if lock.stat().st_mtime == seen:
                    lock.unlink()
