"""Appending to the log.

The engine gives each event its position, and the database refuses a position twice. That one
constraint fences an engine that has been replaced, and makes a commit safe to try again when its
answer was lost.
"""

from collections.abc import Callable, Sequence

from eventsourcing.persistence import StoredEvent

from mission_es.domain.events import Record
from mission_es.domain.refusal import Refusal
from mission_es.store import codec
from mission_es.store.event_store import EventStore

MAX_HEADS = 50_000


class Writer:
    def __init__(self, log: EventStore, on_doubt: Callable[[], None] = lambda: None) -> None:
        self._log, self._database = log, log.database
        self._lease = log.database.lease(on_doubt)
        self._heads: dict[str, bytes] = {}
        """The latest hash of the streams that were written lately."""
        self._position = 0
        self._unsure = False

    def take(self) -> None:
        with self._database.translating():
            if not self._lease.take():
                raise Refusal(
                    "store-busy",
                    f"{self._database.name} has an engine already; use it, or end it with "
                    "`mission stop`.",
                )

    def append(self, records: Sequence[Record]) -> None:
        if not records:
            self._confirm()
            return
        with self._database.translating():
            heads: dict[str, bytes] = {}
            events = [self._encode(record, heads) for record in records]
            if not (self._unsure and self._is_committed(records, events[-1])):
                self._unsure = True
                self._lease.insert(records[0].position, events)
        self._unsure, self._position = False, records[-1].position
        if len(self._heads) > MAX_HEADS:
            self._heads.clear()
        self._heads |= heads

    def close(self) -> None:
        self._lease.close()

    def _confirm(self) -> None:
        with self._database.translating():
            if self._unsure:
                have_pen = self._lease.take()
                if self._log.head() != self._position:
                    raise self._fenced()
                if not have_pen:
                    raise self._locked()
            self._unsure = True
            self._lease.check()
        self._unsure = False

    def _encode(self, record: Record, heads: dict[str, bytes]) -> StoredEvent:
        stream = record.stream
        previous = heads.get(stream) or self._heads.get(stream) or self._stored_head(record)
        stored = codec.encode(record, previous)
        heads[stream] = codec.hash_of(stored)
        return stored

    def _stored_head(self, record: Record) -> bytes:
        if record.version == 1:
            return b""
        before = self._log.recorder.select_events(record.stream, gt=record.version - 2, limit=1)
        if not before:
            raise self._fenced()
        return codec.hash_of(before[0])

    def _is_committed(self, records: Sequence[Record], last: StoredEvent) -> bool:
        """After a failure: what became of the batch. With the pen back, none is still in flight."""
        have_pen, head = self._lease.take(), self._log.head()
        if head == records[0].position - 1:
            if have_pen:
                return False
        elif head != records[-1].position or next(self._log.stored(head - 1)).state != last.state:
            raise self._fenced()
        elif have_pen:
            return True
        raise self._locked()

    def _locked(self) -> Refusal:
        return Refusal("store-unavailable", f"{self._database.name} is still locked.")

    def _fenced(self) -> Refusal:
        return Refusal(
            "store-busy",
            f"{self._database.name} was taken over by another engine, or restored; this one stops.",
        )
