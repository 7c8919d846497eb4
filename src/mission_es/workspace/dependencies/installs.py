"""What a copy must install, upgrade or uninstall, because its work differs from the base."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path, PurePath

from mission_es.workspace.dependencies import (
    builds,
    manifests,
    patches,
    python,
    removed,
    requirements,
    shared_python,
)
from mission_es.workspace.dependencies.inventory import Dependencies
from mission_es.workspace.files import read_text
from mission_es.workspace.private_copy import PrivateCopy

PythonFor = Callable[[PurePath], str | None]
"""The interpreter to install a manifest's packages with, if there is one."""


class Installs:
    """For the commit that the copy has at this moment."""

    def __init__(self, owners: Dependencies, copy: PrivateCopy) -> None:
        self._owners, self._copy, self._git, self._base = owners, copy, owners.git, owners.base
        self._changes = owners.changes(owners.base, copy.tree)
        paths = [each.path for each in self._changes]
        named = dict.fromkeys([*owners.tracked_manifests, *filter(manifests.is_manifest, paths)])
        included, constraints = requirements.included(copy.path, named if paths else ())
        constraints |= {os.path.join(os.path.dirname(path), "pdm.lock") for path in named}
        every = {*named, *included}
        self._all_python = sorted({*filter(requirements.is_python, named), *included})
        """Python's manifests. The lists below hold only what the work has changed."""
        self._manifests = [path for path in paths if path in every]
        self._python = [path for path in self._manifests if path in self._all_python]
        self._python += sorted(owners.included - every) if paths else []  # no longer included
        self._constraints = [path for path in paths if path in constraints]
        """They choose versions, and add no package."""
        self._patches = list(filter(patches.is_input, paths))
        self._locks = [
            path
            for path in filter(requirements.is_lock, paths)
            if path in every | constraints and PurePath(path) not in owners.unused_locks
        ]
        """Python's, if the owner installs from them."""

    def commands(
        self, python_for: PythonFor, interpreters: Mapping[Path, str], is_new: bool
    ) -> list[str]:
        """`interpreters` are those of the environments that the copy may change."""
        owners, top, unused = self._owners, self._copy.path, self._owners.unused_locks
        commands, last = patches.commands(
            top, self._base, self._patches, owners.tracked_manifests, unused, is_new
        )
        commands += self._uninstall_commands(python_for, interpreters)
        moved = owners.moved_packages(self._copy)
        commands += manifests.install_commands(
            self._git, self._base, top, self._manifests, python_for, moved, unused
        )
        commands += self._upgrade_commands(python_for)
        commands += self._build_commands(python_for)
        return list(dict.fromkeys([*commands, *last, *owners.cmake_builds.values()]))

    def _build_commands(self, python_for: PythonFor) -> Iterator[str]:
        owners = self._owners
        for each in owners.stale_outputs(self._copy):
            yield from each.commands(python_for(PurePath(each.output.name)))
        is_changed = bool(owners.changed_build_inputs(self._copy))
        for path, built in owners.extensions.items():
            program = python_for(PurePath(path)) if is_changed or not built else None
            if command := program and builds.extension_command(owners.project, path, program):
                # No work is to blame for a module that the owner has not built lately either.
                yield command if is_changed else _may_fail(command)

    def _uninstall_commands(
        self, python_for: PythonFor, interpreters: Mapping[Path, str]
    ) -> Iterator[str]:
        """They run before the installs, which bring back what a new dependency needs."""
        if not (self._python or self._locks):
            return
        mentions = self._mentions()
        own = [each.metadata for each in self._owners.distributions]
        for environment, interpreter in interpreters.items():
            if environment.parent.name == ".tox":
                continue  # tox notices for itself, and would not put back what its settings list
            # One that is no manifest's own, such as a second of Hatch's, is for all of them.
            paths = [p for p in mentions.paths if python_for(PurePath(p)) == interpreter]
            sites = python.sites_of(environment)
            if names := removed.packages(*mentions.of(paths), sites, own, mentions.upgraded):
                yield _may_fail(manifests.pip_uninstall(interpreter, names))

    def shared_pythons(
        self, is_private: Callable[[Path], object]
    ) -> tuple[list[shared_python.Interpreter], dict[Path, set[str]]]:
        """Those that need a layer, and the packages to hide in each site that is not private."""
        if not (self._python or self._constraints or self._locks):
            return [], {}

        def is_used(name: str) -> bool:
            word = name.replace("_", "[-_.]")
            search = ("grep", "-qiwIE", "-e", word, self._copy.tree, "--", ":!*.md", ":!*.rst")
            is_in_check = re.search(rf"\b{word}\b", self._owners.check, re.IGNORECASE)
            return bool(is_in_check) or self._git.ask(*search) is not None

        mentions = self._mentions()
        own = [each.metadata for each in self._owners.distributions]
        found = self._owners.shared_interpreters
        shared = [each for each in found if not all(map(is_private, each.sites))]
        hidden: dict[Path, set[str]] = {}
        for each in shared:
            names = removed.packages(*mentions.of([]), each.sites, own, mentions.upgraded, is_used)
            for site in filterfalse(is_private, each.sites):
                hidden.setdefault(site, set()).update(names)
        return shared, hidden

    def _mentions(self) -> removed.Mentions:
        before = {path: requirements.mentioned(path, self._before(path)) for path in self._python}
        now = {p: requirements.mentioned(p, self._now(p)) for p in self._all_python}
        for path in self._locks:
            old = requirements.pins(path, self._before(path))
            # Only what differs counts, since a lock file also has other platforms' packages.
            if new := requirements.pins(path, self._now(path)):
                before[path], now[path] = "\n".join(old - new), "\n".join(new - old)
        moved = removed.moved_elsewhere(self._changes, self._python, self._copy.path)
        return removed.Mentions(before, now, moved)

    def _upgrade_commands(self, python_for: PythonFor) -> Iterator[str]:
        """Give installed packages the versions that the work has constrained or locked.

        `uv sync` leaves the packages of the owner's extras and groups at their old versions.
        """
        for path in self._constraints:
            pins = _installed(self._new_pins(path), self._owners.sites or self._shared_sites())
            if pins and (interpreter := python_for(PurePath(path))):
                yield manifests.pip_install(interpreter, shlex.join(["--", *pins]))
        for lock in map(PurePath, self._manifests):
            if lock.name != "uv.lock" or lock in self._owners.unused_locks:
                continue
            versions = manifests.uv_upgrades(self._git, self._base, self._copy.path, lock)
            wanted = (f"{name}=={version}" for name, version in versions.items())
            pins = _installed(wanted, self._owners.sites or self._shared_sites())
            if pins and (interpreter := python_for(lock)):
                options = ["--directory", f"./{lock.parent}", "--python", interpreter]
                yield shlex.join(["uv", "pip", "install", *options, "--", *pins])

    def shared_upgrade_commands(self, interpreter: str) -> Iterator[str]:
        """For a check that runs a shared Python, although the project has an environment.

        More likely it doesn't, and that Python may be too old for the project. So they may fail.
        """
        changed = (*self._python, *self._constraints, *self._locks)
        wanted = {each for path in changed for each in self._new_pins(path)}
        if pins := _installed(wanted, self._shared_sites()):
            yield _may_fail(manifests.pip_install(interpreter, shlex.join(["--", *pins])))

    def _shared_sites(self) -> list[Path]:
        return [site for each in self._owners.shared_interpreters for site in each.sites]

    def _new_pins(self, path: str) -> set[str]:
        texts = (requirements.mentioned(path, t) for t in (self._before(path), self._now(path)))
        before, now = (requirements.pins(path, text) for text in texts)
        return now - before

    def digest(self) -> str:
        paths = [*self._manifests, *self._constraints, *self._patches]
        paths += self._owners.changed_build_inputs(self._copy)
        stale = self._owners.stale_outputs(self._copy)
        paths += sorted({path for each in stale for path in each.changed_sources})
        return manifests.digest(self._copy.path, paths)

    def _before(self, path: str) -> str:
        return manifests.text_at(self._git, self._base, path)

    def _now(self, path: str) -> str:
        return read_text(self._copy.path, path)


def _installed(wanted: Iterable[str], sites: Iterable[Path]) -> list[str]:
    names = set(map(requirements.name_of_record, requirements.records(sites)))
    return sorted(each for each in wanted if requirements.name_in(each) in names)


def _may_fail(command: str) -> str:
    return f"{{ {command}; }} || true"
