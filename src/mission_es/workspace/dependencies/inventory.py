"""What the owner has installed for a mission, and how a copy's work differs from its sources."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import filterfalse, islice
from pathlib import Path, PurePath
from typing import NamedTuple

from mission_es.workspace import trees
from mission_es.workspace.dependencies import (
    builds,
    discovery,
    generated,
    installed_copies,
    installers,
    manifests,
    patches,
    python,
    relocation,
    removed,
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


class _Inputs(NamedTuple):
    """What decides a copy's installs. The first three hold only files that the work has changed."""

    manifests: list[str]
    constraints: list[str]
    """They choose versions, and add no package."""
    patches: list[str]
    dropped: list[str]
    """The requirements files that no other includes any more."""
    python: list[str]
    """All of Python's manifests."""
    locks: list[str]
    """Python's lock files that the work has changed, and that the owner installs from."""

    @property
    def changed_python(self) -> list[str]:
        return [*(path for path in self.manifests if path in self.python), *self.dropped]


class Dependencies:
    """Finding them takes git, so copies share this. `check` is empty where `setup` does builds."""

    def __init__(
        self, git: Git, base: str, directory: str, variables: Mapping[str, str], check: str = ""
    ) -> None:
        self._git, self.base, self._variables, self._check = git, base, variables, check
        self.project = project = Path(git.directory)
        inside = os.path.relpath(os.path.realpath(directory), project)
        self._manifests = manifests.tracked(git, inside)
        self._included, _ = requirements.included(project, self._manifests)
        packages = [
            each.parent
            for each in (project / path for path in self._manifests)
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
        self._sites = sites = [site for each in self.environments for site in python.sites_of(each)]
        if packages and not sites:
            first = next(shared_python.interpreters(project, check, variables), None)
            sites = first.sites if first else []
        self._unused_locks = installers.unused_locks(project, self._manifests, sites)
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
        self.installed_copies = installed_copies.find(git, self.directories, self._manifests)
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
    def _interpreters(self) -> list[shared_python.Interpreter]:
        return list(shared_python.interpreters(self.project, self._check, self._variables))

    @cached_property
    def owners_changes(self) -> set[str]:
        """The tracked files that the owner's checkout has otherwise than the mission's base."""
        status = self._git.paths("status", "--porcelain", "--no-renames", "--untracked-files=no")
        paths = {entry[3:] for entry in status}
        with suppress(GitError):  # it has no commit yet
            paths.update(each.path for each in trees.changes(self._git, self.base, "HEAD"))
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

    def _inputs(self, copy: PrivateCopy) -> _Inputs:
        paths = [each.path for each in self.changes(self.base, copy.tree)]
        named = dict.fromkeys([*self._manifests, *filter(manifests.is_manifest, paths)])
        included, constraints = requirements.included(copy.path, named if paths else ())
        constraints |= {os.path.join(os.path.dirname(path), "pdm.lock") for path in named}
        every = {*named, *included}
        return _Inputs(
            manifests=[path for path in paths if path in every],
            constraints=[path for path in paths if path in constraints],
            patches=list(filter(patches.is_input, paths)),
            dropped=sorted(self._included - every) if paths else [],
            python=sorted({*filter(requirements.is_python, named), *included}),
            locks=[
                path
                for path in filter(requirements.is_lock, paths)
                if path in every | constraints and PurePath(path) not in self._unused_locks
            ],
        )

    def moved_packages(self, copy: PrivateCopy) -> dict[PurePath, PurePath]:
        return manifests.moved_packages(self.changes(self.base, copy.tree), self.project, copy.path)

    def install_commands(
        self,
        copy: PrivateCopy,
        python_for: Callable[[PurePath], str | None],
        interpreters: Mapping[Path, str],
        is_new: bool,
    ) -> list[str]:
        """`interpreters` are those of the environments that the copy may change."""
        inputs = self._inputs(copy)
        commands, last = patches.commands(
            copy.path, self.base, inputs.patches, self._manifests, self._unused_locks, is_new
        )
        commands += self._uninstall_commands(copy, inputs, python_for, interpreters)
        arguments = (self.base, copy.path, inputs.manifests, python_for)
        commands += manifests.install_commands(
            self._git, *arguments, self.moved_packages(copy), self._unused_locks
        )
        commands += self._upgrade_commands(copy, inputs, python_for)
        for each in self.stale_outputs(copy):
            commands += each.commands(python_for(PurePath(each.output.name)))
        is_changed = bool(self.changed_build_inputs(copy))
        for path, built in self.extensions.items():
            interpreter = python_for(PurePath(path)) if is_changed or not built else None
            if command := interpreter and builds.extension_command(self.project, path, interpreter):
                # No work is to blame for a module that the owner has not built lately either.
                commands.append(command if is_changed else f"{{ {command}; }} || true")
        return list(dict.fromkeys([*commands, *last, *self.cmake_builds.values()]))

    def _uninstall_commands(
        self,
        copy: PrivateCopy,
        inputs: _Inputs,
        python_for: Callable[[PurePath], str | None],
        interpreters: Mapping[Path, str],
    ) -> Iterator[str]:
        """They run before the installs, which bring back what a new dependency needs."""
        if not (inputs.changed_python or inputs.locks):
            return
        mentions = self._mentions(copy, inputs)
        own = [each.metadata for each in self.distributions]
        for environment, interpreter in interpreters.items():
            if environment.parent.name == ".tox":
                continue  # tox notices for itself, and would not put back what its settings list
            # One that is no manifest's own, such as a second of Hatch's, is for all of them.
            paths = [p for p in mentions.paths if python_for(PurePath(p)) == interpreter]
            sites = python.sites_of(environment)
            if names := removed.packages(*mentions.of(paths), sites, own, mentions.upgraded):
                yield f"{{ {manifests.pip_uninstall(interpreter, names)}; }} || true"

    def shared_pythons(
        self, copy: PrivateCopy, is_private: Callable[[Path], object]
    ) -> tuple[list[shared_python.Interpreter], dict[Path, set[str]]]:
        """Those that need a layer, and the packages to hide in each site that is not private."""
        inputs = self._inputs(copy)
        if not (inputs.changed_python or inputs.constraints or inputs.locks):
            return [], {}

        def is_used(name: str) -> bool:
            word = name.replace("_", "[-_.]")
            search = ("grep", "-qiwIE", "-e", word, copy.tree, "--", ":!*.md", ":!*.rst")
            is_in_check = re.search(rf"\b{word}\b", self._check, re.IGNORECASE)
            return bool(is_in_check) or self._git.ask(*search) is not None

        mentions = self._mentions(copy, inputs)
        own = [each.metadata for each in self.distributions]
        shared = [each for each in self._interpreters if not all(map(is_private, each.sites))]
        hidden: dict[Path, set[str]] = {}
        for each in shared:
            names = removed.packages(*mentions.of([]), each.sites, own, mentions.upgraded, is_used)
            for site in filterfalse(is_private, each.sites):
                hidden.setdefault(site, set()).update(names)
        return shared, hidden

    def _mentions(self, copy: PrivateCopy, inputs: _Inputs) -> removed.Mentions:
        changed = inputs.changed_python
        before = {
            path: requirements.mentioned(path, manifests.text_at(self._git, self.base, path))
            for path in changed
        }
        now = {p: requirements.mentioned(p, read_text(copy.path, p)) for p in inputs.python}
        for path in inputs.locks:
            old = requirements.pins(path, manifests.text_at(self._git, self.base, path))
            # Only what differs counts, since a lock file also has other platforms' packages.
            if new := requirements.pins(path, read_text(copy.path, path)):
                before[path], now[path] = "\n".join(old - new), "\n".join(new - old)
        moved = removed.moved_elsewhere(self.changes(self.base, copy.tree), changed, copy.path)
        return removed.Mentions(before, now, moved)

    def _upgrade_commands(
        self, copy: PrivateCopy, inputs: _Inputs, python_for: Callable[[PurePath], str | None]
    ) -> Iterator[str]:
        """Give installed packages the versions that the work has constrained or locked.

        `uv sync` leaves the packages of the owner's extras and groups at their old versions.
        """

        def installed(wanted: Iterable[str]) -> list[str]:
            sites = self._sites or (site for each in self._interpreters for site in each.sites)
            names = set(map(requirements.name_of_record, requirements.records(sites)))
            return sorted(each for each in wanted if requirements.name_in(each) in names)

        for path in inputs.constraints:
            before = requirements.pins(path, manifests.text_at(self._git, self.base, path))
            pins = installed(requirements.pins(path, read_text(copy.path, path)) - before)
            if pins and (interpreter := python_for(PurePath(path))):
                yield manifests.pip_install(interpreter, shlex.join(["--", *pins]))
        for lock in map(PurePath, inputs.manifests):
            if lock.name != "uv.lock" or lock in self._unused_locks:
                continue
            versions = manifests.uv_upgrades(self._git, self.base, copy.path, lock)
            pins = installed(f"{name}=={version}" for name, version in versions.items())
            if pins and (interpreter := python_for(lock)):
                options = ["--directory", f"./{lock.parent}", "--python", interpreter]
                yield shlex.join(["uv", "pip", "install", *options, "--", *pins])

    def digest(self, copy: PrivateCopy) -> str:
        inputs = self._inputs(copy)
        paths = [*inputs.manifests, *inputs.constraints, *inputs.patches]
        paths += self.changed_build_inputs(copy)
        paths += sorted({p for each in self.stale_outputs(copy) for p in each.changed_sources})
        return manifests.digest(copy.path, paths)

    def _extensions(self) -> dict[str, Path | None]:
        """An installed copy of the project is replaced by its source, which needs those too."""
        found = {path: self.project / path for path in self.found.extensions}
        for site, modules, source in self.stale_installs:
            for file in (file for module in modules for file in (site / module).rglob("*.so")):
                if source and builds.is_extension(place := source / file.relative_to(site)):
                    found.setdefault(str(place.relative_to(self.project)), file)
        tracked = self._git.paths("ls-files") if found else []
        inputs = list(filter(builds.is_input, tracked))
        return {
            path: file if builds.is_up_to_date(self.project, file, inputs) else None
            for path, file in found.items()
        }

    def _extensions_built_ns(self) -> list[int]:
        return [generated.changed_ns(file) for file in self.extensions.values() if file]

    def _changes(self, before: str, tree: str) -> list[trees.Change]:
        """It takes as long as the change is large, whatever the size of the project."""
        return [] if self._git.tree(before) == tree else trees.changes(self._git, before, tree)


def _is_small(directory: Path) -> bool:
    entries = list(islice(directory.rglob("*"), MAX_COPIED_ENTRIES + 1))
    if len(entries) > MAX_COPIED_ENTRIES:
        return False
    plain = all(each.is_symlink() or each.is_file() or each.is_dir() for each in entries)
    return plain and sum(each.lstat().st_size for each in entries) <= MAX_COPIED_BYTES
