"""A mission's private copies. There are never more than were once in use at the same time."""

import hashlib
import os
import sys
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

from mission_es.domain.state import Node
from mission_es.workspace import files, git_directory
from mission_es.workspace.private_copy import PrivateCopy
from mission_es.workspace.reachable_objects import ReachableObjects
from mission_es.workspace.record import RoundRecord
from mission_es.workspace.repository import Repository

_OBJECTS = "objects"


def directory(home: Path, mission: str) -> Path:
    """Where a mission's copies are."""
    home = home.resolve()
    if sys.platform == "darwin" and " " in str(home):
        # Without mounts a worker sees this path, and a space in it breaks make and node-gyp.
        store = hashlib.sha256(os.fsencode(home)).hexdigest()[:8]
        return platformdirs.user_cache_path("mission-es") / f"copies-{store}" / mission
    return home / "copies" / mission


class CopyPool:
    """A copy's directory is named after its user, since an agent finds its history by that path."""

    def __init__(self, place: Path) -> None:
        self.place = place
        self._reachable = ReachableObjects(place / _OBJECTS, place.parent.with_name("histories"))
        self._lock = threading.Lock()
        self._in_use: dict[str, PrivateCopy] = {}
        self._idle: dict[str, tuple[PrivateCopy, Node | None]] = {}
        """Longest idle first, each with the node that would like it back. Their work is saved."""
        self.clear()  # nothing is known of what an earlier engine's copies hold

    def record_file(self, name: str) -> Path:
        return self.place / f"{name}.json"

    def in_use(self, name: str) -> PrivateCopy | None:
        return self._in_use.get(name)

    def take(self, name: str, repository: Repository, confined: bool) -> tuple[PrivateCopy, bool]:
        """A copy, and whether it still is as this user left it."""
        with self._lock:
            self.place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.place.mkdir(mode=0o700, exist_ok=True)
            copy, is_own = PrivateCopy(repository, self.place / name), False
            if name in self._idle:
                copy, node = self._idle.pop(name)
                is_own = node is not None
            elif spare := self._least_wanted():
                files.discard(self.place / name)
                with suppress(OSError):  # if it is gone, the new copy will do
                    taken = self._idle.pop(spare)[0]
                    taken.place = taken.place.rename(self.place / name)
                    copy = taken
            copy.repository, self._in_use[name] = repository, copy
            copy.objects = self._reachable if confined else git_directory.all_objects
            return copy, is_own

    def adopt(self, name: str, copy: PrivateCopy) -> None:
        self._in_use[name] = copy

    def abandon(self, name: str) -> None:
        """Forget a copy, and leave its files where they are."""
        self._in_use.pop(name, None)

    def give_back(self, name: str, waiting: Node | None = None) -> None:
        """A `waiting` node gets it again for its next round, unless another needs it first."""
        with self._lock:
            if copy := self._in_use.pop(name, None):
                self._idle[name] = copy, waiting
            elif name in self._idle and waiting is None:
                self._idle[name] = self._idle[name][0], None

    def clear(self) -> bool:
        """Delete the copies that hold no unsaved work. Returns whether none is in use."""
        doomed = []
        with self._lock:
            self._idle.clear()
            needed = {*self._in_use, _OBJECTS} if self._in_use else set()
            for place in list(self.place.glob("*/")):
                record = RoundRecord.load(self.record_file(place.name))
                if place.name not in needed and not (record and record.unsaved):
                    with suppress(OSError):
                        doomed.append(place.rename(self.place / f"old-{uuid.uuid4().hex}"))
        for place in doomed:
            files.discard(place)
        with self._lock, suppress(OSError):
            if not self._in_use:
                self.place.rmdir()
        return not self._in_use

    def _least_wanted(self) -> str | None:
        """A node whose result is under review may be sent back at once, and so comes last."""
        ranks = {
            name: 0 if node is None or node.terminal else 1 + (node.proposal is not None)
            for name, (_, node) in self._idle.items()
            if node is None or node.terminal or not node.live
        }
        return min(ranks, key=ranks.__getitem__, default=None)
