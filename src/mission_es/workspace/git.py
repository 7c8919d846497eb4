"""Running git for the engine's own bookkeeping, whatever the user has configured."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

LIMIT_S = 1_800
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.safecrlf=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "log.showSignature=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
)
CHECKOUT_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
"""A git hook or alias sets them for the user's checkout, so they would lead out of a worktree."""
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


class GitError(Exception):
    """The message is a sentence that names the cause."""


@dataclass(frozen=True, slots=True)
class Git:
    directory: str | Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, *arguments: str, feed: str = "") -> str:
        """What the command prints, without its last line end."""
        return self.run(*arguments, feed=feed)[1].removesuffix("\n")

    def raw(self, *arguments: str) -> bytes:
        return os.fsencode(self.run(*arguments)[1])

    def paths(self, command: str, *arguments: str) -> list[str]:
        return self(command, "-z", *arguments).split("\0")[:-1]

    def ask(self, *arguments: str) -> str | None:
        """For commands that say "no" or "none" by exiting with 1."""
        no, printed = self.run(*arguments, may_decline=True)
        return None if no else printed.removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", revision)

    def tree(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return (
            commit == ancestor
            or self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None
        )

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """Moves no ref, runs no hook and is never signed: nobody is there to give a passphrase."""
        known = (self.ask("config", "--get-regexp", r"^user\.(name|email)$", ".") or "").split()
        stand_ins = {"user.name": "mission", "user.email": "mission@localhost"}
        options = [f for k, v in stand_ins.items() if k not in known for f in ("-c", f"{k}={v}")]
        lineage = [word for parent in parents for word in ("-p", parent)]
        return self(*options, "commit-tree", "--no-gpg-sign", *lineage, tree, feed=message)

    def at(self, directory: str | Path, **variables: str) -> Self:
        return replace(self, directory=directory, variables={**self.variables, **variables})

    def run(self, *arguments: str, feed: str = "", may_decline: bool = False) -> tuple[bool, str]:
        """Whether it declined, and what it printed."""
        name = next(word for word in arguments if word != "-c" and "=" not in word)
        inherited = {k: v for k, v in os.environ.items() if k not in CHECKOUT_VARIABLES}
        overrides = [word for override in _OVERRIDES for word in ("-c", override)]
        try:
            ended = subprocess.run(
                ["git", "-C", self.directory, *overrides, *arguments],
                env={**inherited, **_QUIET, **self.variables},
                input=os.fsencode(feed),
                capture_output=True,
                timeout=LIMIT_S,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"Cannot run git: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"`git {name}` did not end within {LIMIT_S} s.") from None
        if ended.returncode not in (0, int(may_decline)):
            said = " ".join(ended.stderr.decode(errors="replace").split())
            raise GitError(f"`git {name}` failed: {said or f'exit status {ended.returncode}'}")
        return bool(ended.returncode), os.fsdecode(ended.stdout)
