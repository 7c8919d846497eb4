"""Filling a new synced copy with the dependencies, faster than a sync would copy them."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISLNK

from mission_es.workspace import files
from mission_es.workspace.dependencies.relocation import naming_files
from mission_es.workspace.placing import clone_tree
from mission_es.workspace.sandbox.sync_rules import SyncRules, scan_own
from mission_es.workspace.sync.side import DIRECTORY, Side, Stamp
from mission_es.workspace.sync.two_way import CLOCK_TICK_NS, Record, Synced


class Clones:
    """It clones when it is made, which must be before any process has the copy."""

    def __init__(self, top: Path, copy: Side, private: Collection[str], is_relocated: bool) -> None:
        self._copy, self._is_relocated = copy, is_relocated
        self._began_ns = time.time_ns() - CLOCK_TICK_NS
        self._directories: list[str] = []
        for _ in scan_own(top, private, self._directories):
            pass
        for directory in self._directories:
            clone_tree(top / directory, copy.top / directory)

    def adopt(
        self, owners: Mapping[str, Stamp], rules: SyncRules, record: Record
    ) -> dict[str, Stamp]:
        """Record the cloned files as synced, and return them.

        It deletes those that may be secret, stale or in need of adapting. The sync sees to them.
        """
        for directory in self._directories if self._is_relocated else ():
            for file in naming_files(self._copy.top / directory):
                _delete(file)
        adopted = {}
        for path, stamp in list(self._copy.scan(lambda _, entry: entry.name == "__pycache__")):
            original = owners.get(path)
            is_current = (
                original and original.looks_like(stamp) and original.ctime_ns < self._began_ns
            )
            if is_current and self._needs_no_look(path, stamp, rules):
                adopted[path], record[path] = stamp, Synced(original, stamp)
            else:
                _delete(self._copy.top / path)
        return adopted

    def _needs_no_look(self, path: str, stamp: Stamp, rules: SyncRules) -> bool:
        if S_ISLNK(stamp.mode):
            return not self._is_relocated
        return stamp == DIRECTORY or not rules.may_be_secret(path)


def _delete(place: Path) -> None:
    with suppress(FileNotFoundError):  # some tools make their directories read-only
        place.parent.chmod(place.parent.stat().st_mode | 0o700)
    files.delete(place)
