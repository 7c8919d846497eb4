"""A project's `.env` files. They are read only to keep their secrets from spreading."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mission_es.config.project import checkout_top

_ASSIGNMENT = re.compile(
    r"""^[\ufeff \t]*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))""", re.MULTILINE
)
_EXAMPLES = (".example", ".sample", ".template", ".dist")
_INSTALLED = {".git", "node_modules", "site-packages", "__pycache__"}
_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
MAX_ENTRIES_IN_REPOSITORY = 1_000_000
MAX_ENTRIES_ELSEWHERE = 10_000
"""A directory outside git may be anything, even the home directory."""
_REST_PER_SEARCH = 100
"""A search is not repeated for this many times as long as it took, whatever the project's size."""
_MAX_REMEMBERED = 256

_searches: dict[Path, tuple[float, list[Path]]] = {}
"""For each project: until when its last search holds, and the files that it found."""


def files_for(directory: Path, search: bool = False) -> Iterator[tuple[str, dict[str, str]]]:
    """The path and the variables of each in the directory's project. `search`: look everywhere."""
    top, began = checkout_top(directory) or directory, time.monotonic()
    until, found = _searches.get(top, (began, []))
    if search or until <= began:
        found = list(_search(top))
        if len(_searches) >= _MAX_REMEMBERED:
            _searches.clear()
        _searches[top] = began + (time.monotonic() - began) * _REST_PER_SEARCH, found
    for file in {*found, *directory.glob(".env*"), *top.glob(".env*")}:
        with suppress(OSError):
            if file.is_file() and not file.name.endswith(_EXAMPLES):
                assigned = _ASSIGNMENT.findall(os.fsdecode(file.read_bytes()))
                yield str(file.relative_to(top)), {k: "".join(value) for k, *value in assigned}


def _search(top: Path) -> Iterator[Path]:
    """Nearest first, and not within dependencies or caches."""
    in_repository, directories = os.path.exists(top / ".git"), [str(top)]
    left = MAX_ENTRIES_IN_REPOSITORY if in_repository else MAX_ENTRIES_ELSEWHERE
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as listing:
            entries = {entry.name: entry for entry in listing}
            if not _MARKERS.isdisjoint(entries) or (".git" in entries and not in_repository):
                continue
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    directories += [entry.path] * (name not in _INSTALLED)
                elif name.startswith((".env", ".dev.vars")) or name.endswith(".env"):
                    yield Path(entry)
            if (left := left - len(entries)) < 0:
                return
