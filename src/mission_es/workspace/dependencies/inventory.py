"""What the owner has installed for a mission, and which of it a copy's work has made stale."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path, PurePath

from mission_es.workspace import trees
from mission_es.workspace.dependencies import (
    builds,
    discovery,
    generated,
    installed_copies,
    installers,
    manifests,
    python,
    relocation,
    requirements,
    shared_python,
)
from mission_es.workspace.dependencies.worktrees import OtherCheckouts
from mission_es.workspace.files import read_text
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.private_copy import PrivateCopy

MAX_COPIED_ENTRIES = 100
MAX_COPIED_BYTES = 1024**2
_PYTHON = ("pyproject", "setup", "Pipfile")


class Dependencies:
    """Finding them takes git, so copies share this. `check` is empty where `setup` does builds."""

    def __init__(
        self, git: Git, base: str, directory: str, variables: Mapping[str, str], check: str = ""
    ) -> None:
        self.git, self.base, self._variables, self.check = git, base, variables, check
        self.project = project = Path(git.directory)
        inside = os.path.relpath(os.path.realpath(directory), project)
        self.tracked_manifests = manifests.tracked(git, inside)
        self.included, _ = requirements.included(project, self.tracked_manifests)
        packages = [
            each.parent
            for each in (project / path for path in self.tracked_manifests)
            if each.stem in _PYTHON and each.exists()
        ]
        active = python.active_environments(project, [project / inside, *packages], variables)
        # Only tox itself has a use for its environments, of which there may be dozens.
        of_tox = (project / inside).glob(".tox/*") if re.search(r"\btox\b", check) else ()
        self.found = found = discovery.discover(
            git, [*active, *filter(python.is_environment, of_tox)]
        )
        self.directories = found.directories
        self.small = {
            each
            for each in self.directories
            if (_is_small(each) and not (each / "conda-meta").exists())
            or (each / "modules.txt").is_file()  # `go mod vendor` begins by removing it
        }
        """These are copied, since a mount point can't be removed or renamed."""
        in_project = [each for each in self.directories if each.is_relative_to(project)]
        # The project's own comes first: a shell may have some general environment active.
        ranked = [*(each for each in active if each in in_project), *in_project, *active]
        self.environments = list(filter(python.is_environment, dict.fromkeys(ranked)))
        roots = [project, project / inside]
        self.uv_indexes = python.uv_indexes(roots, variables) if self.environments else None
        self.sites = sites = [site for each in self.environments for site in python.sites_of(each)]
        if packages and not sites:
            first = next(shared_python.interpreters(project, check, variables), None)
            sites = first.sites if first else []
        self.unused_locks = installers.unused_locks(project, self.tracked_manifests, sites)
        self._outputs = generated.find(git, found, sites if self.environments else [])
        self.distributions = python.own_distributions(project, packages, sites, in_project)
        self.stale_installs = python.stale_installs(git, self.distributions)
        self.extensions = self._extensions()
        """For each place of a compiled module, the owner's file, unless that is out of date."""
        self.other_checkouts = others = OtherCheckouts(git, self.directories, self.distributions)
        self.rewritten = list(others.rewritten())
        searched = python.searched({**variables, **others.search_paths(variables)})
        self.linked_sources = [p for p in searched if not p.resolve().is_relative_to(project)]
        for site in sites:
            for place in python.linked_places(site):
                if (moved := Path(others.text(str(place)))) != place:
                    source = moved.parent if (place / "__init__.py").exists() else moved
                    self.stale_installs.append(python.StaleInstall(site, [], source))
                elif self.environments and not place.resolve().is_relative_to(project):
                    self.linked_sources += python.packages_at(place)
        self.installed_copies = installed_copies.find(git, self.directories, self.tracked_manifests)
        for each in self.distributions:
            self.installed_copies += installed_copies.scripts(git, each)
        commands = {each: builds.cmake_command(each, check) for each in found.cmake_builds}
        self.cmake_builds = {each: command for each, command in commands.items() if command}
        home = Path(variables.get("HOME") or Path.home())
        self.maven_install = builds.maven_command(project, check, inside == ".", home)
        self.changes = lru_cache(maxsize=16)(self._changes)
        self._built_ns = self._extensions_built_ns()

    def is_outdated(self) -> bool:
        """Whether the owner has generated or built anew, perhaps from other sources."""
        return self._built_ns != self._extensions_built_ns() or any(
            each.made_ns != each.last_made_ns(self.project) for each in self._outputs
        )

    @cached_property
    def spellings(self) -> dict[str, Path]:
        """The other ways in which the owner's variables and commands name these directories."""
        return relocation.spellings([self.project, *self.directories], self._variables)

    @cached_property
    def linked_programs(self) -> dict[str, Path]:
        return relocation.programs_linked_into(self.project, self._variables)

    @cached_property
    def shared_interpreters(self) -> list[shared_python.Interpreter]:
        return list(shared_python.interpreters(self.project, self.check, self._variables))

    @cached_property
    def owners_changes(self) -> set[str]:
        """The tracked files that the owner's checkout has otherwise than the mission's base."""
        status = self.git.paths("status", "--porcelain", "--no-renames", "--untracked-files=no")
        paths = {entry[3:] for entry in status}
        with suppress(GitError):  # it has no commit yet
            paths.update(each.path for each in trees.changes(self.git, self.base, "HEAD"))
        return paths

    def changed_paths(self, copy: PrivateCopy, since: str = "") -> set[str]:
        """The files that differ from an earlier tree of the copy, or else from the owner's."""
        paths = {each.path for each in self.changes(since or self.base, copy.tree)}
        return paths if since else paths | self.owners_changes

    def stale_outputs(self, copy: PrivateCopy) -> list[generated.Stale]:
        changed = self.changed_paths(copy) if self._outputs else set()
        return generated.stale(self._outputs, changed, self.project, copy.path)

    def changed_build_inputs(self, copy: PrivateCopy) -> list[str]:
        if not self.extensions:
            return []

        def counts(path: str) -> bool:
            if not path.endswith("pyproject.toml"):
                return builds.is_input(path)
            before, now = (read_text(top, path) for top in (self.project, copy.path))
            return builds.settings_in(before) != builds.settings_in(now)

        return sorted(filter(counts, self.changed_paths(copy)))

    def moved_packages(self, copy: PrivateCopy) -> dict[PurePath, PurePath]:
        return manifests.moved_packages(self.changes(self.base, copy.tree), self.project, copy.path)

    def _extensions(self) -> dict[str, Path | None]:
        """An installed copy of the project is replaced by its source, which needs those too."""
        found = {path: self.project / path for path in self.found.extensions}
        for site, modules, source in self.stale_installs:
            for file in (file for module in modules for file in (site / module).rglob("*.so")):
                if source and builds.is_extension(place := source / file.relative_to(site)):
                    found.setdefault(str(place.relative_to(self.project)), file)
        tracked = self.git.paths("ls-files") if found else []
        inputs = list(filter(builds.is_input, tracked))
        return {
            path: file if builds.is_up_to_date(self.project, file, inputs) else None
            for path, file in found.items()
        }

    def _extensions_built_ns(self) -> list[int]:
        return [generated.changed_ns(file) for file in self.extensions.values() if file]

    def _changes(self, before: str, tree: str) -> list[trees.Change]:
        """It takes as long as the change is large, whatever the size of the project."""
        return [] if self.git.tree(before) == tree else trees.changes(self.git, before, tree)


def _is_small(directory: Path) -> bool:
    entries = list(islice(directory.rglob("*"), MAX_COPIED_ENTRIES + 1))
    if len(entries) > MAX_COPIED_ENTRIES:
        return False
    plain = all(each.is_symlink() or each.is_file() or each.is_dir() for each in entries)
    return plain and sum(each.lstat().st_size for each in entries) <= MAX_COPIED_BYTES
