"""One pass that brings the changes of either side to the other.

Where both have changed a file, the later change wins, and any change wins over a deletion. What
can't be done now stays different from the record, so the next pass tries it again.

An *install* is a directory whose files must match each other, so only some passes sync it. The
worker's changes in it leave together, or are undone together if one clashes with the owner's.
"""

import errno
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, Protocol

from mission_es.workspace.sync.changes import Change, in_deleted_directories, sparing_directories
from mission_es.workspace.sync.side import DIRECTORY, Entry, Side, Stamp, is_special, keep
from mission_es.workspace.trees import directories_above

REPLACED, SET_ASIDE = "replaced", "set-aside"
"""The folders in which the owner's files and the worker's are kept."""
DRAFT = ".mission-draft-"
CLOCK_TICK_NS = 20_000_000
"""A second write within this time may leave a file's stamp as the first one made it."""


class Synced(NamedTuple):
    """How a path was left."""

    owners: Stamp | None = None
    copied: Stamp | None = None
    by_worker: bool = False


Record = dict[str, Synced]
Installs = Literal["neither-way", "inward", "inward-and-undo", "both-ways"]
"""How a pass syncs the installs. Only the last two undo the worker's changes after a clash."""


class Rules(Protocol):
    def may_enter(self, path: str, file: BinaryIO) -> bool:
        """Whether the worker may have this file of the owner's."""

    def adapt(self, draft: Path, path: str) -> None:
        """Change a file or link of the owner's that is about to take that path in the copy."""

    def may_leave(self, path: str, stamp: Stamp | None) -> bool:
        """Whether the owner is to get the worker's change. No stamp stands for a deletion."""

    def install_of(self, path: str) -> str | None:
        """The install that the path is a part of."""


class TwoWaySync:
    """It updates `record`. Files are kept below `kept`, whose name also sets its drafts apart."""

    def __init__(self, owners: Side, copy: Side, record: Record, rules: Rules, kept: Path) -> None:
        self._owners, self._copy, self._record = owners, copy, record
        self._rules, self._kept = rules, kept
        self.hidden: set[str] = set()
        """The owner's files that may not enter."""
        self.withheld: set[str] = set()
        """The worker's changes that would have replaced one of those."""
        self.undone: set[str] = set()
        """The installs in which the worker's changes gave way to the owner's."""
        self.is_unfinished = False
        """A change of the worker's was not written, as when its file changed during the pass."""
        self.errors: list[str] = []
        """Why changes of the worker's could not be written."""

    def run(
        self, owners: Mapping[str, Stamp], copied: Mapping[str, Stamp], installs: Installs
    ) -> None:
        """Given the scans of both sides."""
        nothing = Synced()
        differing = sorted(
            path
            for path in {*owners, *copied, *self._record}
            if (owners.get(path), copied.get(path)) != self._record.get(path, nothing)[:2]
        )
        stamps = (side[path] for side in (owners, copied) for path in differing if path in side)
        age_ns = time.time_ns() - max((stamp.ctime_ns for stamp in stamps), default=0)
        if age_ns < CLOCK_TICK_NS:
            time.sleep(CLOCK_TICK_NS / 1e9)
        changes: list[Change] = []
        for path in differing:
            by_worker = copied.get(path) != self._record.get(path, nothing).copied
            with self._noting_errors(path, outward=by_worker):
                changes += self._change(path, owners.get(path), copied.get(path))
        changes = list(sparing_directories(self._by_installs(changes, installs)))
        for change in reversed(changes):  # a directory's files before the directory
            if change.old and (not change.new or DIRECTORY in (change.old, change.new)):
                with self._noting_errors(change.path, change.outward):
                    self._remove(change, change.old)
        for change in changes:
            if change.new:
                with self._noting_errors(change.path, change.outward):
                    self._write(change, change.new)
        self.is_unfinished = any(
            c.outward and c.old != DIRECTORY and self._record.get(c.path, nothing).copied != c.new
            for c in changes
        )

    def _change(self, path: str, owners: Stamp | None, copied: Stamp | None) -> Iterator[Change]:
        before = self._record.get(path, Synced())
        by_owner, by_worker = owners != before.owners, copied != before.copied
        if self._are_same(path, owners, copied):
            is_as_written = before.by_worker and owners and owners.looks_like(before.owners)
            self._note(path, Synced(owners, copied, bool(is_as_written)))
        elif owners and not (copied or self._record or is_special(owners)):
            yield Change(path, False, owners, None, False)  # a first copy opens each file once
        elif by_owner and owners and not self._may_enter(path, owners):
            self.hidden.add(path)
            self.withheld |= {path} if by_worker and copied else set()
        elif by_worker and (
            not self._is_edited(path, owners) or _time_of(copied) > _time_of(owners)
        ):
            if not is_special(copied) and self._rules.may_leave(path, copied):
                yield Change(path, True, copied, owners, by_owner)
        else:
            yield Change(path, False, owners, copied, by_worker)

    def _by_installs(self, changes: list[Change], installs: Installs) -> list[Change]:
        if installs == "neither-way":
            changed = self._installs_of(changes)
            return [c for c in changes if not c.is_within(changed)]
        clashes = chain(filter(self._is_a_clash, changes), in_deleted_directories(changes))
        clashing = self._installs_of(clashes)
        if installs == "inward":
            changes = [c for c in changes if not c.is_within(clashing)]
        else:
            self.undone = clashing
            changes = [c.reverse() if c.outward and c.is_within(clashing) else c for c in changes]
        held = () if installs == "both-ways" else self._installs_of(c for c in changes if c.outward)
        return [c for c in changes if not (c.outward and c.is_within(held))]

    def _installs_of(self, changes: Iterable[Change]) -> set[str]:
        return {install for change in changes if (install := self._rules.install_of(change.path))}

    def _is_a_clash(self, change: Change) -> bool:
        owners, copied = (change.old, change.new) if change.outward else (change.new, change.old)
        if not (change.is_conflict and self._is_edited(change.path, owners)):
            return False
        with suppress(OSError):
            return not (owners and copied and self._have_same_content(change.path, owners, copied))
        return True

    def _is_edited(self, path: str, owners: Stamp | None) -> bool:
        """By the owner. A tag or a hard link, as backups and uv add them, is no edit."""
        before = self._record.get(path, Synced()).owners
        return not owners.looks_like(before) if owners else before is not None

    def _are_same(self, path: str, owners: Stamp | None, copied: Stamp | None) -> bool:
        if not (owners and copied) or DIRECTORY in (owners, copied):
            return owners == copied
        return owners.looks_like(copied) and self._have_same_content(path, owners, copied)

    def _have_same_content(self, path: str, owners: Stamp, copied: Stamp) -> bool:
        if is_special(owners) or (owners.mode, owners.size) != (copied.mode, copied.size):
            return False
        with self._owners.entry(path) as one, self._copy.entry(path) as other:
            return one.content(owners) == other.content(copied)

    def _may_enter(self, path: str, stamp: Stamp) -> bool:
        if not stat.S_ISREG(stamp.mode):
            return not is_special(stamp)
        with self._owners.entry(path) as entry, entry.open() as file:
            return self._rules.may_enter(path, file)

    def _remove(self, change: Change, old: Stamp) -> None:
        source, target = self._sides(change)
        now = source.stamp(change.path)
        if (now if now and source.has_exactly(change.path) else None) != change.new:
            return
        if old == DIRECTORY:  # Python's cache is not synced, and would keep the directory there
            with target.entry(f"{change.path}/__pycache__") as cache:
                shutil.rmtree(cache.name, ignore_errors=True, dir_fd=cache.parent)
        with target.entry(change.path) as entry:
            if self._may_replace(change, entry):
                try:
                    entry.remove(old)
                except OSError as error:
                    if error.errno != errno.ENOTEMPTY or change.new:
                        raise
                else:
                    self._note(change.path, Synced())

    def _write(self, change: Change, stamp: Stamp) -> None:
        path, (source, target) = change.path, self._sides(change)
        if DIRECTORY in (change.old, stamp):
            change = change._replace(old=None)
        with source.entry(path) as original, target.entry(path, make_parents=True) as entry:
            for above in directories_above(path):  # one made just now is no change of that side's
                self._record.setdefault(above, Synced(DIRECTORY, DIRECTORY))
            if stamp == DIRECTORY:
                written = _make_directory(original, entry)
            else:
                written = self._write_file(change, stamp, original, entry)
        if written:
            pair = (written, stamp) if change.outward else (stamp, written)
            self._note(path, Synced(*pair, by_worker=change.outward))

    def _write_file(self, change: Change, stamp: Stamp, source: Entry, to: Entry) -> Stamp | None:
        def admits(file: BinaryIO) -> bool:  # only now, since it may have been saved meanwhile
            if not (change.outward or self._rules.may_enter(change.path, file)):
                self.hidden.add(change.path)
            return change.path not in self.hidden

        draft = to._replace(name=DRAFT + self._kept.name)
        draft.discard()  # a crash may have left one
        try:
            if not (source.copy_to(draft, stamp, admits) and self._may_replace(change, to)):
                return None
            if not change.outward:
                self._rules.adapt((self._copy.top / change.path).with_name(draft.name), change.path)
            elif change.old and stat.S_ISREG(change.old.mode):
                draft.take_attributes(to)
            written = Stamp.of(draft.status())
            draft.rename(to)
            return written._replace(ctime_ns=to.status().st_ctime_ns)
        finally:
            draft.discard()

    def _may_replace(self, change: Change, entry: Entry) -> bool:
        """Keep what is there, if it is the only copy. False if it has changed since the scan."""
        path, old = change.path, change.old
        if old is None:
            if (is_taken := entry.stamp()) and not self._sides(change)[1].has_exactly(path):
                raise OSError(errno.EEXIST, "Another file there has this name in a different case")
            return not is_taken
        is_owners = change.outward and not self._record.get(path, Synced()).by_worker
        if (is_owners or change.is_conflict) and old != DIRECTORY and not is_special(old):
            keep(entry, old, path, self._kept / (REPLACED if change.outward else SET_ASIDE))
        return old.looks_like(entry.stamp())

    def _sides(self, change: Change) -> tuple[Side, Side]:
        return (self._copy, self._owners) if change.outward else (self._owners, self._copy)

    def _note(self, path: str, synced: Synced) -> None:
        if synced.owners:
            self._record[path] = synced
        else:
            self._record.pop(path, None)

    @contextmanager
    def _noting_errors(self, path: str, outward: bool) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:  # it was moved since the scan
            pass
        except OSError as error:
            if outward or error.errno in (errno.ENOSPC, errno.EDQUOT):
                self.errors.append(f"{path}: {error.strerror}")


def _make_directory(like: Entry, new: Entry) -> Stamp | None:
    if stat.S_ISDIR(mode := like.status().st_mode):
        with suppress(FileExistsError):
            os.mkdir(new.name, mode & 0o777 | 0o700, dir_fd=new.parent)
    return DIRECTORY if new.stamp() == DIRECTORY else None


def _time_of(stamp: Stamp | None) -> int:
    return stamp.ctime_ns if stamp else -1
