"""Merging a mission's branch into the branch that the owner has checked out.

The merge commit is made without touching the checkout. Only the last step, a fast-forward to that
very commit, changes it, and git refuses that step whole if a file of the owner's is in the way.
"""

import shlex
from pathlib import PurePosixPath
from typing import NamedTuple

from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.text import one_line, repair, truncate
from mission_es.workspace import landed_work
from mission_es.workspace.branch import Branch
from mission_es.workspace.git import GitError
from mission_es.workspace.repository import Repository

MAX_NAMED = 10
MESSAGE_BODY = 2_000
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
"""What git keeps in its directory while it waits for the owner, and for which command."""


class PreparedMerge(NamedTuple):
    into: str
    head: str
    """Where that branch was when the commit was made."""
    commit: str
    is_new: bool
    """False if the branch has the work already."""


def checked_out_branch(branch: Branch) -> str | None:
    ref = branch.git.ask("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def seen_from(mission: Mission, branch: Branch, directory: str) -> Branch:
    """The branch from the work tree that has the directory, if that is one of its repository's."""
    own = branch.repository
    try:
        top = branch.git.at(directory)("rev-parse", "--show-toplevel")
        other = own if top == str(own.top) else Repository(top, own.environment)
    except (GitError, OSError):
        return branch
    is_same = other.common_directory == own.common_directory
    # A work tree in which the owner only looks at the mission's branch is not the one to get it.
    there = Branch(mission, other)
    return there if is_same and checked_out_branch(there) != branch.name else branch


def accepted_work(mission: Mission, branch: Branch) -> str:
    """The mission's last commit. If its refs are gone, the log still names it."""
    refs = branch.read()
    merged = [n for n in mission.nodes.values() if n.saved and n.saved.merged]
    if refs.ids or not merged:
        return refs.tip
    last = max(merged, key=lambda node: node.ended_version).saved
    assert last
    if not branch.git.resolve(f"{last.commit}^{{commit}}"):
        raise Refusal("not-found", f"The branch {branch.name} and its commits are gone.")
    return last.commit


def with_reverted_work(mission: Mission, branch: Branch, tip: str, head: str, into: str) -> str:
    """A commit on top of `head` that has the work again. A merge would find nothing to do."""
    git, (before, after) = branch.git, landed_work.before_and_after(mission, branch, tip, head)
    sides = landed_work.on_top(git, before, head), landed_work.on_top(git, before, after)
    tree = merged_tree(mission, branch, *sides, into)
    return git.commit(tree, [head], _message(mission, tip, "Reapply: "))


def prepare(mission: Mission, branch: Branch, squash: bool) -> PreparedMerge:
    """Make the commit that the owner's branch would move to. No ref and no file changes."""
    git, into = branch.git, checked_out_branch(branch)
    for name, operation in _UNFINISHED.items():
        if (branch.repository.git_directory / name).exists():
            raise Refusal(
                "not-landable",
                f"`git {operation}` is in progress in {git.directory}; finish or abort that first.",
            )
    if into is None or into == branch.name:
        raise Refusal(
            "not-landable", f"Check out the branch that is to get the work in {git.directory}."
        )
    tip, head = accepted_work(mission, branch), git.resolve("HEAD^{commit}")
    if head is None:
        raise Refusal("not-landable", f"{into} has no commit yet; use `git merge {branch.name}`.")
    if landed_work.is_merged(mission, branch, tip, head):
        if landed_work.is_reverted(mission, branch, tip, head):
            again = with_reverted_work(mission, branch, tip, head, into)
            return PreparedMerge(into, head, again, is_new=True)
        return PreparedMerge(
            into, head, landed_work.landing_commit(mission, branch, tip, head) or head, is_new=False
        )
    if not squash and git.contains(tip, head):
        return PreparedMerge(into, head, tip, is_new=True)
    tree = merged_tree(
        mission, branch, landed_work.with_squashed_history(branch, head, tip), tip, into
    )
    message = _message(mission, tip, "" if squash else f"Merge {branch.name}: ")
    return PreparedMerge(
        into, head, git.commit(tree, [head] if squash else [head, tip], message), True
    )


def _message(mission: Mission, tip: str, prefix: str) -> str:
    title = one_line(mission.root.title, 72)
    body = truncate(mission.root.result or "", MESSAGE_BODY, f"see `mission result {mission.id}`")
    return f"{prefix}{title}\n\n{body}\n\n{landed_work.TRAILER}: {mission.id} {tip}\n"


def merged_tree(mission: Mission, branch: Branch, head: str, tip: str, into: str) -> str:
    """The tree with the work merged into `head`, which the owner knows by the name `into`."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    conflicts, printed = branch.git.run("merge-tree", *options, head, tip, may_decline=True)
    tree, *paths = printed.rstrip("\0").split("\0")
    if conflicts:
        cause = f"The work conflicts with {into} in {_listed(paths)}. Nothing has changed."
        raise mendable(cause, mission, into, "resolve the conflicts")
    return tree


def mendable(cause: str, mission: Mission, into: str, task: str) -> Refusal:
    goal = f"Run `git merge {shlex.quote(into)}`, and {task}"
    command = f"mission run {shlex.quote(goal)} --from {mission.id}"
    return Refusal("not-landable", f"{cause}\nTo mend it: {command}", follow_up=goal)


def require_clear_way(branch: Branch, merge: PreparedMerge) -> None:
    """Refuse before the check is run, rather than after it."""
    git = branch.git
    changed = set(git.paths("diff-tree", "-r", "--name-only", merge.head, merge.commit))
    directories = {str(above) for path in changed for above in PurePosixPath(path).parents}
    entries = git.paths("status", "--porcelain", "--no-renames", "--untracked-files=all")
    in_the_way = [
        path
        for path in (entry[3:].rstrip("/") for entry in entries)
        if path in changed
        or path in directories
        or not changed.isdisjoint(map(str, PurePosixPath(path).parents))
    ]
    if in_the_way:
        raise Refusal(
            "not-landable",
            f"Your uncommitted files are in the way: {_listed(in_the_way)}. Nothing has changed; "
            "commit or stash them, and land it again.",
        )


def complete(branch: Branch, merge: PreparedMerge) -> bool:
    """Move the owner's branch and files to the commit. False if that branch has moved meanwhile."""
    if (checked_out_branch(branch), branch.git.resolve("HEAD")) != (merge.into, merge.head):
        return False
    options = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures")
    try:
        # The owner's options for this branch could turn the fast-forward into something else.
        git = branch.git.configured(f"branch.{merge.into}.mergeOptions=", "maintenance.auto=false")
        git("merge", "--quiet", *options, merge.commit)
    except GitError as error:
        raise Refusal("not-landable", f"Nothing has changed. {repair(str(error))}") from None
    return True


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - MAX_NAMED} more" * (len(paths) > MAX_NAMED)
    return repair(", ".join(paths[:MAX_NAMED])) + more
