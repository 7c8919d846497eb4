"""Finding the project that a directory belongs to, and its files, without starting git."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_INSTALLED = {".git", "node_modules", "site-packages", "__pycache__"}
_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}


def checkout_top(directory: Path) -> Path | None:
    """The top of the git checkout that the directory is in."""
    places = (directory, *directory.parents)
    return next((each for each in places if os.path.exists(each / ".git")), None)


def shared_directory_problem(directory: str, variables: Mapping[str, str]) -> str | None:
    """A worker in place gets all of its directory, and these are no one project's."""
    shared = {
        "/": "the whole machine",
        **dict.fromkeys(("/tmp", "/var/tmp"), "other programs' temporary files"),
        variables.get("HOME") or str(Path.home()): "your whole home directory",
    }
    for place, what in shared.items():
        if os.path.realpath(place) == os.path.realpath(directory):
            return f"A mission in {directory} could read and change {what}."
    return None


def own_files(top: Path, nested_checkouts: bool = True) -> Iterator[os.DirEntry[str]]:
    """Nearest first, and not within dependencies or caches."""
    for entries in _listings(top, _MARKERS if nested_checkouts else {*_MARKERS, ".git"}):
        yield from (each for each in entries.values() if not each.is_dir(follow_symlinks=False))


def checkouts(top: Path) -> list[Path]:
    """The git checkouts at and below a directory, submodules too."""
    return [Path(each[".git"]).parent for each in _listings(top, _MARKERS) if ".git" in each]


def _listings(top: Path, stops: set[str]) -> Iterator[dict[str, os.DirEntry[str]]]:
    """Each directory's entries by name. Below the top, one with any of `stops` is left out."""
    directories = [str(top)]
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as listing:
            entries = {entry.name: entry for entry in listing}
            if stops.isdisjoint(entries) or directory is directories[0]:
                yield entries
                own = (entries[name] for name in entries if name not in _INSTALLED)
                directories += (each.path for each in own if each.is_dir(follow_symlinks=False))
