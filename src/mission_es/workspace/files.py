"""File operations for directories that a worker wrote. None of them follows a symbolic link."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path


def is_directory(place: Path) -> bool:
    try:
        return stat.S_ISDIR(place.lstat().st_mode)
    except OSError:
        return False


def is_reachable(top: Path, path: str) -> bool:
    """Whether all that leads from `top` to the path is a real directory."""
    return all(is_directory(top / above) for above in reversed(Path(path).parents))


def make_parents(top: Path, path: str) -> bool:
    """Make the directories that lead from `top` to the path. False if something is in the way."""
    for above in reversed(Path(path).parents):
        with suppress(FileExistsError):
            (top / above).mkdir()
        if not is_directory(top / above):
            return False
    return True


def open_regular(top: Path, path: str) -> BufferedReader | None:
    """None for a link, a pipe, or anything that is missing or unreadable."""
    try:
        if is_reachable(top, path) and stat.S_ISREG((top / path).lstat().st_mode):
            return open(os.open(top / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
    except OSError:
        pass
    return None


def read_text(top: Path, path: str, max_bytes: int = 64 * 1024**2) -> str:
    """Empty unless it is a regular file."""
    if file := open_regular(top, path):
        with file:
            return os.fsdecode(file.read(max_bytes))
    return ""


def walk(top: Path, below: str = "", *, links: bool = False) -> Iterator[str]:
    """The regular files, and the links if asked for, as paths from `top`."""
    pending = [below] if is_reachable(top, f"{below or '.'}/any") else []
    while pending:
        directory = pending.pop()
        with suppress(PermissionError, FileNotFoundError), os.scandir(top / directory) as entries:
            for entry in list(entries):
                path = os.path.join(directory, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path)
                elif entry.is_file(follow_symlinks=False) or (links and entry.is_symlink()):
                    yield path


def duplicate(source: Path, target: Path) -> None:
    """As a hard link where that is possible, which takes no time or space."""
    delete(target)
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(source, target, follow_symlinks=False)


def discard(directory: Path) -> None:
    """Free its name, even if it holds files that can't be deleted, such as another user's."""
    with suppress(OSError, RecursionError):
        delete(directory.rename(directory.with_name(f"old-{uuid.uuid4().hex}")))


def delete(place: Path) -> None:
    """A file or a whole directory, whatever its modes."""
    if not is_directory(place):
        with suppress(FileNotFoundError, NotADirectoryError):
            place.unlink()
        return
    shutil.rmtree(place, ignore_errors=True)
    if place.exists():  # some tools make their caches read-only
        place.chmod(0o700)
        for parent, names, _ in os.walk(place):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(place)
