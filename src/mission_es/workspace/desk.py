"""One node's work: saved under its ref, brought up to date, and made into a commit to land.

Every step can be cut short and done again.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.state import Node
from mission_es.domain.text import one_line, truncate
from mission_es.processes.sweep import MARKER
from mission_es.workspace.branch import DRAFT, RESULT, Branch, bookkeeping
from mission_es.workspace.worktree import Worktree

DIRECTORY = "worktrees"
MESSAGE_BODY = 2_000


class Conflict(NamedTuple):
    paths: list[str]
    account: str


class Desk:
    """Its methods block. `marker` lets a later engine end the git commands of this one."""

    def __init__(self, home: Path, node: Node, marker: str = "") -> None:
        self.node = node
        self.branch = Branch(node.mission, **{MARKER: marker})
        self.ref = self.branch.node_ref(node.id)
        self._git = self.branch.git
        place = home.resolve() / DIRECTORY / node.mission.id
        self.worktree = Worktree(self.branch, place / node.id)
        self.bench = Worktree(self.branch, place / f"check-{node.id}")
        """Made afresh for checks, so that they see the commit and nothing that lies about."""

    def directory_in(self, worktree: Worktree) -> str:
        """What the mission's working directory is in a worktree."""
        inside = os.path.relpath(
            os.path.realpath(self.node.mission.created.directory), self._git.directory
        )
        directory = worktree.path / inside
        directory.mkdir(parents=True, exist_ok=True)
        return str(directory)

    def save(self) -> str | None:
        """The commit with all the node's work, if it has ever had a worktree."""
        kept = self._git.resolve(self.ref)
        if not self.worktree.whole:
            return kept
        commit = self.worktree.commit(kept or self.branch.base, self._draft("Work on"))
        if commit != kept:
            self.branch.keep(self.node.id, commit)
        return commit

    def unmerged(self) -> str | None:
        """Save, and return the commit if it holds work of its own that the branch lacks."""
        work = self.save()
        if work is None or work == self._inherited():
            return None
        return None if self._git.contains(self.branch.tip(), work) else work

    def open(self) -> Conflict | None:
        """Bring the worktree up to date. One that is not `whole` afterwards is new."""
        tip = self.branch.tip()
        self.branch.advance(tip, tip)
        work = self.save() or self._inherited() or tip
        commit, conflict = tip, None
        if not self._git.contains(tip, work):
            tree, conflict = self._merge(work, tip)
            up_to_date = self._git.contains(work, tip)
            message = self._draft("Update")
            commit = work if up_to_date else self._git.commit(tree, [work, tip], message)
        if not self.worktree.whole:
            self.worktree.create(commit)
        elif commit != work:
            self.worktree.move(work, commit)
        self.branch.keep(self.node.id, commit)
        return conflict

    def landed(self) -> str | None:
        """The commit by which the proposed result is on the branch already."""
        return self.branch.results(self.node.id).get(self._proposal())

    def candidate(self, tip: str) -> str | Conflict:
        """What the branch would become: one commit for the node, or `tip` if it changed nothing."""
        work = self.save() or tip
        tree, conflict = self._merge(work, tip)
        if conflict or tree == self._git.tree(tip):
            return conflict or tip
        body = truncate(
            self.node.proposal or "", MESSAGE_BODY, f"see `mission result {self.node.id}`"
        )
        message = f"{one_line(self.node.title, 72)}\n\n{body}\n\n{RESULT}: {self._proposal()}\n"
        return self._git.commit(tree, [tip, *self._history(work, tip)], message)

    def clear(self) -> None:
        """Remove the worktrees. Save first."""
        self.bench.remove()
        if not self.worktree.has_submodule_work():
            self.worktree.remove()
        with bookkeeping, suppress(OSError):
            self.worktree.path.parent.rmdir()

    def _merge(self, work: str, tip: str) -> tuple[str, Conflict | None]:
        merge = self.branch.merge(work, tip)
        marked = self.branch.marked(tip, merge.tree, self.worktree.unmerged)
        paths = sorted({*merge.conflicts, *marked})
        return merge.tree, Conflict(paths, merge.account) if paths else None

    def _inherited(self) -> str | None:
        """What the parent had done when it split. It reaches the branch with its children."""
        refs = (self.branch.node_ref(above.id) for above in reversed(self.node.chain()))
        return next(filter(None, map(self._git.resolve, refs)), None)

    def _history(self, work: str, tip: str) -> list[str]:
        """The commits worth keeping: the worker's own, and what its siblings build on too."""
        not_drafts = ("--invert-grep", f"--grep=^{DRAFT}: ")
        own = self._git("rev-list", "-1", "--topo-order", *not_drafts, work, f"^{tip}")
        inherited = self._inherited()
        shared = inherited and self._git.ask("merge-base", work, inherited)
        heads = self._git("merge-base", "--independent", tip, *filter(None, (own, shared)))
        return [head for head in heads.split() if head != tip]

    def _proposal(self) -> str:
        attempts = reversed(self.node.attempts)
        number = next(each.number for each in attempts if isinstance(each.ending, e.Proposed))
        return f"{self.node.id}/{number}"

    def _draft(self, verb: str) -> str:
        return f"{verb}: {one_line(self.node.title, 60)}\n\n{DRAFT}: {self.node.id}\n"
