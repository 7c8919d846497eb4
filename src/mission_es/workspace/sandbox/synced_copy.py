"""The copy that a mission's confined workers get of a directory that git doesn't track.

With no branch to hold their work, it is written to the directory as they go. They never see the
directory itself, so a secret that appears there at any moment is out of their reach.
"""

import fcntl
import json
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mission_es.config.private_files import atomic_write
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.workspace import files
from mission_es.workspace.dependencies.relocation import Relocation
from mission_es.workspace.dependencies.shared_python import REDIRECT
from mission_es.workspace.mounts import Mount
from mission_es.workspace.placing import clear_way
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sync_rules import SyncRules, is_never_synced, is_shared, within
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp, keep
from mission_es.workspace.sync.two_way import SET_ASIDE, Record, Synced, TwoWaySync

MAX_ERRORS_NAMED = 3
_BOOT_TIME = psutil.boot_time()
"""Read once, since it moves when the clock is set, as after a virtual machine has slept."""


class SyncedCopy:
    """Its methods block. All rounds of the mission share the copy, and take turns to sync it."""

    def __init__(self, settings: Settings, mission: Mission) -> None:
        self._mission, self._machine = mission, machine_for(settings, mission)
        self._home = home = settings.home.resolve()
        self.top = Path(mission.created.directory).resolve()
        self._place, self._kept = home / "synced" / mission.id, home / "kept" / mission.id
        self.path = self._place / "work" / (self.top.name or "top")
        self._side = Side(self.path)
        self._record_file = self._place / "record.json"
        self._linked = self._place / "linked"
        """It has an empty directory for each dependency that the copy got a link to."""
        # To close a file of a SQLite store would release this process's locks on it.
        store = (settings.database_url or "").removeprefix("sqlite:///")
        stored = (store + end for end in ("", "-wal", "-shm", ".lock") if store)
        self._private = within(self.top, [home, self._machine.owners_home, *stored])
        self._lock = home / "missions" / mission.id / "sync.lock"
        self._record: Record = {}
        self._shared: set[str] = set()
        """The owner's installed dependencies, which workers use where they are."""
        self._hidden: set[str] = set()
        self.withheld: set[str] = set()
        """The entries of `allow` for the workers' changes that stay in the copy."""
        self.scan_s = 0.0
        """How long the last sync took to look at both sides."""
        self.error = ""
        """Why the last sync could not write all that the workers have changed."""

    def sync(self, recheck_since_ns: float = math.inf) -> None:
        """The files that workers have changed since that time are compared by their content."""
        with self._turn():
            self._sync(recheck_since_ns)

    def remove(self) -> None:
        """Once the mission has ended. A retry makes it again."""
        if self.path.exists():
            with self._turn():
                if self._mission.root.terminal and not self._mission.workers:
                    with suppress(OSError):  # the directory is gone, and the work is kept
                        self._sync()
                        self._point_at_owners()
                    if self._side.unreadable:  # what is in those can't be kept
                        raise PermissionError(self.error)
                    self._discard()

    def mounts(self) -> Iterator[Mount]:
        has_mounts = bool(self._machine.support.bubblewrap)
        yield Mount("write", self.path, self.top if has_mounts else self.path)
        for path in sorted(self._shared):
            yield Mount("write", self.top / path, self.top / path)
            if not (has_mounts or os.path.lexists(link := clear_way(self.path, path))):
                link.symlink_to(self.top / path)
                (self._linked / path).mkdir(parents=True, exist_ok=True)

    def seen_inside(self, text: str) -> str:
        """A text that may name the directory, as a process in the copy needs it."""
        if self._machine.support.bubblewrap:
            return text
        return Relocation({self.top: self.path, self._home: self._home}, {}).text(text)

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        inside = {name: self.seen_inside(value) for name, value in given.items()}
        if not self._machine.support.bubblewrap:  # an editable install names the owner's code
            path = filter(None, [str(REDIRECT), inside.get("PYTHONPATH")])
            inside["PYTHONPATH"] = os.pathsep.join(path)
            inside |= {"PRIVATE_COPY": str(self.path), "PRIVATE_COPY_OF": str(self.top)}
        return inside

    def lacks(self, kind: str, place: Path) -> str | None:
        """The entry of `allow` that it would take to read or edit a path as a worker sees it."""
        for top in filter(place.is_relative_to, (self.path, self.top)):
            path = str(place.relative_to(top))
            is_secret = path in self._hidden and not os.path.lexists(self.path / path)
            if is_secret or (kind == "edit" and self._rules({}).is_protected(path)):
                return f"{kind}:{self.top / path}"
        return None

    def _sync(self, recheck_since_ns: float = math.inf) -> None:
        before, shared = dict(self._record), self._shared
        began = time.monotonic()
        owners = self._scan_owners()
        for path in shared - self._shared:  # what stood for it must not be taken for work
            with suppress(OSError), self._side.entry(path) as entry:
                entry.discard()
        copied, rules = dict(self._scan_copy()), self._rules(owners)
        self.scan_s = time.monotonic() - began
        # A write to a memory-mapped file need not change its times.
        for path, left in self._record.items():
            is_recent = left.by_worker and left.copied and left.copied.ctime_ns >= recheck_since_ns
            if is_recent and owners.get(path) == left.owners:
                self._record[path] = left._replace(copied=Stamp(0))
        sync = TwoWaySync(Side(self.top), self._side, self._record, rules, self._kept)
        sync.run(owners, copied)
        if (self._record, self._shared) != (before, shared) or not self._record_file.exists():
            with atomic_write(self._record_file) as draft:
                draft.write_text(json.dumps([self._record, sorted(self._shared)]))
        self._hidden = sync.hidden
        settings = {path.partition("/")[0] for path in rules.withheld}
        self.withheld = {f"edit:{self.top / path}" for path in settings | sync.withheld}
        errors = [*sync.errors, *(f"{path}: Permission denied" for path in self._side.unreadable)]
        named = "; ".join(errors[:MAX_ERRORS_NAMED])
        self.error = named and f"Not all of the work could be written to {self.top}. {named}."

    def _rules(self, owners: dict[str, Stamp]) -> SyncRules:
        mission = self._mission
        return SyncRules(self.top, [*mission.created.worker.allow, *mission.access], owners)

    def _scan_owners(self) -> dict[str, Stamp]:
        """Also find the dependencies to share. Those that a worker has installed are synced."""
        before, self._shared = self._shared, set()
        reinstalled: tuple[str, ...] = ()

        def skips(path: str, entry: os.DirEntry[str]) -> bool:
            nonlocal reinstalled
            if is_never_synced(path, self._private):
                return True
            if path in self._record or path.startswith(reinstalled):
                return False
            # A virtual environment that is being made again has no marker for a while.
            if is_shared(entry) or (path in before and entry.is_dir(follow_symlinks=False)):
                if _is_filled(self.path / path):  # npm replaces a link with a directory
                    reinstalled += (f"{path}/",)
                else:
                    self._shared.add(path)
            return path in self._shared

        found = dict(Side(self.top).scan(skips))
        # Where a worker has removed the link, its files take the place of all of the owner's.
        unlinked = tuple(each for each in reinstalled if (self._linked / each).is_dir())
        self._record |= {p: Synced(s, s) for p, s in found.items() if p.startswith(unlinked)}
        return found

    def _scan_copy(self) -> Iterator[tuple[str, Stamp]]:
        return self._side.scan(
            lambda path, _: path in self._shared or is_never_synced(path, self._private)
        )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Take the lock, and read how the last sync left both sides."""
        self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            file, self._record, self._shared = self._record_file, {}, set()
            if self.path.is_dir() and file.exists():
                record, shared = json.loads(file.read_bytes())
                self._record = {path: _synced(*each) for path, each in record.items()}
                self._shared = set(shared)
                # Files that a power cut emptied, or a backup restored, would pass for work.
                if file.stat().st_mtime < max(_BOOT_TIME, self.path.parent.stat().st_ctime):
                    self._discard()
            else:  # to compare a missing copy with the record would delete the owner's files
                files.delete(self._place)
            self._place.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(parents=True, exist_ok=True)
            yield

    def _point_at_owners(self) -> None:
        """Without mounts, links and installed scripts name the copy, which is about to go."""
        if not self._machine.support.bubblewrap:
            markers = (path for path in self._record if path.endswith("/pyvenv.cfg"))
            for path in (*self._shared, *map(os.path.dirname, markers), "."):
                with suppress(OSError):
                    Relocation({self.path: self.top}, {}).repoint(self.top / path)

    def _discard(self) -> None:
        """Delete the copy, but keep the workers' changes that the owner has not got."""
        for path, stamp in self._scan_copy():
            if stamp not in (DIRECTORY, self._record.get(path, Synced()).copied):
                with self._side.entry(path) as entry:
                    keep(entry, stamp, path, self._kept / SET_ASIDE)
        files.delete(self._place)
        self._record, self._shared = {}, set()


def _synced(owners: list[int], copied: list[int], by_worker: bool) -> Synced:
    return Synced(Stamp(*owners), Stamp(*copied), by_worker)


def _is_filled(place: Path) -> bool:
    return files.is_directory(place) and bool(os.listdir(place))
