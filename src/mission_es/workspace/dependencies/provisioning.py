"""How a private copy comes to look like the owner's checkout, with their dependencies on top.

with mounts and overlays  the copy is at the project's path; dependencies are copy-on-write
with mounts alone         the copy is at the project's path; dependencies are cloned
without mounts            the copy stays where it is; dependencies are cloned and repointed
"""

import hashlib
import os
import re
import shlex
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath

from mission_es.domain.access import Host
from mission_es.workspace import ignored
from mission_es.workspace.dependencies import (
    builds,
    entry_points,
    generated,
    manifests,
    python,
    relocation,
)
from mission_es.workspace.dependencies.installs import Installs
from mission_es.workspace.dependencies.inventory import Dependencies
from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.dependencies.shared_python import REDIRECT, PythonLayer
from mission_es.workspace.files import delete, is_directory, is_reachable, read_text
from mission_es.workspace.mounts import Mount, MountSupport, layer_for
from mission_es.workspace.placing import (
    clear_way,
    clone_tree,
    is_free_of_links,
    write_afresh,
)
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.secret_patterns import without_logins

_INSTALLED = "installed"
"""In a copy's scratch space: the digest of the manifests for which an install has run."""
_FOLLOWED = "followed"
"""In a copy's scratch space: the tree that the installed copies of its files are in step with."""
_LONG_AGO_S = 400_000_000
"""The time that generated files get, so that `make` takes them for older than any source."""


class ProvisionedCopy:
    def __init__(
        self, copy: PrivateCopy, dependencies: Dependencies, support: MountSupport
    ) -> None:
        self._copy, self._dependencies, self._support = copy, dependencies, support
        self._project, self._python_layer = dependencies.project, PythonLayer(copy.scratch)

    def provide(self) -> None:
        """Once, on a copy that has nothing but its commit."""
        stale = {
            p for each in self._dependencies.stale_outputs(self._copy) for p in each.output.paths
        }
        for path in self._dependencies.found.files:
            if path not in stale:
                self._copy_file(self._project / path, path)
        if not self._dependencies.changed_build_inputs(self._copy):
            for path, built in self._dependencies.extensions.items():
                if built:
                    self._copy_file(built, path)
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
        for path in stale:
            self._put(self._owners(path), None)
        for install in self._dependencies.stale_installs:
            self._make_editable(install)
        for place, content in self._dependencies.rewritten:
            self._put(place, content, relocated=True)
        for directory in self._outside():
            if directory.name == "node_modules" and not self._support.bubblewrap:
                # Node looks in the directories above the code, so also above the copy.
                delete(link := self._copy.place / directory.name)
                link.symlink_to(self._clone_of(directory))
        self._provide_build_settings()
        self.follow_commit()

    def _provide_build_settings(self) -> None:
        """For the commands that configure the builds. They hold no compiled code."""
        for directory in self._dependencies.cmake_builds:
            path = f"{directory}/{builds.CMAKE_CACHE}"
            if is_free_of_links(self._copy.path, directory):
                text = without_logins(self.seen_inside(read_text(self._project, path)))
                write_afresh(self._copy.path, path, os.fsencode(text))

    def follow_commit(self) -> None:
        self._follow_own_files()
        self._follow_shared_python(Installs(self._dependencies, self._copy))

    def _follow_shared_python(self, installs: Installs) -> None:
        shared, hidden = installs.shared_pythons(self._holder)
        if shared:
            self._python_layer.make(shared, hidden)
        else:
            delete(self._python_layer.path)

    def _follow_own_files(self) -> None:
        """Bring what was installed from the project's own files in step with the copy's."""
        dependencies, top = self._dependencies, self._copy.path
        if not (dependencies.installed_copies or dependencies.distributions):
            return
        since = read_text(self._copy.scratch, _FOLLOWED)
        changed = dependencies.changed_paths(self._copy, since)
        for each in dependencies.installed_copies:
            paths = {path for path in changed if PurePath(path).is_relative_to(each.source)}
            for built in each.built if paths else ():
                self._put(each.place / built, self._project / each.source / built)
            for path in sorted(paths if since else paths | each.outdated):
                text = read_text(top, path) if os.path.isfile(top / path) else None
                link = self._project / path if os.path.islink(top / path) else None
                self._put(each.place / os.path.relpath(path, each.source), link or text)
        for own in dependencies.distributions:
            if any(str(PurePath(own.root, name)) in changed for name in entry_points.MANIFESTS):
                for place, content in entry_points.updated(own, self._project, top):
                    self._put(place, content)
            changes = dependencies.changes(dependencies.base, self._copy.tree) if own.origin else []
            for source in python.moved_sources(own.root, changes):
                site = own.metadata.parent
                self._make_editable(python.StaleInstall(site, [], self._project / source))
        write_afresh(self._copy.scratch, _FOLLOWED, self._copy.tree.encode())

    def undo_install(self, setup: str | None) -> None:
        """An install may mend the commit, as by updating a lock file, which no check may see.

        The owner's `setup` may mean to regenerate or patch files, so of those only the locks count.
        """
        git, only = self._copy.git, manifests.lock_files(setup) if setup else []
        if changed := git.paths("diff-files", "--name-only", "--ignore-submodules", "--", *only):
            git.paths("checkout-index", "--force", "--index", "--stdin", feed=changed)

    def left_out(self) -> list[str]:
        """The ignored paths of the owner's checkout that the copy lacks."""
        paths = self._dependencies.found.left_out
        absent = [path for path in paths if not os.path.lexists(self._copy.path / path)]
        return [*absent, *(each.output.name for each in self._not_made_again())]

    def explain_stale(self) -> str:
        """Why the copy lacks generated files that the owner has. Empty if it lacks none."""
        return generated.explain(self._not_made_again())

    def _not_made_again(self) -> list[generated.Stale]:
        def is_there(path: str) -> bool:
            file = self._copy.path / path
            if holder := self._holder(place := self._owners(path)):
                file = self._written_to(holder) / place.relative_to(holder)
            # A generator that fails leaves an empty file behind its `>`.
            return is_directory(file) or bool(read_text(file.parent, file.name, 1))

        stale = self._dependencies.stale_outputs(self._copy)
        return [s for s in stale if s.output.paths and not any(map(is_there, s.output.paths))]

    def _owners(self, path: str) -> Path:
        return Path(os.path.normpath(self._project / path))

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
        if self._python_layer.exists():
            yield Mount("write", self._python_layer.path, self._python_layer.path)
        if not mounted:
            yield Mount("read", copy.scratch / "bin", copy.scratch / "bin")

    def seen_inside(self, text: str) -> str:
        """A path of the owner's, or a text with such paths, as a process in the copy needs it."""
        return text if self._support.bubblewrap else self._relocation.text(text)

    def variables(
        self, given: Mapping[str, str], reaches: Callable[[Host], bool]
    ) -> dict[str, str]:
        given = {**given, **self._dependencies.other_checkouts.search_paths(given)}
        variables = {name: self.seen_inside(value) for name, value in given.items()}
        for each in self._dependencies.environments:
            if each.parent.parts[-2:] == ("pypoetry", "virtualenvs"):  # wherever caches are inside
                variables.setdefault("POETRY_VIRTUALENVS_PATH", str(each.parent))
        indexes = self._dependencies.uv_indexes
        if indexes is not None and not any(map(reaches, [Host("*"), *indexes])):
            # A copy's files are new, so `uv run` would build the project again, from its index.
            variables.setdefault("UV_NO_SYNC", "1")
        unchanged = (
            each
            for each in self._dependencies.stale_installs
            if each.source and not self._holder(each.site)
        )
        first = [self.seen_inside(str(install.source)) for install in unchanged]
        if not self._support.bubblewrap:
            if self._dependencies.linked_programs:
                variables["PATH"] = f"{self._copy.scratch / 'bin'}{os.pathsep}{variables['PATH']}"
            variables |= relocation.redirect_variables(self._project, self._copy.path)
        if self._python_layer.exists():
            activate = not self._private_environments()
            variables |= self._python_layer.variables(variables.get("PATH", os.defpath), activate)
        if self._python_layer.exists() or not self._support.bubblewrap:
            first.insert(0, str(REDIRECT))
        if first:
            path = filter(None, [*first, variables.get("PYTHONPATH")])
            variables["PYTHONPATH"] = os.pathsep.join(path)
        return variables

    def pending_installs(self, confined: bool, is_new: bool) -> list[str]:
        """The commands that install what the copy declares anew, unless they have run for it."""
        done, installs = self._copy.scratch / _INSTALLED, Installs(self._dependencies, self._copy)
        if done.exists() and done.read_text() == installs.digest():
            return []
        private = self._private_environments()
        interpreters = {each: self.seen_inside(str(each / "bin" / "python")) for each in private}

        def python_for(manifest: PurePath) -> str | None:
            """Outside a sandbox, pip gets no interpreter whose packages are the owner's own."""
            beside = [each for each in private if each.parent == self._project / manifest.parent]
            if environment := next(iter(beside + private), None):
                return interpreters[environment]
            return self._python_layer.interpreter or ("python3" if confined else None)

        commands = installs.commands(python_for, interpreters, is_new)
        if private and (shared := self._python_layer.interpreter):
            commands += installs.shared_upgrade_commands(shared)
        maven = self._dependencies.maven_install
        if maven and confined and self._support.overlays:  # only then is ~/.m2 the copy's own
            commands += [maven] if self._dependencies.changed_paths(self._copy) else []
        top = shlex.quote(self.seen_inside(str(self._project)))
        return [f"cd {top} && {command}" for command in commands]

    def mark_installed(self) -> None:
        installs = Installs(self._dependencies, self._copy)
        self._follow_shared_python(installs)  # the owner's `setup` may have installed into that
        self._copy.scratch.mkdir(parents=True, exist_ok=True)
        (self._copy.scratch / _INSTALLED).write_text(installs.digest())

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

    def _private_environments(self) -> list[Path]:
        return list(filter(self._is_private, self._dependencies.environments))

    def _clone_of(self, directory: Path) -> Path:
        if directory.is_relative_to(self._project):
            return self._copy.path / self._inside(directory)
        return layer_for(self._copy.scratch, directory) / directory.name

    def _inside(self, directory: Path) -> PurePath:
        """Where in the copy a directory of the project belongs: it moves with its package."""
        path = directory.relative_to(self._project)
        if path.parent in self._moved and not python.is_environment(directory):
            return self._moved[path.parent] / path.name
        return path

    @cached_property
    def _moved(self) -> dict[PurePath, PurePath]:
        return self._dependencies.moved_packages(self._copy)

    def _is_overlaid(self, directory: Path) -> bool:
        return self._support.overlays and directory not in self._dependencies.small

    def _directories(self) -> Iterator[Path]:
        """Not those in whose place the commit has something else."""
        for directory in filter(self._is_private, self._dependencies.directories):
            if directory.is_relative_to(self._project):
                inside = self._inside(directory)
                place = self._copy.path / inside
                if not is_free_of_links(self._copy.path, inside) or place.exists():
                    continue
                if self._is_of_removed_package(directory, inside):
                    continue
            if directory.is_dir():
                yield directory

    def _is_of_removed_package(self, directory: Path, inside: PurePath) -> bool:
        name = "composer.json" if (directory / "autoload.php").exists() else "package.json"
        if not (directory.parent / name).exists():
            return False
        changes = self._dependencies.changes(self._dependencies.base, self._copy.tree)
        is_deleted = any(c.path == str(inside.with_name(name)) and not c.new for c in changes)
        if is_deleted and (directory.name == "node_modules" or name == "composer.json"):
            return True
        return not (self._copy.path / inside.parent).is_dir()

    def _overlay(self, directory: Path) -> Iterator[Mount]:
        layer, upper, target = layer_for(self._copy.scratch, directory), None, directory
        if directory.is_relative_to(self._project):
            target = self._project / self._inside(directory)
            if not is_free_of_links(self._copy.path, self._inside(directory)):
                return
            # What a worker writes among data or vendored code may be work, so it goes to the copy.
            upper = None if ignored.is_installed(directory) else self._clone_of(directory)
        if layer.is_dir() and directory.is_dir():
            yield Mount("overlay", directory, target, layer, upper)

    def _copy_file(self, source: Path, path: str) -> None:
        target = self._copy.path / path
        if os.path.lexists(target) or not is_free_of_links(self._copy.path, path):
            return
        with suppress(FileNotFoundError):  # the owner has removed it since
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                target.symlink_to(self.seen_inside(str(source.resolve())))
            else:
                shutil.copy(source, target)
                os.utime(target, (_LONG_AGO_S, _LONG_AGO_S))

    def _holder(self, place: Path) -> Path | None:
        """The dependency directory that has the place, if this copy may change that directory."""
        private = filter(self._is_private, self._dependencies.directories)
        return next(filter(place.is_relative_to, private), None)

    def _written_to(self, holder: Path) -> Path:
        """Where the copy's changes to a dependency directory lie."""
        if self._is_overlaid(holder) and (
            ignored.is_installed(holder) or holder in self._outside()
        ):
            return layer_for(self._copy.scratch, holder) / "upper"
        return self._clone_of(holder)

    def _make_editable(self, install: python.StaleInstall) -> None:
        for module in install.modules:
            self._put(install.site / module, None)
        if install.source:
            name = hashlib.sha256(os.fsencode(install.source)).hexdigest()[:8]
            path = install.site / f"_private_copy_{name}.pth"
            self._put(path, f"{install.source}\n", relocated=True)

    def _put(self, place: Path, content: str | Path | None, relocated: bool = False) -> None:
        """Give the copy its own text or link for a file among the dependencies, or remove that."""
        if (holder := self._holder(place)) is None:
            return
        top, is_overlaid = self._written_to(holder), self._is_overlaid(holder)
        if holder.is_relative_to(self._project) and not is_reachable(
            self._copy.path, f"{self._inside(holder)}/any"
        ):
            return
        top.mkdir(parents=True, exist_ok=True)
        delete(file := clear_way(top, place.relative_to(holder)))
        if isinstance(content, Path):
            file.symlink_to(self.seen_inside(str(content)))
        elif content is not None:
            first, _, code = content.partition("\n")
            if relocated:
                content = self.seen_inside(content)
            elif place.parent == holder / "bin" and re.match("#!.*python", first):
                interpreter = self.seen_inside(str(place.with_name("python")))
                content = relocation.python_script(interpreter, code)
            file.write_bytes(os.fsencode(content))
            file.chmod(0o755)
        elif is_overlaid:
            os.mknod(file, stat.S_IFCHR, 0)  # how an overlay marks a deleted file
