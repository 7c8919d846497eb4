"""Appending to the log, through the eventsourcing library's `save` and a recorder of ours.

The engine gives each event its position, and the database refuses a position twice. That one
constraint fences an engine that has been replaced, and makes a commit safe to try again when its
answer was lost.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eventsourcing.persistence import StoredEvent

from mission_es.domain.events import Record
from mission_es.domain.refusal import Refusal
from mission_es.store import codec, rewriting
from mission_es.store.application import MissionApplication
from mission_es.store.database import Database, EventRow
from mission_es.store.event_store import EventStore
from mission_es.store.recorder import LogRecorder

MAX_CACHED_HASHES = 50_000


class Writer:
    """The one appender of a store."""

    def __init__(self, log: EventStore, on_doubt: Callable[[], None] = lambda: None) -> None:
        """`on_doubt` is called, from any thread, when the writer's lock may have been lost."""
        self._log = log
        self.recorder = FencedRecorder(log.database, on_doubt)
        self._application = MissionApplication(recorder=self.recorder)

    def take(self) -> None:
        """Get the writer's lock, or refuse because another engine has it."""
        with self.recorder.database.translating_errors():
            if not self.recorder.lease.take():
                raise Refusal(
                    "store-busy",
                    f"{self.recorder.database.name} has an engine already; use it, or end it with "
                    "`mission stop`.",
                )

    def append(self, records: Sequence[Record]) -> None:
        """Commit the records, of any streams, at once. With none, only check the writer's lock."""
        self._application.save(_PendingEvents(records))

    def rewrite(self, stream: str, change: rewriting.Change) -> None:
        """Change the events of a stream that is being erased. Call it between two appends."""
        self.recorder.forget_hash(stream)
        rewriting.rewrite(self.recorder, stream, change, self.recorder.lease)
        self._log.rewrites += 1

    def close(self) -> None:
        self.recorder.lease.close()


@dataclass(slots=True)
class _PendingEvents:
    """The events of one commit, in the form in which `save` collects an aggregate's.

    `save` also takes events one by one, but checks each against a runtime protocol, which on
    Python 3.11 costs more than encoding it.
    """

    records: Sequence[Record]
    id: str = "commit"
    version: int = 0

    def collect_events(self) -> Sequence[Record]:
        return self.records


class FencedRecorder(LogRecorder):
    """Inserts events at the positions that they carry, each linked to its stream's hash chain."""

    def __init__(self, database: Database, on_doubt: Callable[[], None]) -> None:
        super().__init__(database)
        self.lease = database.lease(on_doubt)
        self._hashes: dict[str, bytes] = {}
        """The latest committed hash of each stream that was written lately."""
        self._position = 0
        """That of the last event that this recorder committed."""
        self._in_doubt = False
        """The last call failed, so the lock may be lost and its commit may or may not be there."""

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        """One transaction. After a failure, it must be called again with the same events.

        It returns no positions: the engine has them, and the library would copy every event.
        """
        with self.database.translating_errors():
            if stored_events:
                self._commit(stored_events)
            else:
                self._confirm_lease()
        self._in_doubt = False

    def forget_hash(self, stream: str) -> None:
        self._hashes.pop(stream, None)

    def _commit(self, events: Sequence[StoredEvent]) -> None:
        rows: list[EventRow] = []
        hashes: dict[str, bytes] = {}
        for event in events:
            stream, version = str(event.originator_id), event.originator_version
            previous = hashes.get(stream) or self._committed_hash(stream, version - 1)
            state = codec.add_hash(event, previous)
            hashes[stream] = codec.hash_of(state)
            rows.append((stream, version, event.topic, state))
        first = codec.position_of(events[0].state)
        last = first + len(events) - 1
        if not (self._in_doubt and self._is_committed(first, last, state)):
            self._in_doubt = True
            self.lease.insert(first, rows)
        self._position = last
        if len(self._hashes) > MAX_CACHED_HASHES:
            self._hashes.clear()
        self._hashes |= hashes

    def _confirm_lease(self) -> None:
        if self._in_doubt:
            has_lease = self.lease.take()
            if (self.max_notification_id() or 0) != self._position:
                raise self._fenced()
            if not has_lease:
                raise self._still_locked()
        self._in_doubt = True
        self.lease.check()

    def _committed_hash(self, stream: str, version: int) -> bytes:
        if version == 0:
            return b""
        if cached := self._hashes.get(stream):
            return cached
        found = self.select_events(stream, gt=version - 1, limit=1)
        if not found:  # the engine has seen an event that the log lacks
            raise self._fenced()
        return codec.hash_of(found[0].state)

    def _is_committed(self, first: int, last: int, last_state: bytes) -> bool:
        """Whether the batch whose commit failed is in the log after all.

        Holding the writer's lock again proves that no earlier commit is in flight. Until then,
        the log can only show that another engine has taken over.
        """
        has_lease, head = self.lease.take(), self.max_notification_id() or 0
        committed = head == last and self.select_notifications(last, 1)[0].state == last_state
        if not committed and head != first - 1:
            raise self._fenced()
        if not has_lease:
            raise self._still_locked()
        return committed

    def _still_locked(self) -> Refusal:
        return Refusal("store-unavailable", f"{self.database.name} is still locked.")

    def _fenced(self) -> Refusal:
        return Refusal(
            "store-busy",
            f"{self.database.name} was taken over by another engine, or restored; this one stops.",
        )
