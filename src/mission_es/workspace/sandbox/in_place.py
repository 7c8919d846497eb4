"""The files of the owner's own directory that a confined worker may not write.

Git, an agent or the engine would run what they say, outside any sandbox, when the owner next uses
the project. Those that exist are mounted read-only. No mount can cover a name that is not there,
and nothing tells who made a file, so any that appears meanwhile is renamed. The watcher that does
this also keeps the owner's secret files covered.

The launcher imports this module, so it uses only the standard library.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

SETTINGS = (
    *("mission.toml", ".mcp.json", "opencode.json", "opencode.jsonc", ".worktreeinclude"),
    *(".claude", ".codex", ".gemini", ".opencode", ".qwen"),
)
SET_ASIDE = ".set-aside-"
"""Follows the name of a file that was renamed."""
POLL_S = 0.02
MAX_SAVING_S = 1.0
"""How long a file may be missing while an editor saves it."""
_NS_GET_USERNS = 0xB701
_MS_RDONLY, _MS_NODEV, _MS_REMOUNT, _MS_BIND, _MS_REC = 0x1, 0x4, 0x20, 0x1000, 0x4000
_INHERITED_FLAGS = 0xE
"""nosuid, nodev and noexec, which a user namespace may not drop."""
_FILE = ""

Protected = dict[str, str | None]
"""By each path: a link's target, "" for anything else, and None if nothing is there."""


class Guarded(NamedTuple):
    protected: Protected
    list_of_hidden: str
    """A file to which the engine adds the paths of secrets, each with a NUL after it."""


def look(paths: Iterable[str]) -> Protected:
    return {path: _identity(path) for path in paths}


def set_aside_new(protected: Protected) -> Iterator[str]:
    """Rename what has appeared, or has taken the place of a link, and yield where it was."""
    for path, was in protected.items():
        with suppress(FileNotFoundError):  # another round may have done it
            is_empty = was is None and _is_empty_directory(path)
            if _identity(path) not in (was, None) and not is_empty:
                os.rename(path, f"{path}{SET_ASIDE}{os.urandom(3).hex()}")
                yield path


def watch(protected: Protected, list_of_hidden: str, log: str, bubblewrap: int | None) -> None:
    """For as long as the sandbox runs. `bubblewrap` is its process, if it has mounts."""
    seen_at = dict.fromkeys(protected, time.monotonic())
    hidden: list[str] = []
    while True:
        time.sleep(POLL_S)
        for path in set_aside_new(protected):
            with open(log, "ab") as file:
                file.write(os.fsencode(f"edit:{path}\n"))
        with suppress(OSError), open(list_of_hidden, "rb") as listed:
            hidden = os.fsdecode(listed.read()).split("\0")[:-1]
        covers = dict.fromkeys(hidden, os.devnull)
        for path in [path for path, was in protected.items() if was == _FILE]:
            if os.path.lexists(path):
                seen_at[path], covers[path] = time.monotonic(), path
            elif time.monotonic() - seen_at[path] > MAX_SAVING_S:
                protected[path] = None
        for path, source in covers.items():
            with suppress(OSError):  # the file or the sandbox is gone
                if bubblewrap:
                    _keep_mounted(source, path, bubblewrap)


def _keep_mounted(source: str, path: str, bubblewrap: int) -> None:
    """A read-only mount is gone once the owner replaces its file, as most editors do to save it."""
    with open(f"/proc/{bubblewrap}/task/{bubblewrap}/children", encoding="ascii") as children:
        inside = f"/proc/{children.read().partition(' ')[0] or 0}"
    seen = f"{inside}/root{path}"
    is_covered = source == path or not os.path.isfile(seen)
    if os.statvfs(seen).f_flag & os.ST_RDONLY and is_covered:
        return
    import ctypes

    libc, name = ctypes.CDLL(None), os.fsencode(path)
    inherited = os.statvfs(f"{inside}/root{source}").f_flag & _INHERITED_FLAGS
    read_only = _MS_REMOUNT | _MS_BIND | _MS_RDONLY | _MS_NODEV | inherited
    with open(f"{inside}/ns/mnt", "rb") as mounts:
        # Only a process with one thread may join a user namespace.
        if (helper := os.fork()) == 0:
            try:
                libc.setns(fcntl.ioctl(mounts, _NS_GET_USERNS), 0)
                if libc.setns(mounts.fileno(), 0) == 0:  # never mount among the owner's mounts
                    libc.mount(os.fsencode(source), name, None, _MS_BIND | _MS_REC, None)
                    libc.mount(None, name, None, read_only, None)
            finally:
                os._exit(0)
    os.waitpid(helper, 0)


def _identity(path: str) -> str | None:
    if os.path.islink(path):
        return os.readlink(path)
    return _FILE if os.path.exists(path) else None


def _is_empty_directory(path: str) -> bool:
    with suppress(OSError):
        return not (os.path.islink(path) or os.listdir(path))
    return False
