"""The copy that a mission's confined workers get of a directory that git doesn't track.

With no branch to hold their work, it is written to the directory as they go. They never see the
directory itself, so a secret that appears there at any moment is out of their reach.

Installed dependencies are too large to copy and compare. Each process gets an overlay on them,
which is written back with its result. Only a machine without overlays clones and syncs them.
"""

import fcntl
import json
import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mission_es.config.private_files import atomic_write, kept_directory
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.workspace import files, ignored
from mission_es.workspace.dependencies.relocation import Relocation, redirect_variables
from mission_es.workspace.dependencies.shared_python import REDIRECT
from mission_es.workspace.mounts import Mount
from mission_es.workspace.placing import clone_tree
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sync_rules import SyncRules, is_never_synced, is_shared, within
from mission_es.workspace.sync.overlay import OverlayLayer
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp, is_special, keep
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
        self._place, self._kept = home / "synced" / mission.id, kept_directory(home, mission.id)
        self.path = self._place / "work" / (self.top.name or "top")
        self._side = Side(self.path)
        self._record_file = self._place / "record.json"
        self._layers: dict[str, OverlayLayer] = {}
        """By node: this process's, or at the mission's end those that a crash has left."""
        # To close a file of a SQLite store would release this process's locks on it.
        store = (settings.database_url or "").removeprefix("sqlite:///")
        stored = (store + end for end in ("", "-wal", "-shm", ".lock") if store)
        self._private = within(self.top, [home, self._machine.owners_home, *stored])
        self._lock = home / "missions" / mission.id / "sync.lock"
        self._record: Record = {}
        self._shared: set[str] = set()
        """The owner's installed dependencies, which workers get as overlays."""
        self._hidden: set[str] = set()
        self.withheld: set[str] = set()
        """The entries of `allow` for the workers' changes that stay in the copy."""
        self.scan_s = 0.0
        """How long the last sync took to look at both sides."""
        self.error = ""
        """Why the last sync could not write all that the workers have changed."""

    def sync(self) -> None:
        with self._turn():
            self._sync()

    def write_back(self, began_ns: int, has_ended: bool) -> None:
        """Sync all that a process has changed since it began, its dependencies too."""
        with self._turn():
            self._sync(began_ns, self._layers.values())
            if has_ended and not self.error:  # or else the node's next round mounts it again
                self._discard_layers(self._layers.values())

    def remove(self) -> None:
        """Once the mission has ended. A retry makes it again."""
        if self.path.exists():
            with self._turn():
                if self._mission.root.terminal and not self._mission.workers:
                    with suppress(OSError):  # the directory is gone, and the work is kept
                        self._sync(layers=self._all_layers())
                        self._point_at_owners()
                    if self._unreadable():  # what is in those can't be kept
                        raise PermissionError(self.error)
                    self._discard()

    def mounts(self, node: str) -> Iterator[Mount]:
        has_mounts = bool(self._machine.support.bubblewrap)
        yield Mount("write", self.path, self.top if has_mounts else self.path)
        for path in sorted(self._shared):
            yield self._layer(node).mount(path)

    def seen_inside(self, text: str) -> str:
        """A text that may name the directory, as a process in the copy needs it."""
        return text if self._machine.support.bubblewrap else self._relocation().text(text)

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        inside = {name: self.seen_inside(value) for name, value in given.items()}
        if not self._machine.support.bubblewrap:  # an editable install names the owner's code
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

    def _sync(self, began_ns: float = math.inf, layers: Iterable[OverlayLayer] = ()) -> None:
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
            is_recent = left.by_worker and left.copied and left.copied.ctime_ns >= began_ns
            if is_recent and owners.get(path) == left.owners:
                self._record[path] = left._replace(copied=Stamp(0))
        sync = TwoWaySync(Side(self.top), self._side, self._record, rules, self._kept)
        sync.run(owners, copied)
        if not self._machine.support.overlays:
            self._clone_dependencies()
        if (self._record, self._shared) != (before, shared) or not self._record_file.exists():
            with atomic_write(self._record_file) as draft:
                draft.write_text(json.dumps([self._record, sorted(self._shared)]))
        self._hidden, written = sync.hidden, self._place / "written.json"
        errors = [*sync.errors]
        errors += [e for layer in layers for e in layer.write_back(rules, self._kept, written)]
        settings = {path.partition("/")[0] for path in rules.withheld}
        self.withheld = {f"edit:{self.top / path}" for path in settings | sync.withheld}
        errors += [f"{path}: Permission denied" for path in self._unreadable()]
        named = "; ".join(errors[:MAX_ERRORS_NAMED])
        self.error = named and f"Not all of the work could be written to {self.top}. {named}."

    def _unreadable(self) -> list[str]:
        sides = (self._side, *(layer.upper for layer in self._layers.values()))
        return [path for side in sides for path in side.unreadable]

    def _layer(self, node: str) -> OverlayLayer:
        layer = OverlayLayer(self._place / "layers" / node, self.top, self._is_left_out)
        return self._layers.setdefault(node, layer)

    def _all_layers(self) -> list[OverlayLayer]:
        return [self._layer(each.parent.name) for each in self._place.glob("layers/*/upper")]

    def _clone_dependencies(self) -> None:
        """Before any process has the copy. From then on they are synced like other files."""
        if not self._shared:
            return
        owners = dict(Side(self.top).scan(lambda path, _: self._is_left_out(path)))
        while self._shared:
            path = self._shared.pop()
            clone_tree(self.top / path, self.path / path)
            if not self._machine.support.bubblewrap:
                self._relocation().repoint(self.path / path)
        cloned = {path: Synced(owners[path], s) for path, s in self._scan_copy() if path in owners}
        self._record = cloned | self._record

    def _relocation(self) -> Relocation:
        return Relocation({self.top: self.path, self._home: self._home}, {})

    def _is_left_out(self, path: str) -> bool:
        return is_never_synced(path, self._private)

    def _rules(self, owners: dict[str, Stamp]) -> SyncRules:
        mission = self._mission
        return SyncRules(self.top, [*mission.created.worker.allow, *mission.access], owners)

    def _scan_owners(self) -> dict[str, Stamp]:
        """Also find the dependencies to share. Those that a worker has installed are synced."""
        before, self._shared = self._shared, set()
        reinstalled: tuple[str, ...] = ()
        may_share = self._machine.support.overlays or not self._record_file.exists()

        def skips(path: str, entry: os.DirEntry[str]) -> bool:
            nonlocal reinstalled
            if self._is_left_out(path):
                return True
            if not may_share or path in self._record or path.startswith(reinstalled):
                return False
            # A virtual environment that is being made again has no marker for a while.
            was_shared = path in before and entry.is_dir(follow_symlinks=False)
            if was_shared or is_shared(path, entry, self._private):
                if _is_filled(self.path / path):
                    reinstalled += (f"{path}/",)
                else:
                    self._shared.add(path)
            return path in self._shared

        return dict(Side(self.top).scan(skips))

    def _scan_copy(self) -> Iterator[tuple[str, Stamp]]:
        return self._side.scan(lambda path, _: path in self._shared or self._is_left_out(path))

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
            for path in (*ignored.installed_directories(self._record), "."):
                with suppress(OSError):
                    Relocation({self.path: self.top}, {}).repoint(self.top / path)

    def _discard(self) -> None:
        """Delete the copy, but keep the workers' changes that the owner has not got."""
        self._discard_layers(self._all_layers())
        self._set_aside(self._side, self._scan_copy(), self._record)
        files.delete(self._place)
        self._record, self._shared = {}, set()

    def _discard_layers(self, layers: Iterable[OverlayLayer]) -> None:
        for layer in layers:
            self._set_aside(layer.upper, layer.scan(), layer.record)
            files.delete(layer.place)
        self._layers = {}

    def _set_aside(self, side: Side, found: Iterable[tuple[str, Stamp]], record: Record) -> None:
        for path, stamp in found:
            if not (is_special(stamp) or stamp in (DIRECTORY, record.get(path, Synced()).copied)):
                with side.entry(path) as entry:
                    keep(entry, stamp, path, self._kept / SET_ASIDE)


def _synced(owners: list[int], copied: list[int], by_worker: bool) -> Synced:
    return Synced(Stamp(*owners), Stamp(*copied), by_worker)


def _is_filled(place: Path) -> bool:
    return files.is_directory(place) and bool(os.listdir(place))
