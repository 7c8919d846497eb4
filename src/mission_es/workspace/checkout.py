"""The user's own checkout, which is only ever read."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mission_es.config.project import checkout_top
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Workspace
from mission_es.workspace.git import Git, GitError, identity
from mission_es.workspace.ignored import is_installed

OLDEST_GIT = (2, 38)
"""The first that merges without a working tree."""


def workspace(
    directory: str, setup: str | None, protect: Sequence[str], start: str | None = None
) -> Workspace | None:
    """Where a mission in `directory` would branch off. None if git doesn't track that place."""
    if not checkout_top(Path(directory)):
        return None
    try:
        return _workspace(Git(directory), setup, protect, start)
    except GitError as error:
        if "not a git repository (or any" in str(error):
            return None
        raise Refusal(
            "bad-input",
            f"The mission can't have a branch of its own. {str(error).rstrip('.')}. "
            "Mend that, or work in the checkout itself with --in-place.",
        ) from None


def _workspace(
    git: Git, setup: str | None, protect: Sequence[str], start: str | None
) -> Workspace | None:
    repository = git("rev-parse", "--show-toplevel")
    if git("rev-parse", "--show-prefix") and git.ask("check-ignore", "--quiet", ".") is not None:
        return None
    version = git("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise GitError("It needs git {}.{} or newer, and this is {}".format(*OLDEST_GIT, version))
    if git.resolve("refs/heads/mission"):
        raise GitError("A branch named `mission` is in the way of `mission/ID`")
    base = _commit(git, start) if start else git.resolve("HEAD^{commit}") or _first_commit(git)
    is_branch = start and git.ask("show-ref", "--verify", "--quiet", f"refs/heads/{start}") == ""
    branch = start if is_branch else git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    patterns = tuple(_from_top(pattern, str(git.directory), repository) for pattern in protect)
    return Workspace(
        repository=repository, base=base, setup=setup, protect=patterns or None, branch=branch
    )


def _commit(git: Git, start: str) -> str:
    with suppress(GitError):
        if not start.startswith(("-", "^")) and (commit := git.resolve(f"{start}^{{commit}}")):
            return commit
    raise Refusal("not-found", f"{start!r:.80} is neither a mission nor a git ref here.")


def _first_commit(git: Git) -> str:
    who = (f"{name}={value}" for name, value in identity(git.config()).items())
    return git.configured(*who).commit(git("mktree"), [], "Begin the repository\n")


def _from_top(pattern: str, directory: str, repository: str) -> str:
    """A pattern of `protect`, which is given from the mission's directory."""
    inside = os.path.relpath(os.path.join(os.path.realpath(directory), pattern), repository)
    if not pattern.strip() or pattern.startswith("!") or inside.split("/")[0] == "..":
        raise Refusal(
            "bad-setting",
            f"`protect` has {pattern!r:.200}, which is no path in {repository}; "
            "give paths from the mission's directory, such as `tests` or `*.lock`.",
        )
    return inside


def uncommitted(git: Git) -> list[str]:
    """The changed and untracked paths of the checkout, which a mission does not see."""
    entries = git.paths("status", "--porcelain", "--no-renames", "--untracked-files=normal")
    paths = (entry[3:] for entry in entries)
    # It does get installed dependencies, even those that the project forgot to ignore.
    return [path for path in paths if not is_installed(Path(git.directory, path))]
