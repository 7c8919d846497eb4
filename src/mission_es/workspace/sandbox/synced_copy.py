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
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from mission_es.workspace.sandbox.sync_rules import (
    SyncRules,
    is_dependency,
    is_never_synced,
    within,
)
from mission_es.workspace.sync.mount_points import MountPoints
from mission_es.workspace.sync.overlay import OverlayLayer
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp, is_special, keep
from mission_es.workspace.sync.two_way import SET_ASIDE, Record, Synced, TwoWaySync
from mission_es.workspace.trees import directories_above

MAX_ERRORS_NAMED = 3
_BOOT_TIME = psutil.boot_time()
"""Read once, since it moves when the clock is set, as after a virtual machine has slept."""


class SyncedCopy:
    """Its methods block. All rounds of the mission share the copy, and take turns to sync it."""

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
        self._lock = home / "missions" / mission.id / "sync.lock"
        self._record: Record = {}
        self._mount_points = MountPoints(Side(self.top), self._side)
        self._layer: OverlayLayer | None = None
        """What this process has changed in the overlays."""
        self._unreadable: list[str] = []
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

    def sync_all(self, began_ns: int, has_ended: bool) -> None:
        """All that the process has changed since it began, the dependencies too."""
        layers = [self._layer] if self._layer else []
        with self._turn():
            self._sync(began_ns, layers)
            if has_ended and not self.error:  # or else the node's next round mounts it again
                self._discard_layers(layers)

    def remove(self) -> None:
        """Once the mission has ended. A retry makes it again."""
        if self.path.exists():
            with self._turn():
                if self._mission.root.terminal and not self._mission.workers:
                    layers = self._stored_layers()
                    with suppress(OSError):  # the directory is gone, and the work is kept
                        self._sync(layers=layers)
                        self._point_at_owners()
                    if self._unreadable:  # what is in those can't be kept
                        raise PermissionError(self.error)
                    self._discard(layers)

    def mounts(self, node: str) -> list[Mount]:
        own = Mount("write", self.path, self.path if self._relocation else self.top)
        if not self._mount_points.inodes:
            return [own]
        self._layer = self._layer_of(node)
        return [own, *map(self._layer.mount, self._mount_points.inodes)]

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

    def _sync(self, began_ns: float = math.inf, layers: Sequence[OverlayLayer] = ()) -> None:
        before, began = (dict(self._record), dict(self._mount_points.inodes)), time.monotonic()
        owners, dependencies = self._scan_owners()
        errors = self._follow_moves()  # after the scan, which a move may have crossed
        if self._mount_points.inodes != before[1]:
            owners, dependencies = self._scan_owners()
        self._mount_points.update(dependencies if self._machine.support.overlays else ())
        copied, rules = dict(self._scan_copy()), self._rules(owners)
        self.scan_s = time.monotonic() - began
        # A write to a memory-mapped file need not change its times.
        for path, left in self._record.items():
            is_recent = left.by_worker and left.copied and left.copied.ctime_ns >= began_ns
            if is_recent and owners.get(path) == left.owners:
                self._record[path] = left._replace(copied=Stamp(0))
        sync = TwoWaySync(Side(self.top), self._side, self._record, rules, self._kept)
        sync.run(owners, copied)
        self._mount_points.make()
        for path in dependencies - self._mount_points.inodes.keys():
            self._clone(path)
        after = self._record, self._mount_points.inodes
        if after != before or not self._record_file.exists():
            with atomic_write(self._record_file) as draft:
                draft.write_text(json.dumps(after))
        self._hidden, written = sync.hidden, self._place / "written.json"
        errors += sync.errors
        errors += [e for layer in layers for e in layer.apply(rules, self._kept, written)]
        settings = {path.partition("/")[0] for path in rules.withheld}
        self.withheld = {f"edit:{self.top / path}" for path in settings | sync.withheld}
        self._note_errors(errors, [self._side, *(layer.upper for layer in layers)])

    def _note_errors(self, errors: list[str], scanned: Iterable[Side]) -> None:
        self._unreadable = [path for side in scanned for path in side.unreadable]
        errors += [f"{path}: Permission denied" for path in self._unreadable]
        named = "; ".join(errors[:MAX_ERRORS_NAMED])
        self.error = named and f"Not all of the work could be written to {self.top}. {named}."

    def _follow_moves(self) -> list[str]:
        """Returns its errors."""
        uppers, rules = [each.upper for each in self._stored_layers()], self._rules({})
        try:
            self._mount_points.follow_moves(uppers, lambda new: rules.may_leave(new, DIRECTORY))
        except OSError as error:
            return [f"Moving {error.filename}: {error.strerror}"]
        for path in self._mount_points.inodes:
            self._record.pop(path, None)  # a sync during the move took it for a plain directory
            self._record |= dict.fromkeys(directories_above(path), Synced(DIRECTORY, DIRECTORY))
        return []

    def _layer_of(self, node: str) -> OverlayLayer:
        return OverlayLayer(self._place / "layers" / node, self.top, self._is_left_out)

    def _stored_layers(self) -> list[OverlayLayer]:
        """Those of running processes, and those that a crash or an error has left."""
        return [self._layer_of(each.parent.name) for each in self._place.glob("layers/*/upper")]

    def _clone(self, directory: str) -> None:
        """Before any process has the copy. From then on its files are synced like others."""

        def scan(top: Path) -> dict[str, Stamp]:
            found = Side(top / directory).scan(lambda p, _: self._is_left_out(f"{directory}/{p}"))
            return {directory: DIRECTORY} | {f"{directory}/{path}": s for path, s in found}

        owners = scan(self.top)
        clone_tree(self.top / directory, self.path / directory)
        if self._relocation:
            self._relocation.repoint(self.path / directory)
        self._record |= {p: Synced(owners[p], s) for p, s in scan(self.path).items() if p in owners}

    def _is_left_out(self, path: str) -> bool:
        return is_never_synced(path, self._private)

    def _rules(self, owners: dict[str, Stamp]) -> SyncRules:
        allow = [*self._mission.created.worker.allow, *self._mission.access]
        return SyncRules(self.top, allow, owners, self._relocation)

    def _scan_owners(self) -> tuple[dict[str, Stamp], set[str]]:
        """Its files, and apart from them its dependencies, unless the copy has its own of those."""
        dependencies: set[str] = set()
        reinstalled: tuple[str, ...] = ()
        may_set_apart = self._machine.support.overlays or not self._record_file.exists()

        def skips(path: str, entry: os.DirEntry[str]) -> bool:
            nonlocal reinstalled
            if self._is_left_out(path):
                return True
            if not may_set_apart or path in self._record or path.startswith(reinstalled):
                return False
            # A virtual environment that is being made again has no marker for a while.
            was_one = path in self._mount_points.inodes and entry.is_dir(follow_symlinks=False)
            if was_one or is_dependency(path, entry, self._private):
                if _is_filled(self.path / path):
                    reinstalled += (f"{path}/",)
                else:
                    dependencies.add(path)
            return path in dependencies

        return dict(Side(self.top).scan(skips)), dependencies

    def _scan_copy(self) -> Iterator[tuple[str, Stamp]]:
        mounted = self._mount_points.inodes
        return self._side.scan(lambda path, _: path in mounted or self._is_left_out(path))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Take the lock, and read how the last sync left both sides."""
        self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            file, self._record, self._mount_points.inodes = self._record_file, {}, {}
            if self.path.is_dir() and file.exists():
                record, self._mount_points.inodes = json.loads(file.read_bytes())
                self._record = {path: _synced(*each) for path, each in record.items()}
                # Files that a power cut emptied, or a backup restored, would pass for work.
                if file.stat().st_mtime < max(_BOOT_TIME, self.path.parent.stat().st_ctime):
                    self._discard(self._stored_layers())
            else:  # to compare a missing copy with the record would delete the owner's files
                files.delete(self._place)
            self._place.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(parents=True, exist_ok=True)
            yield

    def _point_at_owners(self) -> None:
        """Without mounts, links and installed scripts name the copy, which is about to go."""
        if self._relocation:
            for path in (*ignored.installed_directories(self._record), "."):
                with suppress(OSError):
                    Relocation({self.path: self.top}, {}).repoint(self.top / path)

    def _discard(self, layers: Iterable[OverlayLayer]) -> None:
        """Delete the copy, but keep the workers' changes that the owner has not got."""
        self._discard_layers(layers)
        self._set_aside(self._side, self._scan_copy(), self._record)
        files.delete(self._place)
        self._record, self._mount_points.inodes = {}, {}

    def _discard_layers(self, layers: Iterable[OverlayLayer]) -> None:
        for layer in layers:
            self._set_aside(layer.upper, layer.scan(), layer.record)
            files.delete(layer.place)

    def _set_aside(self, side: Side, found: Iterable[tuple[str, Stamp]], record: Record) -> None:
        for path, stamp in found:
            if not (is_special(stamp) or stamp in (DIRECTORY, record.get(path, Synced()).copied)):
                with side.entry(path) as entry:
                    keep(entry, stamp, path, self._kept / SET_ASIDE)


def _synced(owners: list[int], copied: list[int], by_worker: bool) -> Synced:
    return Synced(Stamp(*owners), Stamp(*copied), by_worker)


def _is_filled(place: Path) -> bool:
    return files.is_directory(place) and bool(os.listdir(place))
