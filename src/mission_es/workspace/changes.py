"""What a mission, or one of its nodes, has changed. These are reads of the store."""

from collections.abc import Iterator
from contextlib import contextmanager

from mission_es.domain import visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.domain.text import repair
from mission_es.domain.views import View
from mission_es.projections.queries import Queries
from mission_es.workspace import checkout
from mission_es.workspace.branch import Branch
from mission_es.workspace.git import GitError

_COMPARE = ("diff-tree", "-r", "--find-renames")


def summary(queries: Queries, owner: str | None, id: str, own: bool = False) -> View:
    """The files that a mission or a node changed, and the refs of work that is not merged."""
    with _opened(queries, owner, id) as (node, branch):
        before, after = _span(node, branch, own)
        public, tip = branch.git.resolve(branch.ref), branch.tip()
        return {
            "id": node.id,
            "repository": branch.git.directory,
            "branch": branch.name,
            "ahead": branch.latest if public not in (None, tip) else None,
            "check": node.mission.created.check,
            "passed": node.mission.root.status == "done" if node.mission.created.check else None,
            "from": before,
            "to": after,
            "files": list(_files(branch, before, after)),
            "unmerged": [
                {"id": each.id, "title": each.title, "ref": each.saved.ref}
                for each in node.mission.nodes.values()
                if each.saved and not each.saved.merged and _is_left(branch, each, tip)
            ],
        }


def patch(queries: Queries, owner: str | None, id: str, own: bool = False) -> Iterator[bytes]:
    """The changes of a mission, or of a node, as `git apply` takes them."""
    with _opened(queries, owner, id) as (node, branch):
        span = _span(node, branch, own)
        return iter([branch.git.raw(*_COMPARE, "--patch", "--binary", *span)])


def unseen(queries: Queries, owner: str | None, id: str) -> list[str]:
    """The uncommitted paths of the checkout that the mission was started in."""
    with _opened(queries, owner, id) as (_, branch):
        return [repair(path) for path in checkout.uncommitted(branch.git)]


@contextmanager
def _opened(queries: Queries, owner: str | None, id: str) -> Iterator[tuple[Node, Branch]]:
    _, node = queries.node(id, owner)
    mission = node.mission
    visibility.require_not_deleted(mission)
    if not mission.created.workspace:
        raise Refusal(
            "bad-input",
            f"Mission {mission.id} has no branch: it works in {mission.created.directory} itself.",
        )
    try:
        yield node, Branch(mission)
    except GitError as error:
        raise Refusal("not-found", f"The mission's branch can't be read. {error}") from None


def _span(node: Node, branch: Branch, own: bool) -> tuple[str, str]:
    git, tip = branch.git, branch.tip()
    if not (node.parents or own):
        return branch.base, tip
    if node.status != "done" and (work := git.resolve(branch.node_ref(node.id))):
        return git.ask("merge-base", tip, work) or branch.base, work
    if commits := list(branch.results(node.id).values()):
        return git("rev-parse", f"{commits[-1]}^"), commits[-1]
    return tip, tip


def _is_left(branch: Branch, node: Node, tip: str) -> bool:
    """What a parent did before it split may have landed with its children."""
    work = branch.git.resolve(branch.node_ref(node.id))
    return work is not None and not branch.git.contains(tip, work)


def _files(branch: Branch, before: str, after: str) -> Iterator[View]:
    fields = iter(branch.git.paths(*_COMPARE, "--numstat", before, after))
    for field in fields:
        added, removed, path = field.split("\t", 2)
        former, path = (None, path) if path else (repair(next(fields)), next(fields))
        lines = [None if count == "-" else int(count) for count in (added, removed)]
        yield {"path": repair(path), "was": former, "added": lines[0], "removed": lines[1]}
