"""Finding what has changed in a directory tree, from the kernel's change times.

`git status` is not enough. It obeys settings that hide edits, and it overlooks modes, empty
directories, pipes and nested `.git` directories, none of which may reach a copy's next node. No
program can set a file's change time, and every write, rename or change of mode moves it.
"""

import os
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MAX_TICK_S = 2.5
"""The coarsest file systems keep their times in steps of two seconds."""

# Two scans at once would pass the interpreter's lock back and forth at every system call.
_one_at_a_time = threading.Lock()


@dataclass(slots=True)
class Differences:
    """Paths from the top. An opaque directory counts as one file, and its path ends in a slash."""

    written: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    directories: set[str] = field(default_factory=set)
    """Those that are new, or whose entries or mode have changed."""


@dataclass(slots=True)
class _Directory:
    inode: int
    changed_ns: int
    files: dict[str, int] = field(default_factory=dict)
    """Each file's change time. An opaque directory has 0."""
    directories: list[str] = field(default_factory=list)


class Snapshot:
    """It leaves out `.git` at the top. It deletes pipes and sockets, on which git could hang."""

    def __init__(self) -> None:
        self._directories: dict[str, _Directory] = {}
        """By their paths, which end in a slash. The top is the empty path."""

    def __contains__(self, path: str) -> bool:
        start = path.rfind("/", 0, -1) + 1
        directory = self._directories.get(path[:start])
        return directory is not None and path[start:] in directory.files

    @property
    def is_blank(self) -> bool:
        return not self._directories

    def has_directory(self, path: str) -> bool:
        return f"{path}/" in self._directories

    def empty_directories(self) -> list[str]:
        every = self._directories.items()
        return [path[:-1] for path, each in every if path and not (each.files or each.directories)]

    def update(self, top: Path, is_opaque: Callable[[str], bool], *, thorough: bool) -> Differences:
        """Look again. Unless it is `thorough`, it misses files that were overwritten in place.

        `is_opaque` is asked about each new directory, and keeps the scan out of it.
        """
        found, pending, root = Differences(), [""], f"{top}/"
        with _one_at_a_time:
            while pending:
                path = pending.pop()
                status, known = os.lstat(root + path[:-1]), self._directories.get(path)
                stamp = status.st_ino, status.st_ctime_ns
                if known is None or stamp != (known.inode, known.changed_ns):
                    known = self._list(root, path, status, is_opaque, found)
                elif thorough:
                    _compare_files(root, path, known, found)
                pending += known.directories
        _wait_for_tick(top.parent)
        return found

    def _list(
        self,
        root: str,
        path: str,
        status: os.stat_result,
        is_opaque: Callable[[str], bool],
        found: Differences,
    ) -> _Directory:
        if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(root + path, status.st_mode | stat.S_IRWXU)
            status = os.lstat(root + path)
        before = self._directories.get(path) or _Directory(0, 0)
        now = _Directory(status.st_ino, status.st_ctime_ns)
        with os.scandir(root + path) as entries:
            for entry in entries:
                name = entry.name
                if name == ".git" and not path:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    if entry.is_file(follow_symlinks=False) or entry.is_symlink():
                        now.files[name] = entry.stat(follow_symlinks=False).st_ctime_ns
                    else:
                        os.unlink(entry.path)
                elif f"{path}{name}/" in self._directories or not (
                    f"{name}/" in before.files or is_opaque(path + name)
                ):
                    now.directories.append(f"{path}{name}/")
                else:
                    now.files[f"{name}/"] = 0
        # Moving a directory leaves the times of its files alone, so they say nothing then.
        comparable = before.files if before.inode == now.inode else {}
        found.written.update(path + name for name, _ in now.files.items() - comparable.items())
        found.removed.update(path + name for name in before.files.keys() - now.files.keys())
        found.directories.add(path[:-1])
        gone = list({*before.directories} - {*now.directories})
        for each in gone:
            directory = self._directories.pop(each)
            found.removed.update(each + name for name in directory.files)
            gone += directory.directories
        self._directories[path] = now
        return now


def _compare_files(root: str, path: str, directory: _Directory, found: Differences) -> None:
    handle = os.open(root + path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name, changed_ns in directory.files.items():
            if changed_ns and (now := os.lstat(name, dir_fd=handle).st_ctime_ns) != changed_ns:
                directory.files[name] = now
                found.written.add(path + name)
    finally:
        os.close(handle)


def _wait_for_tick(directory: Path) -> None:
    """Change times move in steps, so an edit within the step of this scan would go unseen."""
    os.utime(directory)
    scanned_ns, give_up_at = directory.stat().st_ctime_ns, time.monotonic() + MAX_TICK_S
    os.utime(directory)
    while directory.stat().st_ctime_ns == scanned_ns and time.monotonic() < give_up_at:
        time.sleep(0.001)
        os.utime(directory)
