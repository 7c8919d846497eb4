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
from itertools import islice
from pathlib import Path, PurePath

from mission_es.domain.access import Host
from mission_es.workspace import ignored
from mission_es.workspace.dependencies import discovery, manifests, python, relocation
from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.files import delete, read_text
from mission_es.workspace.git import Git
from mission_es.workspace.mounts import Mount, MountSupport, layer_for
from mission_es.workspace.placing import (
    clear_way,
    clone_tree,
    is_free_of_links,
)
from mission_es.workspace.private_copy import PrivateCopy

MAX_COPIED_ENTRIES = 100
MAX_COPIED_BYTES = 1024**2
_PYTHON = ("pyproject", "setup")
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
        self.directories, self.files, self.made_from = (
            found.directories,
            found.files,
            found.made_from,
        )
        self.small = {
            each
            for each in self.directories
            if _is_small(each) and not (each / "conda-meta").exists()
        }
        """These are copied, since a mount point can't be removed or renamed."""
        self._manifests = manifests.tracked(git, self._directory)
        active = python.active_environments(self.project, variables)
        in_project = [each for each in self.directories if each.is_relative_to(self.project)]
        # The project's own comes first: a shell may have some general environment active.
        ranked = [*(each for each in active if each in in_project), *in_project, *active]
        self.environments = list(filter(python.is_environment, dict.fromkeys(ranked)))
        roots = [self.project, self.project / self._directory]
        self.uv_indexes = python.uv_indexes(roots, variables) if self.environments else None
        manifest_files = (self.project / path for path in self._manifests)
        packages = [
            each.parent for each in manifest_files if each.stem in _PYTHON and each.exists()
        ]
        self.stale_installs = python.stale_installs(git, packages, self.environments, variables)
        self.linked_sources = list(python.linked_sources(self.project, self.environments))

    @cached_property
    def spellings(self) -> dict[str, Path]:
        """The other ways in which the owner's variables and commands name these directories."""
        return relocation.spellings([self.project, *self.directories], self._variables)

    @cached_property
    def linked_programs(self) -> dict[str, Path]:
        return relocation.programs_linked_into(self.project, self._variables)

    def install_commands(
        self, copy: PrivateCopy, python_for: Callable[[PurePath], str | None]
    ) -> list[str]:
        arguments = (self._base, copy.path, self._manifests, python_for)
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
        for path in filter(self._is_current, self._dependencies.files):
            self._copy_file(path)
        for directory in self._directories():
            clone = self._clone_of(directory)
            if directory in self._dependencies.small:
                shutil.copytree(directory, clone, symlinks=True, dirs_exist_ok=True)
            elif not self._support.overlays:
                clone_tree(directory, clone)
            else:
                layer_for(self._copy.scratch, directory).mkdir(parents=True, exist_ok=True)
                if directory.is_relative_to(self._project):
                    clone.mkdir(parents=True, exist_ok=True)  # its mount point
            if not self._support.bubblewrap:
                self._relocation.repoint(clone)
        if not self._support.bubblewrap:
            for name, target in self._dependencies.linked_programs.items():
                clear_way(self._copy.scratch, f"bin/{name}").symlink_to(
                    self.seen_inside(str(target))
                )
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
        for directory in self._dependencies.directories:
            clone, is_outside = (
                self._clone_of(directory),
                not directory.is_relative_to(self._project),
            )
            if self._is_overlaid(directory):
                yield from self._overlay(directory)
            elif is_outside and not self._is_cloned(directory):
                yield Mount("read", directory, directory)
            elif is_outside and clone.is_dir():
                yield Mount("write", clone, directory if mounted else clone)
        if not mounted:
            yield Mount("read", copy.scratch / "bin", copy.scratch / "bin")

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
        unchanged = (
            each
            for each in self._dependencies.stale_installs
            if each.source and not self._holder(each)
        )
        first = [self.seen_inside(str(install.source)) for install in unchanged]
        if not self._support.bubblewrap:
            if self._dependencies.linked_programs:
                variables["PATH"] = f"{self._copy.scratch / 'bin'}{os.pathsep}{variables['PATH']}"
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
        private = list(filter(self._is_private, self._dependencies.environments))

        def python_for(manifest: PurePath) -> str | None:
            """Outside a sandbox, pip gets no interpreter whose packages are the owner's own."""
            beside = [each for each in private if each.parent == self._project / manifest.parent]
            if environment := next(iter(beside + private), None):
                return self.seen_inside(str(environment / "bin" / "python"))
            return "python3" if confined else None

        commands = self._dependencies.install_commands(self._copy, python_for)
        top = shlex.quote(self.seen_inside(str(self._project)))
        return [f"cd {top} && {command}" for command in commands]

    def mark_installed(self) -> None:
        self._copy.scratch.mkdir(parents=True, exist_ok=True)
        (self._copy.scratch / _INSTALLED).write_text(self._dependencies.digest(self._copy))

    @cached_property
    def _relocation(self) -> Relocation:
        clones = {each: self._clone_of(each) for each in self._outside() if self._is_cloned(each)}
        return Relocation({self._project: self._copy.path, **clones}, self._dependencies.spellings)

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

    def _is_overlaid(self, directory: Path) -> bool:
        return self._support.overlays and directory not in self._dependencies.small

    def _directories(self) -> Iterator[Path]:
        """Not those in whose place the commit has something else."""
        for directory in filter(self._is_private, self._dependencies.directories):
            if directory.is_relative_to(self._project):
                inside = directory.relative_to(self._project)
                place = self._copy.path / inside
                if not is_free_of_links(self._copy.path, inside) or place.exists():
                    continue
                if (directory.parent / "package.json").exists() and not place.parent.is_dir():
                    continue  # the work has removed that package
            if directory.is_dir():
                yield directory

    def _overlay(self, directory: Path) -> Iterator[Mount]:
        layer, upper = layer_for(self._copy.scratch, directory), None
        if directory.is_relative_to(self._project):
            if not is_free_of_links(self._copy.path, directory.relative_to(self._project)):
                return
            # What a worker writes among data or vendored code may be work, so it goes to the copy.
            upper = None if ignored.is_installed(directory) else self._clone_of(directory)
        if layer.is_dir() and directory.is_dir():
            yield Mount("overlay", directory, directory, layer, upper)

    def _is_current(self, generated: str) -> bool:
        """Once its source has changed, the owner's file would stand in for the commit's code."""
        sources = self._dependencies.made_from.get(generated, ())
        return all(read_text(self._copy.path, s) == read_text(self._project, s) for s in sources)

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
        top, is_overlaid = self._clone_of(environment), self._is_overlaid(environment)
        if is_overlaid:
            top = layer_for(self._copy.scratch, environment) / "upper"
        top.mkdir(parents=True, exist_ok=True)
        site = install.site.relative_to(environment)
        for module in install.modules:
            delete(place := clear_way(top, site / module))
            if is_overlaid:
                os.mknod(place, stat.S_IFCHR, 0)  # how an overlay marks a deleted file
        if install.source:
            with clear_way(top, site / "_private_copy.pth").open("ab") as paths:
                paths.write(os.fsencode(self.seen_inside(str(install.source))) + b"\n")


def _is_small(directory: Path) -> bool:
    entries = list(islice(directory.rglob("*"), MAX_COPIED_ENTRIES + 1))
    if len(entries) > MAX_COPIED_ENTRIES:
        return False
    plain = all(each.is_symlink() or each.is_file() or each.is_dir() for each in entries)
    return plain and sum(each.lstat().st_size for each in entries) <= MAX_COPIED_BYTES
