"""The limits that Linux control groups, of version 1 or 2, put on this process.

The limits of all enclosing groups apply, so the tightest one counts. None means that no limit is
set.
"""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_UNLIMITED_BYTES = 1 << 60  # version 1 spells "no limit" as a number near 2**63


class Cgroups:
    """`root` stands for `/`. Methods raise OSError or ValueError for a limit they cannot read."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    @functools.cached_property
    def _memory(self) -> list[Path]:
        return list(self._groups("memory"))

    def cpu_quota(self) -> float | None:
        """In cores."""
        quotas = []
        for group in self._groups("cpu"):
            words = _words(group / "cpu.max") or [
                *_words(group / "cpu.cfs_quota_us"),
                *_words(group / "cpu.cfs_period_us"),
            ]
            if words and words[0] not in ("max", "-1"):
                quota, period = words
                quotas.append(int(quota) / int(period))
        return min(quotas, default=None)

    def free_memory_bytes(self) -> int | None:
        """The bytes left below the tightest limit. Inactive file cache counts as free."""
        rooms = []
        for group in self._memory:
            for limits, usage, cache in (
                (("memory.max", "memory.high"), "memory.current", "inactive_file"),
                (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_inactive_file"),
            ):
                words = [word for name in limits for word in _words(group / name) if word != "max"]
                limit = min(map(int, words), default=_UNLIMITED_BYTES)
                if limit < _UNLIMITED_BYTES:
                    used = int((group / usage).read_text())
                    used -= _table(group / "memory.stat").get(cache, 0)
                    rooms.append(max(0, limit - max(0, used)))
        return min(rooms, default=None)

    def out_of_memory_kills(self) -> int | None:
        """A running count, for the innermost group that keeps one, or else the whole machine."""
        names = ("memory.events", "memory.oom_control")
        tables = [group / name for group in self._memory for name in names]
        counts = (_table(path).get("oom_kill") for path in [*tables, self._root / "proc/vmstat"])
        return next((count for count in counts if count is not None), None)

    def _groups(self, controller: str) -> Iterator[Path]:
        """The directories of this process's group and those around it, innermost first."""
        paths = {}
        for line in _text(self._root / "proc/self/cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            paths.update(dict.fromkeys(controllers.split(","), PurePosixPath(path)))
        version_1 = controller in paths
        own = paths.get(controller if version_1 else "")
        for line in _text(self._root / "proc/self/mountinfo").splitlines():
            mount, _, source = line.partition(" - ")
            kind, options = source.split()[0], source.split()[-1].split(",")
            wanted = kind == "cgroup" and controller in options if version_1 else kind == "cgroup2"
            if own and wanted:
                shown, mounted_at = map(_unescape, mount.split()[3:5])
                # A container is often shown only its own part of the hierarchy.
                visible = own.is_relative_to(shown) and ".." not in own.parts
                inner = own.relative_to(shown) if visible else PurePosixPath()
                for group in (inner, *inner.parents):
                    yield self._root / mounted_at.lstrip("/") / group


_own_cgroups = functools.cache(Cgroups)


def out_of_memory_kills() -> int | None:
    """How many processes the system has killed for lack of memory, where it says."""
    try:
        return _own_cgroups().out_of_memory_kills()
    except (OSError, ValueError):
        return None


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except FileNotFoundError:
        return ""


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _table(path: Path) -> dict[str, int]:
    words = _words(path)
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
