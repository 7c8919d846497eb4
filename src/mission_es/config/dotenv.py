"""A project's `.env` files. They are read only to keep their secrets from spreading."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mission_es.config.project import checkout_top, own_files

_ASSIGNMENT = re.compile(
    r"""^[\ufeff \t]*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))""", re.MULTILINE
)
EXAMPLES = (".example", ".sample", ".template", ".dist")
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
            if file.is_file() and not file.name.endswith(EXAMPLES):
                yield str(file.relative_to(top)), parse(os.fsdecode(file.read_bytes()))


def is_dotenv(name: str) -> bool:
    return name.startswith((".env", ".dev.vars")) or name.endswith(".env")


def parse(text: str) -> dict[str, str]:
    return {name: "".join(value) for name, *value in _ASSIGNMENT.findall(text)}


def _search(top: Path) -> Iterator[Path]:
    in_repository = os.path.exists(top / ".git")
    most = MAX_ENTRIES_IN_REPOSITORY if in_repository else MAX_ENTRIES_ELSEWHERE
    entries = islice(own_files(top, nested_checkouts=in_repository), most)
    return (Path(entry) for entry in entries if is_dotenv(entry.name))
