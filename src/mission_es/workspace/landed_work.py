"""Telling whether a branch has a mission's work already: by a merge, a squash or a follow-up."""

from mission_es.domain.state import Mission
from mission_es.workspace import trees
from mission_es.workspace.branch import Branch
from mission_es.workspace.git import OBJECT_ID, Git

TRAILER = "Mission-Landed"
"""Names the mission and its tip in a merge or squash commit, so that it lands only once."""
MAX_SQUASHES = 20
"""How many commits are looked at as a possible squash of the work."""


def is_merged(mission: Mission, branch: Branch, tip: str, into: str) -> bool:
    """Whether `into` has got the work: as commits, as a landing, or as the same changes.

    It may have changed that work since, and it may have got it with a follow-up's.
    """
    git = branch.git
    if git.contains(into, tip) or landing_commit(mission, branch, tip, into):
        return True
    if _has_changes(git, with_squashed_history(branch, into, tip), tip):
        return True
    if any(git.contains(id, tip) for id in _landed_tips(git, into, branch.base)):
        return True
    later = git(
        "for-each-ref", "--format=%(objectname)", f"--contains={tip}", "refs/heads/mission/"
    ).split()
    return any(_was_squashed(branch, each, into) for each in {tip, *later[:MAX_SQUASHES]})


def is_reverted(mission: Mission, branch: Branch, tip: str, into: str) -> bool:
    """For work that `is_merged`: whether `into` has none of its changes any more."""
    git, (before, after) = branch.git, before_and_after(mission, branch, tip, into)
    if git.tree(before) == git.tree(after):
        return False
    return _has_changes(git, on_top(git, after, into), on_top(git, after, before))


def landing_commit(mission: Mission, branch: Branch, tip: str, into: str) -> str | None:
    grep = f"--grep=^{TRAILER}: {mission.id} {tip}$"
    return branch.git("rev-list", "--max-count=1", grep, into, f"^{branch.base}") or None


def before_and_after(mission: Mission, branch: Branch, tip: str, into: str) -> tuple[str, str]:
    """The commits before and after the work, as `into` last got it."""
    landing = landing_commit(mission, branch, tip, into)
    return (branch.git("rev-parse", f"{landing}^"), landing) if landing else (branch.base, tip)


def on_top(git: Git, base: str, commit: str) -> str:
    """The commit's files as a child of `base`. Before 2.40, git takes no other merge base."""
    return git.commit(git.tree(commit), [base], "For a merge\n")


def with_squashed_history(branch: Branch, head: str, tip: str) -> str:
    """`head`, with those ancestors of the tip as parents that it has got by a squash.

    Git would merge from before them, and so miss what the tip has since deleted or taken back.
    """
    git = branch.git
    squashed = [id for id in _landed_tips(git, head, tip) if git.contains(tip, id)]
    if not git.contains(head, branch.base):
        outside = (f"--merged={branch.base}", f"--no-merged={head}", "refs/heads/mission/")
        earlier = git("for-each-ref", "--format=%(objectname)", *outside).split()[:MAX_SQUASHES]
        squashed += (id for id in {branch.base, *earlier} if _was_squashed(branch, id, head))
    return git.commit(git.tree(head), [head, *squashed], "For a merge\n") if squashed else head


def _landed_tips(git: Git, into: str, since: str) -> list[str]:
    format = f"--format=%(trailers:key={TRAILER},valueonly)"
    words = git("log", format, f"--grep=^{TRAILER}: ", into, f"^{since}").split()
    ids = filter(OBJECT_ID.fullmatch, words[: 2 * MAX_SQUASHES])
    return [id for id in ids if git.resolve(f"{id}^{{commit}}")]


def _has_changes(git: Git, commit: str, tip: str) -> bool:
    conflicts, printed = git.run("merge-tree", "--write-tree", commit, tip, may_decline=True)
    return not conflicts and printed.strip() == git.tree(commit)


def _was_squashed(branch: Branch, tip: str, into: str) -> bool:
    """Whether a past commit of `into` got all the changes. It must have touched their files."""
    git = branch.git
    if not (fork := git.ask("merge-base", into, tip)):
        return False
    paths = git.paths("diff-tree", "-r", "--name-only", fork, tip)
    if not paths:
        return False
    commits = git("rev-list", "--reverse", into, f"^{fork}", "--", f":(literal){paths[0]}").split()
    # A squash of only its predecessor would hide what a follow-up has deleted.
    deleted = ("diff-tree", "-r", "--name-only", "--diff-filter=DM", branch.base, tip)
    taken_back = (
        set(git.paths(*deleted)).difference(paths) if git.contains(tip, branch.base) else ()
    )
    return any(
        _has_changes(git, commit, tip)
        and not any(
            trees.entry_at(git, commit, path) == trees.entry_at(git, branch.base, path)
            for path in taken_back
        )
        for commit in commits[:MAX_SQUASHES]
    )
