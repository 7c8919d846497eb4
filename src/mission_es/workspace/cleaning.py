"""Removing what an ended mission has left on this machine, once none of it can be missed."""

from pathlib import Path

from mission_es.config import mission_environment, mission_settings
from mission_es.config.private_files import kept_directory
from mission_es.domain.state import Mission
from mission_es.workspace import delivery, files, landed_work, merging, pool
from mission_es.workspace.branch import Branch, private_refs
from mission_es.workspace.ignored import is_by_product
from mission_es.workspace.kept import holds_only


def reason_to_keep(mission: Mission, branch: Branch) -> str | None:
    git, id = branch.git, mission.id
    if f"branch {branch.ref}" in git("worktree", "list", "--porcelain").split("\n"):
        return f"its branch {branch.name} is checked out"
    tip = delivery.accepted_work(mission, branch)
    if tip != branch.base:
        merged = [
            c for c in _targets(mission, branch) if landed_work.is_merged(mission, branch, tip, c)
        ]
        if all(landed_work.is_reverted(mission, branch, tip, commit) for commit in merged):
            how = "was merged and then undone" if merged else "is not merged"
            return f"its work {how}; see `mission diff {id}`, or `mission land {id}`"
    for node in mission.nodes.values():
        work = git.resolve(branch.node_ref(node.id)) if node.has_unmerged_work else None
        if work and merging.adds_to(branch, work, tip):
            return f"{node.id} has work that was never accepted; see `mission diff {node.id} --own`"
        for kept in (node.saved and node.saved.left) or ():
            is_ref = kept.place.startswith("refs/")
            is_there = git.resolve(kept.place) if is_ref else Path(kept.place).exists()
            if is_there and not holds_only(kept, is_by_product):
                return f"{node.id} left {kept.name}, which is only at {kept.place}"
    if mission.root.status == "failed" and tip == branch.base and not _is_closed(mission):
        return f"it may be retried; if you won't, `mission finish {id}`"
    return None


def remove(home: Path, mission: Mission, branch: Branch) -> None:
    """Its log and its transcripts stay."""
    refs = branch.git(
        "for-each-ref", "--format=delete %(refname)", branch.ref, private_refs(mission.id)
    )
    if refs:
        branch.git("update-ref", "--stdin", feed=f"{refs}\n")
    for place in (pool.directory(home, mission.id), kept_directory(home, mission.id)):
        files.delete(place)
    files.delete(home / "missions" / mission.id)
    mission_environment.discard(home, mission.id)
    mission_settings.discard(home, mission.id)


def _is_closed(mission: Mission) -> bool:
    return mission.archived or getattr(mission.root.failure, "cause", None) == "cancelled"


def _targets(mission: Mission, branch: Branch) -> set[str]:
    """The tips of the owner's branches in which the work counts as merged."""
    workspace = mission.created.workspace
    assert workspace
    names = {delivery.checked_out_branch(branch), workspace.branch}
    names.add(mission.landed.into if mission.landed else None)
    refs = [f"refs/heads/{name}" for name in names if name and not name.startswith("mission/")]
    refs += [f"refs/remotes/origin/{workspace.branch}"] * bool(workspace.branch)
    return {id for ref in refs if (id := branch.repository.refs.get(ref))}
