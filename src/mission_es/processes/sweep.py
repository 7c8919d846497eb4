"""Find and end process trees that have lost their engine or their supervisor.

They are known by a marker in their environment, never by a name or a recorded pid, so one that
was started an instant before a crash is found, and a stranger that took over a pid is not.
"""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable

import psutil

from mission_es.processes.supervisor import GRACE_S, KILL_LIMIT_S

MARKER = "MISSION_PROCESS_TREE"
_log = logging.getLogger(__name__)


async def sweep(is_stray: Callable[[str], bool]) -> int:
    """End every tree whose marker `is_stray`, and return the number of processes found."""
    return await asyncio.to_thread(_sweep, is_stray)


def _sweep(is_stray: Callable[[str], bool]) -> int:
    seen: set[psutil.Process] = set()
    kill_at = time.monotonic() + GRACE_S
    while alive := _members(is_stray, seen):
        now = time.monotonic()
        if now > kill_at + KILL_LIMIT_S:
            _log.warning("Cannot end the processes %s.", sorted(each.pid for each in alive))
            break
        for process in alive if now > kill_at else alive - seen:
            with contextlib.suppress(psutil.Error):  # psutil refuses a pid that was reused
                process.send_signal(signal.SIGKILL if now > kill_at else signal.SIGTERM)
                process.resume()
        seen |= alive
        time.sleep(0.02)
    return len(seen)


def _members(is_stray: Callable[[str], bool], seen: set[psutil.Process]) -> set[psutil.Process]:
    """The marked processes, and those that dropped the marker but descend from them.

    A session is only ever inherited, and each tree starts its own: sharing one shows descent too.
    """
    own_session = os.getsid(0)
    pending: list[tuple[psutil.Process, int]] = []
    by_parent: dict[int, list[tuple[psutil.Process, int]]] = defaultdict(list)
    by_session: dict[int, list[tuple[psutil.Process, int]]] = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process, session = psutil.Process(pid), os.getsid(pid)
            if session == own_session or process.status() == psutil.STATUS_ZOMBIE:
                continue
            by_parent[process.ppid()].append((process, session))
            by_session[session].append((process, session))
            if process in seen or ((marker := process.environ().get(MARKER)) and is_stray(marker)):
                pending.append((process, session))
    members = set()
    while pending:
        process, session = pending.pop()
        members.add(process)
        pending += by_parent.pop(process.pid, []) + by_session.pop(session, [])
    return members
