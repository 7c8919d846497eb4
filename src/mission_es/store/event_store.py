"""Reading the log: by stream, by position, and in bulk."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, starmap
from typing import Any

import sqlalchemy as sa
from eventsourcing.application import AggregateNotFoundError
from eventsourcing.persistence import Notification

from mission_es.domain.events import ENGINE, EngineStarted, Record
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.store import codec
from mission_es.store.application import MissionApplication
from mission_es.store.database import Database
from mission_es.store.recorder import LogRecorder, any_version_of
from mission_es.store.schema import stored_events

PAGE = 2_000
STREAMS_AT_ONCE = 500


def chunks(ids: Iterable[str]) -> Iterator[list[str]]:
    """The ids in lists that are short enough for the parameters of one query."""
    remaining = iter(ids)
    return iter(lambda: list(islice(remaining, STREAMS_AT_ONCE)), [])


class EventStore:
    """Bulk reads decode rows directly, without the library's object for each event."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.recorder = LogRecorder(database)
        self._repository = MissionApplication(recorder=self.recorder).repository
        self.rewrites = 0
        """How often this process has changed stored events, so that a cache can tell."""
        self._unindexed_position = database.position + 0
        """For a condition on the position that must not lure the planner off the stream index."""

    def head(self) -> int:
        """The position of the latest event."""
        return self.recorder.max_notification_id() or 0

    def mission(self, id: str) -> Mission:
        try:
            return self._repository.get(id)
        except AggregateNotFoundError:
            raise Refusal("not-found", f"There is no mission {id}.") from None

    def stream(self, id: str, after_version: int = 0, limit: int | None = None) -> list[Record]:
        stored = self.recorder.select_events(id, gt=after_version, limit=limit)
        return list(map(codec.decode_stored, stored))

    def stored(self, after: int = 0, until: int | None = None) -> Iterator[Notification]:
        """The log between two positions, in order and not decoded."""
        return starmap(Notification, self._rows(after, until))

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        """The log between two positions, in order."""
        for stream, version, topic, state, _ in self._rows(after, until):
            yield codec.decode(stream, version, topic, state)

    def time_at(self, position: int) -> int:
        """The time of the event at a position."""
        return next(self.read(position - 1, position)).at

    def streams(self, ids: Collection[str], until: int) -> Iterator[Record]:
        """Many streams up to a position, one after the other, in few queries."""
        log = stored_events.c
        for some in chunks(ids):
            query = (
                sa.select(stored_events)
                .where(log.originator_id.in_(some), self._unindexed_position <= until)
                .order_by(log.originator_id, log.originator_version)
            )
            yield from starmap(codec.decode, self.database.fetch_events(query))

    def missions_changed(self, after: int, until: int) -> set[str]:
        """The missions with an event between two positions."""
        position = self.database.position
        query = sa.select(stored_events.c.originator_id).where(position > after, position <= until)
        return {stream for (stream,) in self.database.fetch(query.distinct())} - {ENGINE}

    def engine_stream(self, until: int) -> list[Record]:
        """The engine's stream from its last start up to a position, which is all its state."""
        log = stored_events.c
        query = (
            sa.select(log.originator_version)
            .where(log.originator_id == ENGINE, any_version_of(EngineStarted.topic))
            .where(self._unindexed_position <= until)
            .order_by(log.originator_version.desc())
            .limit(1)
        )
        with self.database.reading() as connection:
            start = connection.scalar(query)
        records = self.stream(ENGINE, start - 1) if start else []
        return [record for record in records if record.position <= until]

    def _rows(self, after: int, until: int | None) -> Iterator[Sequence[Any]]:
        """Fetched a page at a time, so that memory doesn't grow with the log."""
        position = self.database.position
        query = sa.select(stored_events, position).order_by(position).limit(PAGE)
        if until is not None:
            query = query.where(position <= until)
        while until is None or after < until:
            page = self.database.fetch_events(query.where(position > after))
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1][-1]
