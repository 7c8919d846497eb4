"""Measure the CPU and memory that a process tree uses."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

WRAPPERS = "MISSION_WRAPPERS"
"""The variable that says how many of a sandbox's processes stand above the worker's own."""
# Idle runtimes tick over at about 1% of a core, and CPU time is counted in steps of 10 ms.
_BUSY_CORES = 0.05
_BUSY_S = 0.015
_KERNEL_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


@dataclass(frozen=True)
class Usage:
    """What a tree used since the previous sample."""

    cores: float
    memory_bytes: int
    busy: bool
    """Some process of the tree was computing, rather than waiting."""
    descendants_busy: bool
    """The same, leaving out the worker's own process."""


class UsageMeter:
    def __init__(self, supervisor_pid: int, top_pid: int, wrappers: int = 0) -> None:
        self._supervisor_pid = supervisor_pid
        self._top_pid, self._wrappers = top_pid, wrappers
        self._sampled_at = time.monotonic()
        self._tree_s = 0.0
        self._top_s = 0.0

    def sample(self) -> Usage | None:
        """The usage since the last sample or the start. None if there is nothing to measure."""
        tree_s, top_s, memory_bytes = 0.0, self._top_s, 0
        worker_pids = _with_descendants(self._top_pid)[self._wrappers :][:1]
        # A process that has exited lives on in its parent's count, so short ones are not missed.
        for pid in _with_descendants(self._supervisor_pid):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                times = process.cpu_times()
                tree_s += times.children_user + times.children_system
                if pid != self._supervisor_pid:
                    tree_s += times.user + times.system
                    memory_bytes += process.memory_info().rss
                if pid in worker_pids:
                    top_s = times.user + times.system
        now = time.monotonic()
        elapsed = now - self._sampled_at
        if not memory_bytes or elapsed <= 0:
            return None
        used = max(0.0, tree_s - self._tree_s)
        used_below = used - (top_s - self._top_s)
        self._sampled_at, self._tree_s, self._top_s = now, tree_s, top_s
        threshold = max(_BUSY_S, _BUSY_CORES * elapsed)
        return Usage(used / elapsed, memory_bytes, used > threshold, used_below > threshold)


def _with_descendants(root: int) -> list[int]:
    family = [root]
    if not _KERNEL_LISTS_CHILDREN:  # psutil has to read every process of the machine
        with contextlib.suppress(psutil.Error):
            family += [child.pid for child in psutil.Process(root).children(recursive=True)]
        return family
    for pid in family:
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                family += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return family
