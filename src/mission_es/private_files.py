"""The state directory is for its user alone."""

import os
from pathlib import Path
from typing import IO

from mission_es.domain.refusal import Refusal


def open_private(path: Path, mode: str) -> IO[str]:
    """Open a file of the state directory, or of a folder in it, that only this user may read."""
    try:
        for directory in (path.parent.parent, path.parent):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return open(path, mode, encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600))
    except OSError as error:
        raise Refusal("store-unavailable", f"Can't write {path}: {error.strerror}.") from None
