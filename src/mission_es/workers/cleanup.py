"""Removing what a mission kept on disk, once it has ended."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from weakref import WeakValueDictionary

from mission_es.config import mission_environment
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission, Notice
from mission_es.engine.journal import Journal
from mission_es.engine.ports import Listener
from mission_es.engine.worker import Worker
from mission_es.workers.builtin import runs_processes

_POLL_S = 0.02
_private_files_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def cleanup_listeners(
    settings: Settings,
    mission: Mission,
    journal: Callable[[], Journal],
    open_pull_request: Callable[[Mission], Awaitable[None]],
) -> list[Listener]:
    """What clears up after a mission has ended. As a listener, it outlasts a restart."""

    async def clean_up(notice: Notice) -> None:
        if notice.kind != "ended":
            return
        if mission.created.workspace:
            from mission_es.workspace.rounds import tidy

            await tidy(settings, mission, journal())
        if mission.created.synced_copy:
            from mission_es.workspace.sandbox.syncing import remove_copy

            await _workers_ended(mission)
            await remove_copy(settings, mission, journal())
        if mission.root.status == "done":  # a mission that has failed may be retried
            await _workers_ended(mission)
            if mission.created.pull_request:  # first, since it needs the mission's environment
                await open_pull_request(mission)
            async with private_files_lock(mission.id):
                await asyncio.to_thread(discard_private_files, settings.home, mission.id)

    return [clean_up] if runs_processes(mission.created) else []


async def _workers_ended(mission: Mission) -> None:
    for _ in range(round(Worker.stop_s / _POLL_S)):
        if mission.workers and mission.root.terminal:
            await asyncio.sleep(_POLL_S)


def private_files_lock(mission: str) -> asyncio.Lock:
    """Held to remove an ended mission's private files, or to run a check that needs them."""
    return _private_files_locks.setdefault(mission, asyncio.Lock())


def discard_private_files(home: Path, mission: str) -> None:
    """Its environment and its agents' conversations, once it can never run again."""
    from mission_es.workspace.files import delete

    mission_environment.discard(home, mission)
    delete(home / "missions" / mission)
