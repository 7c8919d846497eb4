"""One of the two directories that are synced.

A worker may swap a directory for a link at any moment. So files are reached through the descriptor
of their parent, which is opened one name at a time without following links.
"""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

_DIRECTORY_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Stamp(NamedTuple):
    """It differs after any change of a file. All directories have the same."""

    mode: int
    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        if stat.S_ISDIR(status.st_mode):
            return DIRECTORY
        return cls(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def looks_like(self, other: "Stamp | None") -> bool:
        """A copy or a new hard link differs only in its change time."""
        return other is not None and self[:3] == other[:3]


DIRECTORY = Stamp(stat.S_IFDIR)


def is_special(stamp: Stamp | None) -> bool:
    """A socket, a pipe or a device."""
    kinds = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
    return stamp is not None and stat.S_IFMT(stamp.mode) not in kinds


class Entry(NamedTuple):
    """A name in an open directory."""

    parent: int
    name: str

    def status(self) -> os.stat_result:
        return os.lstat(self.name, dir_fd=self.parent)

    def stamp(self) -> Stamp | None:
        with suppress(FileNotFoundError):
            return Stamp.of(self.status())
        return None

    def open(self) -> BufferedReader:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return open(os.open(self.name, flags, dir_fd=self.parent), "rb")

    def content(self, stamp: Stamp) -> str:
        """Equal for equal files or links."""
        if stat.S_ISLNK(stamp.mode):
            return os.readlink(self.name, dir_fd=self.parent)
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def remove(self, stamp: Stamp) -> None:
        (os.rmdir if stamp == DIRECTORY else os.unlink)(self.name, dir_fd=self.parent)

    def rename(self, new: "Entry") -> None:
        os.rename(self.name, new.name, src_dir_fd=self.parent, dst_dir_fd=new.parent)

    def discard(self) -> None:
        """Remove a file, a link or an empty directory, if that can be done."""
        with suppress(OSError):
            self.remove(Stamp.of(self.status()))

    def copy_to(self, new: "Entry", stamp: Stamp, admits: Callable[[BinaryIO], bool]) -> bool:
        """A file or a link. A file is copied only if it is admitted, once it is open."""
        if stat.S_ISLNK(stamp.mode):
            os.symlink(self.content(stamp), new.name, dir_fd=new.parent)
        else:
            flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, stamp.mode & 0o777
            with self.open() as source:
                if not admits(source):
                    return False
                source.seek(0)
                with open(os.open(new.name, flags, mode, dir_fd=new.parent), "wb") as target:
                    shutil.copyfileobj(source, target)
                    with suppress(PermissionError):  # a file system without modes
                        os.fchmod(target.fileno(), mode)
        times = stamp.mtime_ns, stamp.mtime_ns
        os.utime(new.name, ns=times, dir_fd=new.parent, follow_symlinks=False)
        return True

    def take_attributes(self, old: "Entry") -> None:
        """Of the file that it is to replace: its owner, group, ACL and tags, as far as allowed."""
        with suppress(OSError), old.open() as source, self.open() as target:
            before, mode = old.status(), stat.S_IMODE(self.status().st_mode)
            for ids in ((-1, before.st_gid), (before.st_uid, -1)):
                with suppress(OSError):
                    os.fchown(target.fileno(), *ids)
            for name in os.listxattr(source.fileno()) if sys.platform == "linux" else ():
                if name.startswith(("user.", "system.posix_acl")):
                    os.setxattr(target.fileno(), name, os.getxattr(source.fileno(), name))
            os.fchmod(target.fileno(), mode)  # an ACL brings the old mode with it


class Side:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.unreadable: list[str] = []
        """The directories that the last scan was not allowed to list."""

    def scan(self, skips: Callable[[str, os.DirEntry[str]], bool]) -> Iterator[tuple[str, Stamp]]:
        """By path from the top. What it can't list is left out, so absence must be confirmed."""
        os.close(os.open(self.top, _DIRECTORY_FLAGS))  # a missing top is an error
        pending, self.unreadable = [""], []
        while pending:
            above = pending.pop()
            try:
                with os.scandir(f"{self.top}/{above}") as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            if not skips(path := above + entry.name, entry):
                                stamp = Stamp.of(entry.stat(follow_symlinks=False))
                                pending += [f"{path}/"] * (stamp == DIRECTORY)
                                yield path, stamp
            except OSError as error:
                self.unreadable += [above] * isinstance(error, PermissionError)

    @contextmanager
    def entry(self, path: str, make_parents: bool = False) -> Iterator[Entry]:
        *names, last = path.split("/")
        with ExitStack() as opened:
            opened.callback(os.close, parent := os.open(self.top, _DIRECTORY_FLAGS))
            for name in names:
                try:
                    inner = os.open(name, _DIRECTORY_FLAGS, dir_fd=parent)
                except FileNotFoundError:
                    if not make_parents:
                        raise
                    os.mkdir(name, dir_fd=parent)
                    inner = os.open(name, _DIRECTORY_FLAGS, dir_fd=parent)
                opened.callback(os.close, parent := inner)
            yield Entry(parent, last)

    def stamp(self, path: str) -> Stamp | None:
        with suppress(FileNotFoundError, NotADirectoryError), self.entry(path) as entry:
            return entry.stamp()
        return None

    def has_exactly(self, path: str) -> bool:
        """On a file system that ignores case, as macOS's does, `stamp` finds other spellings."""
        names = path.split("/")
        return all(
            name in os.listdir(self.top.joinpath(*names[:n])) for n, name in enumerate(names)
        )


def keep(entry: Entry, stamp: Stamp, path: str, place: Path) -> None:
    """Save a file or link at its path in `place`, or else in `place-2` and so on."""
    for number in count(1):
        side = Side(place.with_name(f"{place.name}-{number}") if number > 1 else place)
        side.top.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError, NotADirectoryError), side.entry(path, True) as new:
            _duplicate(entry, new, stamp)
            break


def _duplicate(old: Entry, new: Entry, stamp: Stamp) -> None:
    try:  # a hard link takes no time or space
        parents = {"src_dir_fd": old.parent, "dst_dir_fd": new.parent}
        os.link(old.name, new.name, follow_symlinks=False, **parents)
    except (OSError, NotImplementedError):
        old.copy_to(new, stamp, lambda _: True)
        if stat.S_ISREG(stamp.mode):
            with new.open() as file:
                os.fsync(file.fileno())
