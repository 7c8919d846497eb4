"""Judging a proposed result, and moving the branch to it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain.decide import confirmation
from mission_es.domain.text import one_line, truncate
from mission_es.domain.values import Cause, CheckChange, Evidence, Kept
from mission_es.engine.worker import Setback
from mission_es.workspace import history, merging, remarks, trees
from mission_es.workspace.branch import RESULT, Refs
from mission_es.workspace.check_changes import detection
from mission_es.workspace.ignored import seems_generated
from mission_es.workspace.kept import holds_only
from mission_es.workspace.node_workspace import NodeWorkspace

MESSAGE_BODY = 2_000


class Candidate(NamedTuple):
    """What the branch would become."""

    tip: str
    commit: str
    """One commit for the node, or the tip if there is nothing to merge."""
    landed: str | None
    """The commit by which this result reached the branch already, before a crash."""
    left: tuple[Kept, ...]
    obsolete: list[str]
    """The node's refs that add nothing to the commit."""
    check_changes: tuple[CheckChange, ...]
    """All that the branch would have."""


class Landing:
    """Its methods block."""

    def __init__(self, workspace: NodeWorkspace) -> None:
        self._workspace, self._node, self._branch = workspace, workspace.node, workspace.branch
        self._git, self._screen = workspace.branch.git, workspace.mission.screen

    def candidate(self) -> Candidate:
        """Raises a `Setback` that says why, if the result goes back to its worker."""
        workspace, git = self._workspace, self._git
        workspace.save(deliberate=True)
        record, refs = workspace.record, self._branch.read(self._node.id)
        if record.lost:
            raise Setback("copy-lost", Evidence(error=record.lost))
        tip, work = refs.tip, refs.ids.get(workspace.ref, refs.tip)
        past = history.read(git, self._node.id, work, tip) if work != tip else None
        problems = dict.fromkeys(record.dependency_trees, remarks.DEPENDENCY_TREE)
        notices, commit, landed = dict(record.notices), tip, None
        changed: list[trees.Change] = []
        if past and past.length:
            tree, changed = self._merged(work, tip, past)
            self._refuse(problems | self._screen.in_work(workspace.repository, tip, tree, changed))
            heads = self._clean_heads(tip, tree, past, notices)
            if heads or tree != git.tree(tip):
                commit = git.commit(tree, history.parents(git, [tip], heads), self._message())
        if commit == tip and any(attempt.dispatch.review for attempt in self._node.attempts[:-1]):
            landed = self._branch.results(self._node.id).get(self._proposal())
        self._refuse(problems)
        obsolete = [*workspace.work_refs(refs), *self._redundant(refs, commit)]
        left = tuple(each for each in workspace.left(refs) if each.place not in obsolete)
        span = (f"{landed}^", landed) if landed else (tip, commit)
        changed = trees.changes(git, *span) if landed else changed
        changes = self._check_changes(*span, changed, past.shared if past else {})
        if not landed:
            self._confirm(notices, left, changes)
        return Candidate(tip, commit, landed, left, obsolete, changes)

    def land(self, candidate: Candidate) -> str | None:
        """The ref that now has the work. None if the branch has moved meanwhile."""
        return self._branch.advance(candidate.tip, candidate.commit, candidate.obsolete)

    def is_empty(self, candidate: Candidate) -> bool:
        """Whether the branch has no change at all. Only the root's answer is ever shown."""
        return self._git.tree(candidate.commit) == self._git.tree(self._branch.base)

    def _merged(self, work: str, tip: str, past: history.History) -> tuple[str, list[trees.Change]]:
        merged = merging.merge(self._branch, work, tip)
        tree = merging.with_both_sides(self._branch, merged, work, tip)
        changed = trees.changes(self._git, tip, tree)
        if found := merging.unresolved(
            self._branch, tip, tree, changed, past.unmerged, merged.account
        ):
            raise self._sent_back("conflict", remarks.unresolved(found), remarks.account(found))
        return tree, changed

    def _refuse(self, problems: Mapping[str, str]) -> None:
        if problems:
            raise self._sent_back("refused", *remarks.refusal(problems, self._branch.name))

    def _clean_heads(
        self, tip: str, tree: str, past: history.History, notices: dict[str, str]
    ) -> list[str]:
        """The commits to put in the branch's history. Without them, the node is one commit."""
        for heads in ([*past.shared, *past.own], [*past.shared]):
            if not heads:
                break
            found = self._screen.in_history(self._workspace.repository, tip, heads, tree)
            if found is None or not (found or (past.own and past.own[0] in heads)):
                return heads
            if found and past.own:
                notices.setdefault("history", remarks.secret_in_history(found))
        return []

    def _redundant(self, refs: Refs, commit: str) -> list[str]:
        prefix = f"{self._branch.kept_refs(self._node.id)}/commit"
        held = refs.below(prefix).items()
        return [f"{prefix}/{n}" for n, id in held if not merging.adds_to(self._branch, id, commit)]

    def _check_changes(
        self, before: str, after: str, changed: list[trees.Change], shared: Mapping[str, str]
    ) -> tuple[CheckChange, ...]:
        git, node, mission = self._git, self._node, self._node.mission
        found = detection.find(git, before, changed, mission)
        every = {(each.node, each.path): each for each in mission.check_changes}
        for path, change in found.items():
            # What a child merely brings along is for the parent to explain, when that submits.
            entry, author = trees.entry_at(git, after, path), node.id
            for commit, other in shared.items():
                if other in mission.nodes and trees.entry_at(git, commit, path) == entry:
                    author = other
            new = CheckChange(path=self._screen.masked(path), change=change, node=author)
            every[author, new.path] = new
        if every:  # a file that is again as it was is no longer worth the owner's time
            differing = {change.path for change in trees.changes(git, self._branch.base, after)}
            every = {key: c for key, c in every.items() if c.path in differing or c.path in found}
        return tuple(
            each.model_copy(update={"reason": confirmation.reason_for(node, each.path)})
            if each.node == node.id
            else each
            for each in every.values()
        )

    def _confirm(
        self, notices: dict[str, str], left: tuple[Kept, ...], changes: tuple[CheckChange, ...]
    ) -> None:
        notices |= dict(self._of_what_is_left(left))
        notices = confirmation.untold(self._node, notices)
        unexplained = [c for c in changes if c.node == self._node.id and not c.reason]
        questions = {confirmation.question_key(c.path): remarks.question(c) for c in unexplained}
        if questions and questions.keys() <= confirmation.told(self._node):
            error = f"It gives no reason for changing {remarks.paths_of(unexplained)}."
            raise self._sent_back("refused", error, "\n".join(questions.values()))
        if points := questions | notices:
            first, *others = points.values()
            error = first + f" And {len(others)} more." * bool(others)
            detail = "\n".join(f"- {point}" for point in points.values()) if others else None
            raise self._sent_back("unconfirmed", error, detail, tuple(points))

    def _of_what_is_left(self, left: tuple[Kept, ...]) -> Iterator[tuple[str, str]]:
        for each in left:
            if each.kind in remarks.NOT_MERGED and not holds_only(each, seems_generated):
                yield f"{each.kind} {each.name}", remarks.not_merged(each)

    def _sent_back(
        self, cause: Cause, error: str, detail: str | None, findings: tuple[str, ...] = ()
    ) -> Setback:
        masked = self._screen.masked
        seen = Evidence(
            error=masked(error),
            output=masked(detail) if detail else None,
            findings=tuple(map(masked, findings)) or None,
        )
        return Setback(cause, seen)

    def _message(self) -> str:
        node = self._node
        body = truncate(node.proposal or "", MESSAGE_BODY, f"see `mission result {node.id}`")
        if self._screen.masked(node.proposal or "") != (node.proposal or ""):
            body = f"See `mission result {node.id}`."
        title = self._screen.masked(one_line(node.title, 72))
        return f"{title}\n\n{body}\n\n{RESULT}: {self._proposal()}\n"

    def _proposal(self) -> str:
        attempts = reversed(self._node.attempts)
        number = next(each.number for each in attempts if isinstance(each.ending, e.Proposed))
        return f"{self._node.id}/{number}"
