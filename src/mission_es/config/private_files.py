"""Writing files in the state directory (the `home` setting), which only its user may read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mission_es.domain.refusal import Refusal


def kept_directory(home: Path, mission: str) -> Path:
    """For the files that a mission replaced, or made and could not deliver."""
    return home / "kept" / mission


def open_private(path: Path, mode: str) -> IO[str]:
    """Open a file of the state directory, or of a folder in it, that only this user may read."""
    with writing_to(path):
        return open(path, mode, encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600))


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Create the folder of `path`, and turn an `OSError` inside the block into a `Refusal`."""
    try:
        for directory in (path.parent.parent, path.parent):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise Refusal("store-unavailable", f"Can't write {path}: {error.strerror}.") from None


@contextmanager
def atomic_write(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """Yield a temporary file to fill, then sync it and move it to `path` in one step.

    Readers never see half a file. With `replace=False`, a file that exists already is kept.
    """
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".new-")
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        _sync(draft)
        if replace:
            draft.replace(path)
        else:
            with suppress(FileExistsError):
                os.link(draft, path)
        with suppress(OSError):  # not every file system can sync a directory
            _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
