"""What a mission, or one of its nodes, has changed in the repository."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from typing_extensions import TypedDict

from mission_es.domain import views, visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node
from mission_es.domain.text import repair
from mission_es.domain.view_types import CheckChangeView
from mission_es.projections.queries import Queries
from mission_es.queries import file_diffs
from mission_es.queries.file_diffs import FileDiff
from mission_es.workspace import checkout, merging
from mission_es.workspace.branch import Branch, Refs
from mission_es.workspace.git import GitError

_RUN_BY_THE_OWNERS_TOOLS = re.compile(
    r"(^|/)(mission\.toml|\.worktreeinclude|\.mcp\.json|opencode\.jsonc?|\.envrc|\.?lefthook\.ya?ml"
    r"|\.vscode/tasks\.json|\.(claude|codex|gemini|qwen|opencode|husky|githooks)(/.*)?)$",
    re.IGNORECASE,
)


class FileChange(TypedDict):
    path: str
    was: str | None
    """Its former path, if it was renamed."""
    added: int | None
    """Lines; null for a binary file."""
    removed: int | None


class UnmergedWork(TypedDict):
    id: str
    title: str
    ref: str


class KeptItem(TypedDict):
    """Something else that a node left, and that is not on the branch."""

    id: str
    kind: str
    name: str
    place: str
    """A git ref, or a path on the engine's machine."""


_Span = TypedDict("_Span", {"from": str, "to": str})


class Changes(_Span):
    id: str
    repository: str
    branch: str
    branch_is_gone: bool
    ahead: str | None
    """The ref that has all of the mission's work, if the branch does not."""
    check: str | None
    passed: bool | None
    files: list[FileChange]
    check_changes: list[CheckChangeView]
    configuration: list[str]
    """Changed files that the owner's own tools would obey after a merge."""
    unmerged: list[UnmergedWork]
    kept: list[KeptItem]
    saving: bool
    """The mission has ended, but some worker's work is still being saved."""


class Comparison(NamedTuple):
    """The two commits between which a node's changes lie."""

    node: Node
    own: bool
    branch: Branch
    refs: Refs
    before: str
    after: str

    @classmethod
    def of(cls, node: Node, branch: Branch, own: bool) -> Self:
        refs = _refs(node, branch)
        return cls(node, own, branch, refs, *_span(node, branch, refs, own))

    def files(self, counted: bool = True) -> list[FileDiff]:
        return file_diffs.files(self.branch.git, self.before, self.after, counted)


def summary(queries: Queries, owner: str | None, id: str, own: bool = False) -> Changes:
    """The files that a mission or a node changed, and where the work is that is not merged."""
    with opened(queries, owner, id) as (node, branch):
        comparison = Comparison.of(node, branch, own)
        return summarise(comparison, comparison.files())


def summarise(comparison: Comparison, diffs: list[FileDiff]) -> Changes:
    node, own, branch, refs, before, after = comparison
    mission = node.mission
    files: list[FileChange] = [
        {"path": repair(path), "was": was and repair(was), "added": added, "removed": removed}
        for path, was, _, _, added, removed in diffs
    ]
    paths = {path for file in files for path in (file["path"], file["was"]) if path}
    public, has_begun = refs.ids.get(branch.ref), bool(refs.ids)
    nodes = [node] if node.parents or own else mission.nodes.values()
    return {
        "id": node.id,
        "repository": str(branch.git.directory),
        "branch": branch.name,
        "branch_is_gone": has_begun and public is None,
        "ahead": branch.latest if has_begun and public != refs.tip else None,
        "check": mission.created.check,
        "passed": mission.root.status == "done" if mission.created.check else None,
        "from": before,
        "to": after,
        "files": files,
        "check_changes": [each for each in views.check_changes(mission) if each["path"] in paths],
        "configuration": sorted(filter(is_configuration, paths)),
        "unmerged": list(_unmerged(mission, branch, refs.tip)),
        "kept": [
            {"id": each.id, "kind": kept.kind, "name": kept.name, "place": kept.place}
            for each in nodes
            for kept in (each.saved and each.saved.left) or ()
        ],
        "saving": mission.root.terminal and mission.workers > 0,
    }


def is_configuration(path: str) -> bool:
    return bool(_RUN_BY_THE_OWNERS_TOOLS.search(path))


def patch(queries: Queries, owner: str | None, id: str, own: bool = False) -> Iterator[bytes]:
    """The changes of a mission, or of a node, as `git apply` takes them."""
    with opened(queries, owner, id) as (node, branch):
        *_, before, after = Comparison.of(node, branch, own)
        return iter([branch.git.raw(*file_diffs.COMPARE, "--patch", "--binary", before, after)])


def unseen(queries: Queries, owner: str | None, id: str) -> list[str]:
    """The uncommitted paths of the checkout that the mission was started in."""
    with opened(queries, owner, id) as (_, branch):
        return [repair(path) for path in checkout.uncommitted(branch.git)]


@contextmanager
def opened(queries: Queries, owner: str | None, id: str) -> Iterator[tuple[Node, Branch]]:
    _, node = queries.node(id, owner)
    mission = node.mission
    visibility.require_not_deleted(mission)
    visibility.require_not_erased(mission)
    if not mission.created.workspace:
        raise Refusal(
            "bad-input",
            f"Mission {mission.id} has no branch: it works in {mission.created.directory} itself.",
        )
    try:
        yield node, Branch(mission)
    except GitError as error:
        raise Refusal("not-found", f"The mission's branch can't be read. {error}") from None


def _refs(node: Node, branch: Branch) -> Refs:
    """Refuses if accepted work is under no ref, which would otherwise read as no change."""
    refs = branch.read(node.id)
    merged = [n for n in node.mission.nodes.values() if n.saved and n.saved.merged]
    if merged and not refs.ids.keys() & {branch.ref, branch.latest}:
        last = max(merged, key=lambda each: each.ended_version).saved
        assert last
        raise _gone(f"The branch {branch.name}", branch, last.commit, f"branch {branch.name}")
    return refs


def _gone(what: str, branch: Branch, commit: str, restore: str) -> Refusal:
    remedy = f"To get it back: git {restore} {commit[:12]}"
    if not branch.git.resolve(f"{commit}^{{commit}}"):
        remedy = f"So is its last commit, {commit[:12]}."
    return Refusal("not-found", f"{what} is gone from {branch.git.directory}. {remedy}")


def _span(node: Node, branch: Branch, refs: Refs, own: bool) -> tuple[str, str]:
    git, tip, ref = branch.git, refs.tip, branch.node_ref(node.id)
    if not (node.parents or own):
        return branch.base, tip
    if node.status != "done" and (work := refs.ids.get(ref)):
        return git.ask("merge-base", tip, work) or branch.base, work
    if commits := list(branch.results(node.id).values()):
        return git("rev-parse", f"{commits[-1]}^"), commits[-1]
    if node.saved and node.has_unmerged_work and not node.children:
        raise _gone(f"The ref {ref}", branch, node.saved.commit, f"update-ref {ref}")
    return tip, tip


def _unmerged(mission: Mission, branch: Branch, tip: str) -> Iterator[UnmergedWork]:
    for node in mission.nodes.values():
        ref = branch.node_ref(node.id)
        work = branch.git.resolve(ref) if node.has_unmerged_work else None
        # What a parent did before it split may have landed with its children.
        if work and (not node.children or merging.adds_to(branch, work, tip)):
            yield {"id": node.id, "title": node.title, "ref": ref}
