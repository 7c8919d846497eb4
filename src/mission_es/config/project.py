"""Finding the project that a directory belongs to, and its files, without starting git."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_INSTALLED = {".git", "node_modules", "site-packages", "__pycache__"}
_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}


def checkout_top(directory: Path) -> Path | None:
    """The top of the git checkout that the directory is in."""
    places = (directory, *directory.parents)
    return next((each for each in places if os.path.exists(each / ".git")), None)


def own_files(top: Path, nested_checkouts: bool = True) -> Iterator[os.DirEntry[str]]:
    """Nearest first, and not within dependencies or caches."""
    directories, stops = [str(top)], _MARKERS if nested_checkouts else {*_MARKERS, ".git"}
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as listing:
            entries = {entry.name: entry for entry in listing}
            if stops.isdisjoint(entries) or directory is directories[0]:
                for name, entry in entries.items():
                    if not entry.is_dir(follow_symlinks=False):
                        yield entry
                    elif name not in _INSTALLED:
                        directories.append(entry.path)
