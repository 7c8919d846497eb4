"""What the machine has to offer, as psutil and the kernel report it. None means unknown."""

import os
import re
from pathlib import Path

import psutil

from mission_es.processes.cgroups import Cgroups


class SystemProbe:
    """`root` stands for `/` when control groups and pressure are read."""

    has_memory_signal = True

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._cgroups = Cgroups(root)

    def cores(self) -> float | None:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        cores = allowed or psutil.cpu_count()
        try:
            quota = self._cgroups.cpu_quota()
        except (OSError, ValueError):
            return None
        # A quota below one core still lets one thing run at a time.
        return min(filter(None, (cores, quota and max(quota, 1))), default=None)

    def free_memory(self) -> int | None:
        try:
            available, in_cgroup = (
                psutil.virtual_memory().available,
                self._cgroups.free_memory_bytes(),
            )
        except (OSError, ValueError):
            return None
        return int(available) if in_cgroup is None else min(int(available), in_cgroup)

    def pressure(self) -> float | None:
        """The larger share of the last ten seconds in which some task waited for CPU or memory."""
        shares = []
        for resource in ("cpu", "memory"):
            try:
                text = (self._root / "proc/pressure" / resource).read_text()
            except OSError:
                continue
            shares += re.findall(r"^some avg10=(\d+\.\d+)", text)
        return max(map(float, shares), default=None)
