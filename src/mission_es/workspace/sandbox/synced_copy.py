"""The copy that a mission's confined workers get of a directory that git doesn't track.

With no branch to hold their work, it is written to the directory as they go. They never see the
directory itself, so a secret that appears there at any moment is out of their reach.

Installed dependencies are synced too. Overlays would start faster, but each process needs its own,
and what workers side by side install in those can't be merged.
"""

import fcntl
import hashlib
import json
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISLNK

import psutil

from mission_es.config.private_files import atomic_write, kept_directory
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.workspace import files, ignored
from mission_es.workspace.dependencies.relocation import (
    Relocation,
    naming_files,
    redirect_variables,
)
from mission_es.workspace.dependencies.shared_python import REDIRECT
from mission_es.workspace.mounts import Mount
from mission_es.workspace.sandbox.clones import Clones
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sync_rules import SyncRules, is_never_synced, within
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp, is_special, keep
from mission_es.workspace.sync.two_way import SET_ASIDE, Installs, Record, Synced, TwoWaySync

MAX_ERRORS_NAMED = 3
MAX_PASSES = 3
_BOOT_TIME = psutil.boot_time()
"""Read once, since it moves when the clock is set, as after a virtual machine has slept."""


class SyncedCopy:
    """Its methods block. A mission's rounds share the copy, and a directory's syncs take turns."""

    def __init__(self, settings: Settings, mission: Mission) -> None:
        self._mission, self._machine = mission, machine_for(settings, mission)
        home = settings.home.resolve()
        self.top = Path(mission.created.directory).resolve()
        self._place, self._kept = home / "synced" / mission.id, kept_directory(home, mission.id)
        self.path = self._place / "work" / (self.top.name or "top")
        self._side = Side(self.path)
        moves = {self.top: self.path, home: home}
        self._relocation = None if self._machine.support.bubblewrap else Relocation(moves, {})
        self._record_file = self._place / "record.json"
        # To close a file of a SQLite store would release this process's locks on it.
        store = (settings.database_url or "").removeprefix("sqlite:///")
        stored = (store + end for end in ("", "-wal", "-shm", ".lock") if store)
        self._private = within(self.top, [home, self._machine.owners_home, *stored])
        self._lock = home / "locks" / hashlib.sha256(os.fsencode(self.top)).hexdigest()
        self._hidden: set[str] = set()
        self.withheld: set[str] = set()
        """The entries of `allow` for the workers' changes that stay in the copy."""
        self.scan_s = 0.0
        """How long the last sync took to look at both sides."""

    def sync(self, installs: Installs, began_ns: float = math.inf) -> str:
        """Returns why not all of the work was written. Work since `began_ns` is read again."""
        with self._turn() as record:
            return self._sync(record, installs, began_ns)

    def take_notice(self, node: str) -> str:
        """Which changes were undone since the node was last told."""
        with self._locked(), suppress(FileNotFoundError):
            text = (file := self._place / "notices" / node).read_text()
            file.unlink()
            return text
        return ""

    def remove(self) -> None:
        """Once the mission has ended. A retry makes it again."""
        if self.path.exists():
            with self._turn() as record:
                if self._mission.root.terminal and not self._mission.workers:
                    with suppress(OSError):  # the directory is gone, and the work is kept
                        if self._record_file.exists():
                            self._sync(record, "neither-way")
                            self._point_at_owners(record)
                    if unreadable := self._side.unreadable:  # what is in those can't be kept
                        raise PermissionError(f"{unreadable[0]}: Permission denied")
                    self._discard(record)

    @property
    def mount(self) -> Mount:
        return Mount("write", self.path, self.path if self._relocation else self.top)

    def seen_inside(self, text: str) -> str:
        """A text that may name the directory, as a process in the copy needs it."""
        return self._relocation.text(text) if self._relocation else text

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        inside = {name: self.seen_inside(value) for name, value in given.items()}
        if self._relocation:  # an editable install names the owner's code
            path = filter(None, [str(REDIRECT), inside.get("PYTHONPATH")])
            inside["PYTHONPATH"] = os.pathsep.join(path)
            inside |= redirect_variables(self.top, self.path)
        return inside

    def lacks(self, kind: str, place: Path) -> str | None:
        """The entry of `allow` that it would take to read or edit a path as a worker sees it."""
        for top in filter(place.is_relative_to, (self.path, self.top)):
            path = str(place.relative_to(top))
            is_secret = path in self._hidden and not os.path.lexists(self.path / path)
            if is_secret or (kind == "edit" and self._rules({}).is_protected(path)):
                return f"{kind}:{self.top / path}"
        return None

    def _sync(self, record: Record, installs: Installs, began_ns: float = math.inf) -> str:
        before, is_first = dict(record), not self._record_file.exists()
        is_relocated = self._relocation is not None
        clones = Clones(self.top, self._side, self._private, is_relocated) if is_first else None
        for _ in range(1 if installs in ("neither-way", "inward") else MAX_PASSES):
            began, owners = time.monotonic(), self._scan(Side(self.top))
            rules = self._rules(owners)
            copied = clones.adopt(owners, rules, record) if clones else self._scan(self._side)
            self.scan_s, clones = time.monotonic() - began, None
            _doubt_recent(record, owners, began_ns)
            sync = TwoWaySync(Side(self.top), self._side, record, rules, self._kept)
            sync.run(owners, copied, installs)
            if sync.undone:
                changed = " and ".join(sorted(sync.undone))
                self._give_notice(
                    f"The owner or another mission changed {changed} at the same time"
                )
            if sync.errors or not sync.is_unfinished:
                break
        if is_first or record != before:
            with atomic_write(self._record_file) as draft:
                draft.write_text(json.dumps(record))
        self._hidden = sync.hidden
        settings = {path.partition("/")[0] for path in rules.withheld}
        self.withheld = {f"edit:{self.top / path}" for path in settings | sync.withheld}
        errors = sync.errors + [f"{path}: Permission denied" for path in self._side.unreadable]
        named = "; ".join(errors[:MAX_ERRORS_NAMED])
        return named and f"Not all of the work could be written to {self.top}. {named}."

    def _give_notice(self, cause: str) -> None:
        """To every node that is under way, since any of them may have made the changes."""
        text = f"{cause}, so this mission's latest changes there were undone. Redo those needed."
        (notices := self._place / "notices").mkdir(exist_ok=True)
        for node in list(self._mission.nodes.values()):
            if node.attempts and not node.terminal:
                (notices / node.id).write_text(text)

    def _scan(self, side: Side) -> dict[str, Stamp]:
        return dict(side.scan(lambda path, _: is_never_synced(path, self._private)))

    def _rules(self, owners: dict[str, Stamp]) -> SyncRules:
        allow = [*self._mission.created.worker.allow, *self._mission.access]
        return SyncRules(self.top, self.path, allow, owners, self._relocation)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _turn(self) -> Iterator[Record]:
        """Take the lock, and read how the last sync left both sides."""
        with self._locked():
            file, record, is_undone = self._record_file, {}, False
            if self.path.is_dir() and file.exists():
                record = {p: _synced(*each) for p, each in json.loads(file.read_bytes()).items()}
                # Files that a power cut emptied, or a backup restored, would pass for work.
                if file.stat().st_mtime < max(_BOOT_TIME, self.path.parent.stat().st_ctime):
                    is_undone, record = self._discard(record), {}
            else:  # to compare a missing copy with the record would delete the owner's files
                files.delete(self._place)
            self._place.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(parents=True, exist_ok=True)
            if is_undone:
                self._give_notice("After a restart, the working directory had to be copied again")
            yield record

    def _point_at_owners(self, record: Record) -> None:
        """Without mounts, links and installed scripts name the copy, which is about to go."""
        if self._relocation:
            back = Relocation({self.path: self.top}, {})
            for path, left in record.items():
                if left.owners and S_ISLNK(left.owners.mode):
                    with suppress(OSError):
                        back.repoint_link(self.top / path)
            for directory in ignored.installed_directories(record):
                for file in naming_files(self.top / directory):
                    with suppress(OSError):
                        back.repoint_file(file)

    def _discard(self, record: Record) -> bool:
        """Delete the copy, but keep the changes that the owner has not got. True if it had any."""
        copied = self._scan(self._side)
        for path, stamp in copied.items():
            if not (is_special(stamp) or stamp in (DIRECTORY, record.get(path, Synced()).copied)):
                with self._side.entry(path) as entry:
                    keep(entry, stamp, path, self._kept / SET_ASIDE)
        files.delete(self._place)
        return copied != {path: left.copied for path, left in record.items()}


def _doubt_recent(record: Record, owners: Mapping[str, Stamp], began_ns: float) -> None:
    """Have them compared by content: writing to a memory-mapped file need not change its times."""
    for path, left in record.items():
        is_recent = left.by_worker and left.copied and left.copied.ctime_ns >= began_ns
        if is_recent and owners.get(path) == left.owners:
            record[path] = left._replace(copied=Stamp(0))


def _synced(owners: list[int], copied: list[int], by_worker: bool) -> Synced:
    return Synced(Stamp(*owners), Stamp(*copied), by_worker)
