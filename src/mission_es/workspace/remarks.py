"""What a worker is told about its copy and about a result that goes back to it."""

from collections.abc import Iterable, Iterator, Mapping

from mission_es.domain.text import repair
from mission_es.domain.values import CheckChange, Kept
from mission_es.workspace.merging import CONFLICTS, Conflicts
from mission_es.workspace.saving import listed

SHOWN = 30
DEPENDENCY_TREE = "is a tree of installed dependencies"
NOT_MERGED = {
    "ignored": "Git ignores {}, so it is not merged, only kept for the owner. If it belongs in the "
    "project, move it, or change .gitignore, or `git add --force` it.",
    "submodule": "{} is inside a submodule, so your edit is not merged, only kept for the owner. "
    "Say so in your result.",
    "stash": "Your stash {} is not merged, only kept for the owner. If it belongs in your work, "
    "run `git stash pop`; if not, `git stash drop`.",
    "branch": "Your branch {} is not merged, only kept for the owner. If it belongs in your work, "
    "merge it; if not, delete it.",
}
_REMEDIES = {
    "holds": "Take each secret out; read it from the environment where it is needed.",
    "is protected": "Put each protected path back: `git checkout {} -- PATH`, or delete it if new.",
    DEPENDENCY_TREE: "Add each dependency tree to .gitignore and unstage it, or delete it.",
}


def for_prompt(conflicts: Conflicts | None, points: Iterable[str]) -> str | None:
    """The log can't tell of these: a conflict, for one, may have arisen only now."""
    text = ""
    if lines := [f"- {point}\n" for point in points]:
        text += f"\n## Your working directory\n\n{''.join(lines[:SHOWN])}"
    if conflicts:
        described = "\n".join(filter(None, [unresolved(conflicts), account(conflicts)]))
        text += f"\n## Your work conflicts with what others have merged\n\n{described}\n\n"
        text += "\n".join([*_how_to_resolve(conflicts), "There is no git command to run.\n"])
    return repair(text) or None


def unresolved(conflicts: Conflicts) -> str:
    more = len(conflicts.paths) - SHOWN
    paths = ", ".join(conflicts.paths[:SHOWN]) + f" and {more} more" * (more > 0)
    return f"Unresolved, from the top of the repository: {paths}"


def account(conflicts: Conflicts) -> str | None:
    return "\n".join(conflicts.account.splitlines()[:SHOWN]) or None


def refusal(problems: Mapping[str, str], branch: str) -> tuple[str, str]:
    """One line, and the whole."""
    lines = [f"{path} {what}" for path, what in sorted(problems.items())]
    remedies = [
        remedy.format(branch)
        for start, remedy in _REMEDIES.items()
        if any(what.startswith(start) for what in problems.values())
    ]
    return f"{listed(lines)}.", "\n".join([*lines[:SHOWN], *remedies])


def secret_in_history(found: Mapping[str, str]) -> str:
    files = listed([f"{path} {what}" for path, what in sorted(found.items())])
    return (
        f"In the history of your commits, {files}. That history can't be merged: unless you "
        "rewrite it, your work is merged as one commit without it."
    )


def question(change: CheckChange) -> str:
    return (
        f"You changed what checks the work: {change.path} ({change.change}). Undo that, or give "
        f'your result a line "{change.path}: because REASON". The owner will read it first.'
    )


def paths_of(changes: Iterable[CheckChange]) -> str:
    return listed([change.path for change in changes])


def worktree(path: str) -> tuple[str, str]:
    """The notice, after its key."""
    return f"worktree {path}", (
        f"{path} is a git worktree, so its files are not merged. Copy what belongs in your work "
        "out of it, and delete it."
    )


def not_merged(kept: Kept) -> str:
    return NOT_MERGED[kept.kind].format(kept.name)


def _how_to_resolve(conflicts: Conflicts) -> Iterator[str]:
    if conflicts.marked:
        yield (
            f"Edit {listed(conflicts.marked)} so that each keeps the intent of both sides and has "
            "no conflict markers."
        )
    if conflicts.choices:
        yield (
            "These have no markers, and you must choose. The path has the side that others "
            "merged, and the directory named after it has both sides, as `yours` and `theirs`:"
        )
        choices = list(conflicts.choices.items())
        yield from (f"- {path}: {directory}" for directory, path in choices[:SHOWN])
        if len(choices) > SHOWN:
            yield f"- and more: the file `path` in each directory of {CONFLICTS} names its own"
        yield (
            "To take your side or to combine the two, replace or delete the path; make a lock file "
            "anew with its tool. To keep their side and drop yours, delete that directory. "
            "Your result is not merged until you have done one or the other for each."
        )
