"""Running git for the engine's own bookkeeping, whatever the user has configured."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self

LIMIT_S = 1_800
MAX_REMEMBERED = 1_024
UNPACK_LIMIT = 100
"""As in `git fetch`: more objects than this are stored as one pack."""
OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.safecrlf=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "log.showSignature=false",
    "submodule.recurse=false",
)
CHECKOUT_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
"""A git hook or alias sets them for the user's checkout, so they would lead out of a copy."""
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

_trees: dict[str, str] = {}
"""The trees of recent commits, which never change. Each saves starting a process."""


class GitError(Exception):
    """The message is a sentence that names the cause."""


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Its output has ended, so it is exiting. With a timeout, Python would poll and sleep."""
        return super().wait()


@dataclass(frozen=True, slots=True)
class Git:
    directory: str | Path
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""
    environment: Mapping[str, str] | None = None
    """None: this process's."""
    umask: int = -1
    settings: tuple[str, ...] = ()
    """Overrides of the user's configuration, each as `name=value`."""

    def __call__(self, *arguments: str, feed: str = "") -> str:
        """What the command prints, without its last line end."""
        return self.run(*arguments, feed=feed)[1].removesuffix("\n")

    def raw(self, *arguments: str) -> bytes:
        return os.fsencode(self.run(*arguments)[1])

    def paths(self, command: str, *arguments: str, feed: Iterable[str] = ()) -> list[str]:
        """For commands that take and print lists, with `-z`."""
        return self(command, "-z", *arguments, feed=nul_terminated(feed)).split("\0")[:-1]

    def ask(self, *arguments: str, feed: str = "") -> str | None:
        """For commands that say "no" or "none" by exiting with 1."""
        no, printed = self.run(*arguments, feed=feed, may_decline=True)
        return None if no else printed.removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", revision)

    def tree(self, commit: str) -> str:
        if known := _trees.get(commit):
            return known
        return _remember(commit, self("rev-parse", f"{commit}^{{tree}}"))

    def contains(self, commit: str, ancestor: str) -> bool:
        return (
            commit == ancestor
            or self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None
        )

    def config(self) -> dict[str, str]:
        """Every setting that applies. Of one that is given twice, the last."""
        entries = (entry.partition("\n") for entry in self.paths("config", "--list"))
        return {name: value if given else "true" for name, given, value in entries}

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """Moves no ref, runs no hook and is never signed: nobody is there to give a passphrase."""
        lineage = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        commit = self("commit-tree", "--no-gpg-sign", *lineage, tree, feed=message)
        _remember(commit, tree)
        return commit

    def at(self, directory: str | Path, **variables: str) -> Self:
        return replace(self, directory=directory, variables={**self.variables, **variables})

    def also_reading(self, *object_directories: Path) -> Self:
        quoted = (str(d).replace("\\", "\\\\").replace('"', '\\"') for d in object_directories)
        alternates = ":".join(f'"{each}"' for each in quoted)
        return self.at(self.directory, GIT_ALTERNATE_OBJECT_DIRECTORIES=alternates)

    def configured(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def run(self, *arguments: str, feed: str = "", may_decline: bool = False) -> tuple[bool, str]:
        """Whether it declined, and what it printed."""
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            with _Process(**pipes, **self._invocation(arguments)) as process:
                try:
                    printed, errors = process.communicate(os.fsencode(feed), LIMIT_S)
                except BaseException:
                    process.kill()
                    raise
        except OSError as error:
            raise GitError(f"Cannot run git: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"`git {arguments[0]}` did not end within {LIMIT_S} s.") from None
        if process.returncode not in (0, int(may_decline)):
            raise _failure(arguments[0], process.returncode, errors)
        return bool(process.returncode), os.fsdecode(printed)

    @contextmanager
    def stream(self, *arguments: str, feed: str) -> Iterator[IO[bytes]]:
        """For output that may not fit in memory. Read it to its end."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(os.fsencode(feed))
            given.seek(0)
            with subprocess.Popen(
                stdin=given, stdout=subprocess.PIPE, stderr=errors, **self._invocation(arguments)
            ) as process:
                assert process.stdout
                yield process.stdout
            if process.returncode:
                errors.seek(0)
                raise _failure(arguments[0], process.returncode, errors.read())

    def _invocation(self, arguments: Iterable[str]) -> dict[str, Any]:
        given = os.environ if self.environment is None else self.environment
        environment = {k: v for k, v in given.items() if k not in CHECKOUT_VARIABLES}
        # A relative entry would find a worker's programs when git runs in its copy.
        places = filter(os.path.isabs, os.get_exec_path(environment))
        environment["PATH"] = os.pathsep.join(places)
        overrides = [word for each in (*_OVERRIDES, *self.settings) for word in ("-c", each)]
        return {
            "args": ["git", "-C", self.directory, *overrides, *arguments],
            "env": {**environment, **_QUIET, **self.variables},
            "umask": self.umask,
            "start_new_session": True,
        }


def nul_terminated(items: Iterable[str]) -> str:
    return "".join(f"{item}\0" for item in items)


def identity(config: Mapping[str, str]) -> dict[str, str]:
    """The user's name and address, or stand-ins: git makes no commit without them."""
    stand_ins = {"user.name": "mission", "user.email": "mission@localhost"}
    return {name: config.get(name) or stand_in for name, stand_in in stand_ins.items()}


def _remember(commit: str, tree: str) -> str:
    if len(_trees) >= MAX_REMEMBERED:
        _trees.clear()
    if OBJECT_ID.fullmatch(commit) and OBJECT_ID.fullmatch(tree):
        _trees[commit] = tree
    return tree


def _failure(command: str, status: int, said: bytes) -> GitError:
    words = " ".join(said.decode(errors="replace").split())
    return GitError(f"`git {command}` failed: {words or f'exit status {status}'}")
