"""Measure the CPU and memory that a process tree uses."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

WRAPPERS = "MISSION_WRAPPERS"
"""The environment variable that says how many wrapper processes, such as bubblewrap, the sandbox
puts between the supervisor and the worker's own process.
"""
# A tree is busy only above both thresholds: an idle runtime still uses about 1% of a core, and
# the kernel counts CPU time in steps of 10 ms.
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
    """Some process other than the worker's own was computing, such as a program that it ran."""


class UsageMeter:
    """Samples all processes below a supervisor. `top_pid` is the one that it started."""

    def __init__(self, supervisor_pid: int, top_pid: int, wrappers: int = 0) -> None:
        self._supervisor_pid = supervisor_pid
        self._top_pid, self._wrappers = top_pid, wrappers
        self._sampled_at = time.monotonic()
        self._tree_s = 0.0
        self._top_s = 0.0

    def sample(self) -> Usage | None:
        """The usage since the last sample or the start. None if there is nothing to measure."""
        tree_s, top_s, memory_bytes = 0.0, self._top_s, 0
        worker_pids = with_descendants(self._top_pid)[self._wrappers :][:1]
        # The CPU time of an exited process is added to its parent's `children_*` times, so
        # processes that start and end between two samples are counted too.
        for pid in with_descendants(self._supervisor_pid):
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


def with_descendants(root: int) -> list[int]:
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
