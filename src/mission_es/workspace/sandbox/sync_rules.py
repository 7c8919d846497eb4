"""Which files pass between a directory outside git and its synced copy."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from stat import S_ISLNK
from typing import BinaryIO, NamedTuple

from mission_es.domain import access
from mission_es.workspace import ignored
from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.globs import any_of
from mission_es.workspace.sandbox import in_place, secret_files
from mission_es.workspace.secret_patterns import holds_secret, is_secret_name
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp
from mission_es.workspace.sync.two_way import DRAFT
from mission_es.workspace.trees import directories_above


class Limit(NamedTuple):
    files: int
    gibibytes: int
    counted: str


OWN_LIMIT = Limit(50_000, 2, "without its dependencies and builds")
TOTAL_LIMIT = Limit(250_000, 20, "in all")
_NOT_SYNCED = any_of(".*.sw[a-p] .#* " + " ".join(ignored.TOOL_CACHES), ignore_case=False)
"""Editors' swap files, which may hold a secret file's text, and caches."""
_OF_A_PROJECT = any_of("readme* pyproject.toml requirements*.txt *.ipynb")
_IN_A_PACKAGE = re.compile(r"(^|/)(node_modules(/@[^/]+)?|site-packages)/[^.@/][^/]*/")
_HISTORY = ("objects", "refs", "logs", "head", "index", "packed-refs", "shallow")
"""The part of a `.git` directory that makes git run nothing."""


def within(top: Path, places: Iterable[str | Path]) -> set[str]:
    return {os.path.relpath(os.path.realpath(place), top) for place in places}


def is_never_synced(path: str, private: Collection[str]) -> bool:
    name = path.rpartition("/")[2]
    if path in private or name == "__pycache__" or name.startswith(DRAFT):
        return True
    # Some packages are published with such files, which must go when the package does.
    return bool(_NOT_SYNCED.match(name)) and not ignored.installed_directories([path])


def _is_dependency(path: str, entry: os.DirEntry[str], private: Collection[str]) -> bool:
    """Whether only a package manager or a compiler filled it, so that it is best cloned whole."""
    if not entry.is_dir(follow_symlinks=False) or any(p.startswith(f"{path}/") for p in private):
        return False
    place = Path(entry)
    is_build = os.path.lexists(place / ignored.CACHE_TAG)
    return _is_only_installed(place) or (is_build and not _has_own_files(place))


def _is_only_installed(place: Path) -> bool:
    is_named = place.name in ignored.INSTALL_DIRECTORIES
    return is_named or (ignored.is_installed(place) and not _has_own_files(place))


def _is_git_config(path: str) -> bool:
    return f"/{path}".endswith("/.git/config")


def _has_own_files(place: Path) -> bool:
    """After `python -m venv .`, a project's own files lie beside the installed ones."""
    kinds = (ignored.SOURCE_CODE.match, _OF_A_PROJECT.match, is_secret_name)
    with suppress(OSError):
        return any(is_kind(name) for name in os.listdir(place) for is_kind in kinds)
    return False


def scan_own(
    top: Path, private: Collection[str], dependencies: list[str]
) -> Iterator[tuple[str, Stamp]]:
    """The directories of dependencies that it leaves out are added to the list."""

    def skips(path: str, entry: os.DirEntry[str]) -> bool:
        if is_never_synced(path, private):
            return True
        if is_left_out := _is_dependency(path, entry, private):
            dependencies.append(path)
        return is_left_out

    return Side(top).scan(skips)


def size_problem(directory: Path, home: Path) -> str | None:
    """Its walk ends at the first limit that is passed."""
    dependencies: list[str] = []
    own = scan_own(directory, within(directory, [home]), dependencies)
    others = (
        each for path in dependencies for each in Side(directory / path).scan(lambda *_: False)
    )
    count = size = 0
    for limit, found in ((OWN_LIMIT, own), (TOTAL_LIMIT, others)):
        for _, stamp in found:
            count, size = count + 1, size + stamp.size
            if count > limit.files or size > limit.gibibytes * 1024**3:
                most = f"{limit.files:,} files" if count > limit.files else f"{limit.gibibytes} GiB"
                return f"{directory} has more than {most} {limit.counted}, too much to copy."
    return None


class SyncRules:
    """The owner's secrets don't enter the copy. What their tools would run doesn't leave it."""

    def __init__(
        self,
        top: Path,
        copy: Path,
        allow: Sequence[str],
        owners: Mapping[str, Stamp],
        relocation: Relocation | None,
    ) -> None:
        self._top, self._allow, self._owners, self._relocation = top, allow, owners, relocation
        self._editable = [top / path for path in access.targets(allow, "edit")]
        self._is_install = cache(
            lambda path: any(_is_only_installed(s / path) for s in (top, copy))
        )
        self.withheld: set[str] = set()
        """The settings that the worker has changed."""

    def may_be_secret(self, path: str) -> bool:
        """By its name. A package's own files never are, though some have keys for their tests."""
        names = (f"{self._top}/{path}", *self._links.get(path, ()))
        return _is_git_config(path) or (
            not _IN_A_PACKAGE.search(path) and any(map(secret_files.may_be, names))
        )

    def may_enter(self, path: str, file: BinaryIO) -> bool:
        if not self.may_be_secret(path):
            return True
        place = self._top / path
        names = [each for each in (place, *self._links.get(path, ())) if secret_files.may_be(each)]
        text = os.fsdecode(file.read(secret_files.MAX_BYTES_READ))
        if any(secret_files.is_secret(each, text) for each in names) or (
            _is_git_config(path) and holds_secret(text)
        ):
            return not secret_files.not_allowed([place], self._top, self._allow)
        return True

    def adapt(self, draft: Path, path: str) -> None:
        """Where the copy lies at another path, links and installed scripts must name that."""
        if self._relocation:
            self._relocation.repoint_draft(draft, self._top / path)

    def install_of(self, path: str) -> str | None:
        """Two installs that are merged file by file would leave a mix of two versions."""
        for directory in sorted(directories_above(path), key=len):
            if self._is_install(directory):
                inner = path.removeprefix(directory).replace("/.pnpm/", "/")
                return None if "/." in inner else directory  # such as `.cache` and `.vite`
        return None

    def may_leave(self, path: str, stamp: Stamp | None) -> bool:
        if self.is_protected(path):
            self.withheld |= set() if stamp == DIRECTORY else {path}
            return False
        _, is_in_git, inner = f"/{path}/".lower().partition("/.git/")
        is_history = inner.partition("/")[0] in _HISTORY if inner else stamp == DIRECTORY
        return not (is_in_git and stamp) or is_history or self._is_editable(path)

    def is_protected(self, path: str) -> bool:
        return path.partition("/")[0].lower() in in_place.SETTINGS and not self._is_editable(path)

    def _is_editable(self, path: str) -> bool:
        """An entry for the directory or a place above it says nothing of its settings."""
        named = (each for each in self._editable if not self._top.is_relative_to(each))
        return any(map((self._top / path).is_relative_to, named))

    @cached_property
    def _links(self) -> dict[str, list[Path]]:
        """By the path of a file, the links that lead to it. Their names count for it too."""
        found: dict[str, list[Path]] = {}
        for link in (self._top / path for path, s in self._owners.items() if S_ISLNK(s.mode)):
            found.setdefault(os.path.relpath(os.path.realpath(link), self._top), []).append(link)
        return found
