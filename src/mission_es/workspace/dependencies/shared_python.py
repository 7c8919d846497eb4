"""A Python that a copy may not change: the system's, a version manager's, or a shared conda's.

Once the work changes Python's manifests, the copy gets a layer over it, in its scratch space:

sites/  for each of the owner's `site-packages`, links to all but the removed packages
env/    a virtualenv that imports from those, and takes the installs. It is also the user base.

A program that starts the owner's interpreter itself, as `pytest` does, is led there by
`redirect/sitecustomize.py`. That is loaded both from PYTHONPATH and from the user base, since a
check may set the one or switch off the other.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from mission_es.workspace.dependencies import python, requirements
from mission_es.workspace.files import delete, is_directory, read_text
from mission_es.workspace.placing import clear_way, write_afresh

REDIRECT = Path(__file__).with_name("redirect")
_ASK_LIMIT_S = 20
_DESCRIBE = (
    "import site, sys; print(sys.executable, 'python%d.%d' % sys.version_info[:2], "
    "site.getuserbase(), site.getusersitepackages(), *site.getsitepackages(), sep='\\0', end='')"
)
_NAME = re.compile(r"python[\d.]*")
_FIRST_LINE = re.compile(rf"#! *(/\S*/{_NAME.pattern})\s")
_MAX_FIRST_LINE_BYTES = 256
_SYSTEM_SITES = re.compile(r"include-system-site-packages *= *true", re.IGNORECASE)
_MODULE_SUFFIX = re.compile(r"\.pyc?$|(\.[\w-]+)?\.so$")


class Interpreter(NamedTuple):
    name: str
    """The command that starts it."""
    executable: Path
    library: str
    """Such as `python3.12`."""
    user_base: Path
    user_site: Path
    sites: list[Path]
    """All that it imports from, in order."""


def interpreters(project: Path, check: str, variables: Mapping[str, str]) -> Iterator[Interpreter]:
    """Those that the check may run, the likeliest first."""
    words = [word for word in re.findall(r"[\w./+-]+", check) if word[0] == "/" or "/" not in word]
    found = (shutil.which(w, path=variables.get("PATH")) for w in (*words, "python", "python3"))
    programs = [Path(each) for each in dict.fromkeys(found) if each]
    named = [each for each in programs if _NAME.fullmatch(each.name)]
    for script in (each.resolve() for each in programs):
        line = _FIRST_LINE.match(read_text(script.parent, script.name, _MAX_FIRST_LINE_BYTES))
        # A tool with a virtualenv of its own has none of the project's packages.
        if line and not (Path(line[1]).parent.parent / "pyvenv.cfg").exists():
            named.append(Path(line[1]))
    for program in dict.fromkeys(named):
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            yield _described(program, project, variables)


def _described(program: Path, project: Path, variables: Mapping[str, str]) -> Interpreter:
    """Asked in the project, since a version manager chooses the interpreter by the directory."""
    printed = subprocess.check_output(
        [program, "-I", "-S", "-c", _DESCRIBE],
        cwd=project,
        env=variables,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=_ASK_LIMIT_S,
    )
    executable, library, base, user, *sites = map(Path, os.fsdecode(printed).split("\0"))
    if not variables.get("PYTHONNOUSERSITE"):
        sites.insert(0, user)
    if settings := read_text(prefix := executable.parent.parent, "pyvenv.cfg"):
        sites = python.sites_of(prefix) + (sites if _SYSTEM_SITES.search(settings) else [])
    real = dict.fromkeys(site.resolve() for site in sites if site.is_dir())
    return Interpreter(program.name, executable.resolve(), library.name, base, user, list(real))


class PythonLayer:
    """A worker can write in it, so nothing here follows a link."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self.path = scratch, scratch / "python"
        # Pip would uninstall through the links, if they were within the virtualenv.
        self._environment, self._sites = self.path / "env", self.path / "sites"

    def exists(self) -> bool:
        return is_directory(self.path)

    @property
    def interpreter(self) -> str | None:
        return str(self._environment / "bin/python") if self.exists() else None

    def variables(self, path: str, activate: bool) -> dict[str, str]:
        """`path` is the PATH so far. `REDIRECT` belongs on PYTHONPATH too."""
        found = {"PRIVATE_PYTHON": str(self.path), "PYTHONUSERBASE": str(self._environment)}
        if activate:
            found["VIRTUAL_ENV"] = str(self._environment)
            found["PATH"] = f"{self._environment / 'bin'}{os.pathsep}{path}"
        return found

    def make(self, shared: list[Interpreter], removed: Mapping[Path, Collection[str]]) -> None:
        """`removed` has the packages to leave out, for each site. What was installed stays."""
        delete(self._place(self._sites))
        for site, names in removed.items():
            records = requirements.records([site])
            gone = [each for each in records if requirements.name_of_record(each) in names]
            kept = _owned(set(records) - set(gone)) if gone else set()
            _link_all_but(site, self._place(self._view(site)), PurePath(), _owned(gone), kept)
        first = shared[0]
        own = PurePath("lib", first.library, "site-packages")
        users = {own: first.user_base / own}
        for each in shared:  # any other Python must still find the owner's user site
            for site in (*python.sites_of(each.user_base), each.user_site):
                users[site.relative_to(each.user_base)] = site
        views = [str(self._view(site)) for site in first.sites if site in removed]
        for place, user in users.items():
            is_own = f"os.path.samefile(sys.prefix, {str(self._environment)!a})"
            sites = f"{views!a} if {is_own} else [{str(user)!a}]"
            code = f"import os, site, sys; list(map(site.addsitedir, {sites}))\n"
            self._write(place / "_private_copy.pth", code)
            self._link(place / "usercustomize.py", REDIRECT / "sitecustomize.py")
        self._make_virtualenv(shared)

    def _make_virtualenv(self, shared: list[Interpreter]) -> None:
        executable = shared[0].executable
        settings = f"home = {executable.parent}\ninclude-system-site-packages = false\n"
        self._write("pyvenv.cfg", settings)
        self._link("lib64", Path("lib"))
        for name in {"python", *(each.name for each in shared if each.executable == executable)}:
            self._link(f"bin/{name}", executable)
        for name in ("pip", "pip3"):  # the owner's would install where no link leads
            self._write(f"bin/{name}", '#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
            (self._environment / "bin" / name).chmod(0o700)

    def _view(self, site: Path) -> Path:
        """`redirect/sitecustomize.py` has the same rule."""
        return Path(f"{self._sites}{site}.kept")

    def _place(self, path: Path) -> Path:
        return clear_way(self._scratch, path.relative_to(self._scratch))

    def _write(self, path: str | PurePath, text: str) -> None:
        place = (self._environment / path).relative_to(self._scratch)
        write_afresh(self._scratch, place, os.fsencode(text))

    def _link(self, path: str | PurePath, target: Path) -> None:
        delete(link := self._place(self._environment / path))
        link.symlink_to(target)


def _owned(records: Iterable[Path]) -> set[str]:
    """The packages' files and the directories above those, with no suffix after a module."""
    paths: set[str] = set()
    for record in records:
        files = python.recorded(record)
        if not files:  # as with Debian's packages
            name = requirements.name_of_record(record)
            files = [*read_text(record, "top_level.txt").split(), name, name.replace("_", "/")]
        for path in (record.name, *files):
            while path and (bare := _MODULE_SUFFIX.sub("", path)) not in paths:
                paths.add(bare)
                path = path.rpartition("/")[0]
    return paths


def _link_all_but(site: Path, view: Path, below: PurePath, gone: set[str], kept: set[str]) -> None:
    """A directory that both have files in, such as a namespace's, is linked entry by entry."""
    (view / below).mkdir()
    for path in (below / name for name in os.listdir(site / below)):
        bare = _MODULE_SUFFIX.sub("", str(path))
        if bare in gone and bare in kept and (site / path).is_dir():
            _link_all_but(site, view, path, gone, kept)
        elif bare not in gone or bare in kept:
            (view / path).symlink_to(site / path)
