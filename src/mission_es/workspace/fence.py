"""Keeps an engine that has been replaced out of a mission's copies, sandboxes and refs.

The store refuses such an engine's events, but one that was frozen goes on with whatever it was
doing to the files. So each engine that works on a mission has a lock file there. It holds that
lock for each step, and a step begins only while the file exists. The next engine deletes the file
before its own first step, which it can do only between the steps of the old one.
"""

import asyncio
import fcntl
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar
from weakref import WeakKeyDictionary

from mission_es.config.settings import Settings
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal, log
from mission_es.workspace.threads import run_uncancellable

T = TypeVar("T")

BUSY = "An engine that was replaced is frozen in the middle of a change to this mission's files."
POLL_S = 0.1

_engine_names: WeakKeyDictionary[Journal, str] = WeakKeyDictionary()


class _NotEnteredError(Exception):
    pass


class Fence:
    def __init__(self, home: Path, mission: str, journal: Journal) -> None:
        self._journal = journal
        name = _engine_names.setdefault(journal, uuid.uuid4().hex)
        self._file = home / "missions" / mission / "engines" / name
        """Empty until this engine has deleted those of the earlier ones."""

    @classmethod
    def of(cls, settings: Settings, claim: Claim) -> Self:
        return cls(settings.home, claim.mission.id, claim.builtin.journal)

    async def run(self, step: Callable[..., T], *arguments: object) -> T:
        """Run a blocking step on a thread, as `run_uncancellable` does.

        Raises a `Refusal` if this engine has been replaced, and an `OSError` while an earlier one
        is in a step.
        """
        while True:
            with suppress(_NotEnteredError):
                return await run_uncancellable(self._locked, step, *arguments)
            if not await self._enter():
                raise OSError(BUSY)

    async def wait(self, claim: Claim) -> None:
        """Hold a round back, at no charge, until no earlier engine is in a step."""
        if self._is_entered() or await self._enter():
            return
        log.warning("Node %s waits. %s End that engine, or let it go on.", claim.node.id, BUSY)
        while not await self._enter():
            claim.liveness.restart()
            await asyncio.sleep(POLL_S)

    def _is_entered(self) -> bool:
        with suppress(FileNotFoundError):
            return self._file.stat().st_size > 0
        return False

    def _locked(self, step: Callable[..., T], *arguments: object) -> T:
        try:
            lock = self._file.open("rb")
        except FileNotFoundError:
            raise _NotEnteredError from None
        with lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            if not self._is_entered():
                raise _NotEnteredError
            return step(*arguments)

    async def _enter(self) -> bool:
        for directory in reversed(self._file.parents[:3]):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._file.open("ab", buffering=0) as own:
            others = set(self._file.parent.glob("[!.]*")) - {self._file}
            # In this order, since only then are the others known to be earlier engines.
            await self._journal.confirm()
            if not all(map(_delete_unless_locked, others)):
                return False
            own.write(b"%d\n" % os.getpid())
            return True


def _delete_unless_locked(file: Path) -> bool:
    try:
        with file.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.unlink()
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass
    return True
