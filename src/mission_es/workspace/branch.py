"""A mission's refs in the owner's repository.

refs/heads/mission/ID                the accepted work
refs/missions/ID/latest              the same, but it also moves while the branch is checked out
refs/missions/ID/nodes/NODE          a node's work, until it is merged
refs/missions/ID/split/NODE/WORK     what its children start from, when WORK is the node's work
refs/missions/ID/kept/NODE/...       its stashes, branches and tags, and commits that it left
"""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mission_es.domain.state import Mission
from mission_es.workspace.git import GitError
from mission_es.workspace.repository import Repository

RESULT = "Mission-Result"
"""The trailer of a commit on the branch: the node and the attempt that proposed it."""
STALE_LOCK_S = 2.0

_moving = threading.Lock()


class Refs(NamedTuple):
    """Some of a mission's refs, read at one instant."""

    tip: str
    """All accepted work, with whatever the owner has committed on top of it."""
    ids: dict[str, str]

    def below(self, prefix: str) -> dict[str, str]:
        """By the rest of their names."""
        return {
            r[len(prefix) + 1 :]: id for r, id in self.ids.items() if r.startswith(f"{prefix}/")
        }


def private_refs(mission: str) -> str:
    return f"refs/missions/{mission}"


class Branch:
    def __init__(self, mission: Mission, repository: Repository | None = None) -> None:
        workspace, name = mission.created.workspace, mission.branch
        assert workspace and name
        self.repository = repository or Repository(workspace.repository)
        self.git, self.base = self.repository.git, workspace.base
        self.name, self.ref = name, f"refs/heads/{name}"
        self._private = private_refs(mission.id)
        self.latest = f"{self._private}/latest"

    def node_ref(self, node: str) -> str:
        return f"{self._private}/nodes/{node}"

    def split_refs(self, node: str) -> str:
        return f"{self._private}/split/{node}"

    def kept_refs(self, node: str) -> str:
        return f"{self._private}/kept/{node}"

    def read(self, *nodes: str) -> Refs:
        """The branch, and all refs of these nodes."""
        own = (
            of(node) for node in nodes for of in (self.node_ref, self.split_refs, self.kept_refs)
        )
        form = "--format=%(refname) %(objectname)"
        lines = self.git("for-each-ref", form, self.ref, self.latest, *own).split("\n")
        ids = dict(line.split(" ") for line in lines if line)
        public, latest = ids.get(self.ref), ids.get(self.latest)
        ahead = public if public and (not latest or self.git.contains(public, latest)) else None
        return Refs(ahead or latest or self.base, ids)

    def tip(self) -> str:
        return self.read().tip

    def advance(self, tip: str, commit: str, obsolete: Sequence[str] = ()) -> str | None:
        """Move from `tip` to `commit` and return the ref that holds it; None if the tip has moved.

        The branch stays behind while it is checked out, or has commits that `commit` lacks. The
        `obsolete` refs are deleted in the same transaction, if that can be done.
        """
        with _moving:
            before = self.read()
            if before.tip != tip:
                return None
            public = before.ids.get(self.ref)
            follows = public in (None, commit) or self._may_follow(public, tip, commit)
            moves = {ref: before.ids.get(ref) for ref in (self.latest, *[self.ref] * follows)}
            orders = [
                f"update {ref} {commit} {old}" if old else f"create {ref} {commit}"
                for ref, old in moves.items()
                if old != commit
            ]
            try:
                try:
                    self._order([*orders, *(f"delete {ref}" for ref in obsolete)])
                except GitError:  # deleting takes the lock of `packed-refs`, which may be held
                    self._order(orders)
            except GitError:
                if self.read() == before:
                    raise
                return None
            return self.ref if follows else self.latest

    def keep(self, refs: Mapping[str, str]) -> None:
        self._order([f"update {ref} {id}" for ref, id in refs.items()])

    def forget(self, refs: Iterable[str]) -> None:
        with suppress(GitError):  # a ref too many does no harm
            self._order([f"delete {ref}" for ref in refs])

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

    def _may_follow(self, public: str | None, tip: str, commit: str) -> bool:
        worktrees = self.git("worktree", "list", "--porcelain")
        checked_out = f"branch {self.ref}" in worktrees.split("\n")
        return not checked_out and (public == tip or self.git.contains(commit, public or commit))

    def _order(self, orders: list[str]) -> None:
        if orders:
            self._unlock(order.split(" ")[1] for order in orders)
            feed = "".join(f"{order}\n" for order in orders)
            self.git("update-ref", "-m", self.name, "--stdin", feed=feed)

    def _unlock(self, refs: Iterable[str]) -> None:
        """A live git holds the lock of a ref for an instant; a killed one, for ever."""
        for lock in (self.repository.common_directory / f"{ref}.lock" for ref in refs):
            with suppress(FileNotFoundError, NotADirectoryError):
                seen = lock.stat().st_mtime
                time.sleep(min(max(seen + STALE_LOCK_S - time.time(), 0), STALE_LOCK_S))
                if lock.stat().st_mtime == seen:
                    lock.unlink()
