"""How a private copy comes to look like the owner's checkout, with their dependencies on top.

with mounts and overlays  the copy is at the project's path; dependencies are copy-on-write
with mounts alone         the copy is at the project's path; dependencies are cloned
without mounts            the copy stays where it is; dependencies are cloned and repointed
"""

import os
import shlex
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mission_es.domain.access import Host
from mission_es.workspace.dependencies import discovery, manifests, python
from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.files import delete
from mission_es.workspace.git import Git
from mission_es.workspace.mounts import Mount, MountSupport, layer_for
from mission_es.workspace.placing import (
    clear_way,
    clone_tree,
    is_free_of_links,
)
from mission_es.workspace.private_copy import PrivateCopy

_INSTALLED = "installed"
"""In a copy's scratch space: the digest of the manifests for which an install has run."""
_LONG_AGO_S = 400_000_000
"""The time that generated files get, so that `make` takes them for older than any source."""


class Dependencies:
    """What the owner has installed for a mission. Finding it takes git, so copies share this."""

    def __init__(self, git: Git, base: str, directory: str, variables: Mapping[str, str]) -> None:
        self._git, self._base, self._variables = git, base, variables
        self.project = Path(git.directory)
        self._directory = os.path.relpath(os.path.realpath(directory), self.project)
        found = discovery.discover(git, variables)
        self.directories, self.files = found.directories, found.files
        self._manifests = manifests.tracked(git, self._directory)
        active = python.active_environments(self.project, variables)
        in_project = [each for each in self.directories if each.is_relative_to(self.project)]
        # The project's own comes first: a shell may have some general environment active.
        ranked = [*(each for each in active if each in in_project), *in_project, *active]
        self.environments = list(filter(python.is_environment, dict.fromkeys(ranked)))
        roots = [self.project, self.project / self._directory]
        self.uv_indexes = python.uv_indexes(roots, variables) if self.environments else None
        self.stale_installs = python.stale_installs(
            self.project, self.project / self._directory, self.environments, variables
        )

    def install_commands(self, copy: PrivateCopy, python: str | None) -> list[str]:
        arguments = (self._base, copy.path, self._manifests, self._directory, python)
        return manifests.install_commands(self._git, *arguments)

    def digest(self, copy: PrivateCopy) -> str:
        return manifests.digest(copy.path, self._manifests)


class ProvisionedCopy:
    def __init__(
        self, copy: PrivateCopy, dependencies: Dependencies, support: MountSupport
    ) -> None:
        self._copy, self._dependencies, self._support = copy, dependencies, support
        self._project = dependencies.project

    def provide(self) -> None:
        """Once, on a copy that has nothing but its commit."""
        for path in self._dependencies.files:
            self._copy_file(path)
        for directory in self._directories():
            if not self._support.overlays:
                clone_tree(directory, self._clone_of(directory))
            elif directory.is_relative_to(self._project):
                self._clone_of(directory).mkdir(parents=True, exist_ok=True)  # its mount point
            if not self._support.bubblewrap:
                self._relocation.repoint(self._clone_of(directory))
        for install in self._dependencies.stale_installs:
            self._make_editable(install)

    def mounts(self) -> Iterator[Mount]:
        """Without mounts, these still say what a confined process may reach."""
        copy, mounted = self._copy, bool(self._support.bubblewrap)
        yield Mount("write", copy.path, self._project if mounted else copy.path)
        for source, inside in copy.borrowed.items():
            if not mounted:
                yield Mount("read", source, source)
            elif is_free_of_links(copy.path, inside) and (copy.path / inside).is_dir():
                yield Mount("read", source, self._project / inside)
                if not source.is_relative_to(self._project):  # the checkout is a linked worktree
                    yield Mount("read", source, source)
        if self._support.overlays:
            for directory in self._directories():
                yield Mount("overlay", directory, directory, layer_for(copy.scratch, directory))
            return
        for directory in self._outside():
            if not self._is_cloned(directory):
                yield Mount("read", directory, directory)
            elif (clone := self._clone_of(directory)).is_dir():
                yield Mount("write", clone, directory if mounted else clone)

    def seen_inside(self, text: str) -> str:
        """A path of the owner's, or a text with such paths, as a process in the copy needs it."""
        return text if self._support.bubblewrap else self._relocation.text(text)

    def variables(
        self, given: Mapping[str, str], reaches: Callable[[Host], bool]
    ) -> dict[str, str]:
        variables = {name: self.seen_inside(value) for name, value in given.items()}
        indexes = self._dependencies.uv_indexes
        if indexes is not None and not any(map(reaches, [Host("*"), *indexes])):
            # A copy's files are new, so `uv run` would build the project again, from its index.
            variables.setdefault("UV_NO_SYNC", "1")
        unchanged = (each for each in self._dependencies.stale_installs if not self._holder(each))
        first = [self.seen_inside(str(install.source)) for install in unchanged]
        if not self._support.bubblewrap:
            first.insert(0, str(Path(__file__).with_name("redirect")))
            variables |= {
                "PRIVATE_COPY": str(self._copy.path),
                "PRIVATE_COPY_OF": str(self._project),
            }
        if first:
            path = filter(None, [*first, variables.get("PYTHONPATH")])
            variables["PYTHONPATH"] = os.pathsep.join(path)
        return variables

    def pending_installs(self, confined: bool) -> list[str]:
        """The commands that install what the copy declares anew, unless they have run for it."""
        done = self._copy.scratch / _INSTALLED
        if done.exists() and done.read_text() == self._dependencies.digest(self._copy):
            return []
        # Outside a sandbox, pip gets no interpreter whose packages are the owner's own.
        private = next(filter(self._is_private, self._dependencies.environments), None)
        interpreter = private and self.seen_inside(str(private / "bin" / "python"))
        fallback = "python3" if confined else None
        commands = self._dependencies.install_commands(self._copy, interpreter or fallback)
        top = shlex.quote(self.seen_inside(str(self._project)))
        return [f"cd {top} && {command}" for command in commands]

    def mark_installed(self) -> None:
        self._copy.scratch.mkdir(parents=True, exist_ok=True)
        (self._copy.scratch / _INSTALLED).write_text(self._dependencies.digest(self._copy))

    @cached_property
    def _relocation(self) -> Relocation:
        clones = {each: self._clone_of(each) for each in self._outside() if self._is_cloned(each)}
        return Relocation({self._project: self._copy.path, **clones})

    def _outside(self) -> list[Path]:
        directories = self._dependencies.directories
        return [each for each in directories if not each.is_relative_to(self._project)]

    def _is_cloned(self, directory: Path) -> bool:
        """A shared conda environment takes gigabytes, and its programs can't be repointed."""
        return directory.is_relative_to(self._project) or not (directory / "conda-meta").is_dir()

    def _is_private(self, directory: Path) -> bool:
        return self._support.overlays or self._is_cloned(directory)

    def _clone_of(self, directory: Path) -> Path:
        if directory.is_relative_to(self._project):
            return self._copy.path / directory.relative_to(self._project)
        return layer_for(self._copy.scratch, directory) / directory.name

    def _directories(self) -> Iterator[Path]:
        """Not those in whose place the commit, or the worker, has put something else."""
        for directory in filter(self._is_private, self._dependencies.directories):
            if directory.is_relative_to(self._project):
                inside = directory.relative_to(self._project)
                place = self._copy.path / inside
                if not is_free_of_links(self._copy.path, inside):
                    continue
                if not place.parent.is_dir() or (place.is_dir() and any(place.iterdir())):
                    continue
            if directory.is_dir():
                yield directory

    def _copy_file(self, path: str) -> None:
        source, target = self._project / path, self._copy.path / path
        if os.path.lexists(target) or not is_free_of_links(self._copy.path, path):
            return
        with suppress(FileNotFoundError):  # the owner has removed it since
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                target.symlink_to(self.seen_inside(str(source.resolve())))
            else:
                shutil.copy(source, target)
                os.utime(target, (_LONG_AGO_S, _LONG_AGO_S))

    def _holder(self, install: python.StaleInstall) -> Path | None:
        """The environment that has the install, if this copy may change that environment."""
        private = filter(self._is_private, self._dependencies.directories)
        return next(filter(install.site.is_relative_to, private), None)

    def _make_editable(self, install: python.StaleInstall) -> None:
        if (environment := self._holder(install)) is None:
            return
        top = self._clone_of(environment)
        if self._support.overlays:
            top = layer_for(self._copy.scratch, environment) / "upper"
            top.mkdir(parents=True, exist_ok=True)
        site = install.site.relative_to(environment)
        for module in install.modules:
            delete(place := clear_way(top, site / module))
            if self._support.overlays:
                os.mknod(place, stat.S_IFCHR, 0)  # how an overlay marks a deleted file
        source = os.fsencode(self.seen_inside(str(install.source)))
        (top / site / f"_private_copy_{install.modules[0]}.pth").write_bytes(source + b"\n")
