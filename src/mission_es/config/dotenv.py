"""A project's `.env` files. They are read only to keep their secrets from spreading."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ASSIGNMENT = re.compile(
    r"""^[\ufeff \t]*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))""", re.MULTILINE
)
_EXAMPLES = (".example", ".sample", ".template", ".dist")


def files_for(directory: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The name and the variables of each, in the directory and at the top of its repository."""
    tops = (each for each in (directory, *directory.parents) if os.path.exists(each / ".git"))
    for place in {directory, next(tops, directory)}:
        for file in place.glob(".env*"):
            with suppress(OSError):
                if file.is_file() and not file.name.endswith(_EXAMPLES):
                    found = _ASSIGNMENT.findall(os.fsdecode(file.read_bytes()))
                    yield file.name, {name: "".join(value) for name, *value in found}
