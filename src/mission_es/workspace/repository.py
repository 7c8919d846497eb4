"""The owner's repository as one mission uses it. Its settings are read once for each engine."""

import copy
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from mission_es.config.mission_environment import MissionEnvironment
from mission_es.workspace.git import Git, GitError, identity

_MERGE_SETTINGS = ("merge.directoryRenames=conflict", "merge.renormalize=false")
_WORK_TREE_SETTINGS = (
    # The owner's own values could hide a worker's edits, or leave files out of a copy.
    *("core.checkStat=default", "core.trustCtime=true", "core.ignoreStat=false"),
    *("core.fileMode=true", "core.symlinks=true"),
    *("core.sparseCheckout=false", "index.sparse=false"),
    # These would make the index, which the worker gets a copy of, depend on other files.
    *("core.splitIndex=false", "core.untrackedCache=false"),
    "checkout.workers=0",
)


class Repository:
    def __init__(
        self, top: str | Path, environment: MissionEnvironment | None = None, **variables: str
    ) -> None:
        self.top, self.environment = Path(top), environment
        if not self.top.is_dir():
            raise GitError(
                f"{top} is gone. Put it back; if it was a linked work tree, "
                f"`git worktree add --detach {shlex.quote(str(top))}` will do."
            )
        git = Git(top, variables)
        if environment:
            git = Git(top, variables, environment.variables, environment.umask)
        self.config = git.config()
        # A merge driver is a program, which would get workers' files outside any sandbox and may
        # drop one side unasked. `false` reports a conflict instead, for a worker to resolve.
        drivers = (f"{name}=false" for name in self._names("merge", "driver"))
        who = (f"{name}={value}" for name, value in identity(self.config).items())
        self.git = git.configured(*_MERGE_SETTINGS, *drivers, *who)
        places = self.git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        self.git_directory, self.common_directory = map(Path, places.split("\n"))
        kinds = ("refs/heads", "refs/tags", "refs/remotes")
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *kinds).split("\n")
        pairs = (line.split(" ") for line in lines if line)
        self.refs = {name: id for name, id in pairs if not name.startswith("refs/heads/mission/")}
        """The owner's branches and tags, which builds and tests may look at."""

    @property
    def objects(self) -> Path:
        return self.common_directory / "objects"

    @property
    def lfs_objects(self) -> Path:
        return self.common_directory / self.config.get("lfs.storage", "lfs") / "objects"

    @property
    def is_partial(self) -> bool:
        return "extensions.partialclone" in self.config or bool(self._names("remote", "promisor"))

    @property
    def filters(self) -> set[str]:
        """The names of the content filters that are installed."""
        return {name[7:].rpartition(".")[0] for name in self._names("filter", "clean", "process")}

    def with_variables(self, **variables: str) -> Self:
        other = copy.copy(self)
        other.git = self.git.at(self.top, **variables)
        return other

    def work_tree_git(self, work_tree: Path, index: Path, empty_directory: Path) -> Git:
        """Git on a copy's files, with the owner's git directory and never the copy's own."""
        git = self.git.at(
            work_tree,
            GIT_DIR=str(self.git_directory),
            GIT_WORK_TREE=str(work_tree),
            GIT_INDEX_FILE=str(index),
        )
        folds_case = (work_tree.parent / work_tree.name.swapcase()).exists()
        return git.configured(
            *_WORK_TREE_SETTINGS,
            f"core.ignoreCase={folds_case}",
            *self._filters_outside(empty_directory),
        )

    def _filters_outside(self, empty_directory: Path) -> Iterator[str]:
        """Git starts a filter in the work tree, where it would find a worker's scripts."""
        for name in self._names("filter", "clean", "smudge", "process"):
            # Git LFS cuts a file short if a smaller one of that name exists where it runs.
            place = empty_directory if name.startswith("filter.lfs.") else self.top
            if command := self.config[name]:
                move = (
                    f"cd {shlex.quote(os.fspath(place))} || exit; unset GIT_INDEX_FILE; "
                    f'export GIT_WORK_TREE="$PWD"'
                )
                # Git expands `%f` in the commands that it runs once for each file.
                move = move if name.endswith(".process") else move.replace("%", "%%")
                yield f"{name}={move}; {command}"

    def _names(self, section: str, *keys: str) -> list[str]:
        endings = tuple(f".{key}" for key in keys)
        return [n for n in self.config if n.startswith(f"{section}.") and n.endswith(endings)]
