"""Writing what a worker changed in an overlay to the owner's directories beneath it."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mission_es.config.private_files import atomic_write
from mission_es.workspace.ignored import CACHE_TAG, is_installed
from mission_es.workspace.mounts import Mount, layer_for
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp
from mission_es.workspace.sync.two_way import Record, Rules, Synced, TwoWaySync
from mission_es.workspace.trees import directories_above


class _Upper(Side):
    def stamp(self, path: str) -> Stamp | None:
        found = super().stamp(path)
        return None if found and _is_whiteout(found) else found


class OverlayLayer:
    """One node's changes, by their paths from `top`. No two processes may mount a layer at once."""

    def __init__(self, place: Path, top: Path, is_left_out: Callable[[str], bool]) -> None:
        self.place, self._top, self._is_left_out = place, top, is_left_out
        self.upper = _Upper(place / "upper")
        self.record: Record = {}

    def mount(self, path: str) -> Mount:
        directory = self._top / path
        (upper := self.upper.top / path).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # an overlay's top has the mode of its upper directory
            upper.chmod(directory.stat().st_mode & 0o777 | 0o700)
        for each in (path, *directories_above(path)):
            self.record[each] = Synced(DIRECTORY, DIRECTORY)
        return Mount("overlay", directory, directory, layer_for(self.place, directory), upper)

    def scan(self) -> Iterator[tuple[str, Stamp]]:
        return self.upper.scan(lambda path, _: self._is_left_out(path))

    def apply(self, rules: Rules, kept: Path, written: Path) -> list[str]:
        """Returns its errors. `written` lists the files from any layer, which need not be kept."""
        upper = self._changes()
        if upper == {path: each.copied for path, each in self.record.items()}:
            return []
        by_workers = json.loads(written.read_bytes()) if written.exists() else {}
        owners, covered = self._scan_beneath(upper)
        began_ns = self.place.stat().st_mtime_ns  # only its first mount adds to that directory
        for path in owners.keys() - self.record.keys():
            stamp = owners[path]
            # One that the worker can't have seen stays out of the record, so it counts as changed.
            if by_worker := by_workers.get(path) == list(stamp):
                was_seen = stamp.ctime_ns <= began_ns
            else:  # a directory has no times, so it always passes
                was_seen = min(stamp.mtime_ns, stamp.ctime_ns) <= covered.get(path, 0)
            if was_seen:
                self.record[path] = Synced(stamp, stamp, by_worker)
        sync = TwoWaySync(Side(self._top), self.upper, self.record, rules, kept)
        sync.run(owners, {path: stamp for path, stamp in upper.items() if not _is_whiteout(stamp)})
        by_workers |= {path: each.owners for path, each in self.record.items() if each.by_worker}
        with atomic_write(written) as draft:
            draft.write_text(json.dumps(by_workers))
        return sync.errors

    def _changes(self) -> dict[str, Stamp]:
        """Without the directories that are there only for what is left out, such as caches."""
        found, needed = dict(self.scan()), set(self.record)
        for path, stamp in found.items():
            if _is_whiteout(stamp) and self._is_a_builds_tag(path):
                continue  # its directory can't go with it, and Cargo tags only one that it makes
            if self._covers(path, stamp) or _is_empty(self.upper.top / path):
                needed.update([path], directories_above(path))
        return {path: stamp for path, stamp in found.items() if path in needed}

    def _is_a_builds_tag(self, path: str) -> bool:
        """uv tags its environments too, and would refuse a directory that had only the tag."""
        return os.path.basename(path) == CACHE_TAG and not is_installed((self._top / path).parent)

    def _scan_beneath(self, upper: dict[str, Stamp]) -> tuple[dict[str, Stamp], dict[str, int]]:
        """The owner's files that the layer has to do with, and since when it has hidden them."""
        covered = {path: since for path in upper if (since := self._covers(path, upper[path]))}

        def skips(path: str, _: object) -> bool:
            if since := covered.get(os.path.dirname(path)):
                covered.setdefault(path, since)
            is_affected = path in covered or path in upper or path in self.record
            return not is_affected or self._is_left_out(path)

        return dict(Side(self._top).scan(skips)), covered

    def _covers(self, path: str, stamp: Stamp) -> int:
        """Since when an entry hides all that is at its path. Most directories don't, and give 0."""
        if stamp == DIRECTORY:
            with suppress(OSError):  # one that was removed and made again is marked
                place = self.upper.top / path
                if os.getxattr(place, "user.overlay.opaque", follow_symlinks=False) == b"y":
                    return place.lstat().st_ctime_ns
        return stamp.ctime_ns


def _is_whiteout(stamp: Stamp) -> bool:
    """That is how an overlay marks what was deleted. A worker can make no other device."""
    return stat.S_ISCHR(stamp.mode)


def _is_empty(directory: Path) -> bool:
    with suppress(OSError):
        return not os.listdir(directory)
    return False
