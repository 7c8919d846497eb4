"""Reading the log."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, starmap
from typing import Any, cast

import sqlalchemy as sa
from eventsourcing.application import AggregateNotFoundError, Application
from eventsourcing.persistence import (
    ApplicationRecorder,
    InfrastructureFactory,
    Mapper,
    Notification,
)
from eventsourcing.popo import POPOFactory
from eventsourcing.utils import Environment, EnvType

from mission_es.domain.events import ENGINE, EngineStarted, Record
from mission_es.domain.evolve import fold
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.store import codec
from mission_es.store.database import Database
from mission_es.store.schema import stored_events

PAGE = 2_000
STREAMS_AT_ONCE = 500


def chunks(ids: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(ids)
    return iter(lambda: list(islice(remaining, STREAMS_AT_ONCE)), [])


class EventStore(Application[str]):
    """The eventsourcing application whose aggregates are missions."""

    def __init__(self, database: Database) -> None:
        self.database = database
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        return Environment(name, {})  # the library's own variables must not reconfigure it

    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        return POPOFactory(env)

    def construct_mapper(self) -> Mapper[str]:
        return codec.RecordMapper()

    def construct_recorder(self) -> ApplicationRecorder:
        return self.database.recorder()

    def head(self) -> int:
        """The position of the latest event."""
        with self.database.translating():
            return self.recorder.max_notification_id() or 0

    def mission(self, id: str) -> Mission:
        try:
            with self.database.translating():
                return cast(Mission, self.repository.get(id, projector_func=cast(Any, fold)))
        except AggregateNotFoundError:
            raise Refusal("not-found", f"There is no mission {id}.") from None

    def stream(self, id: str, after_version: int = 0, limit: int | None = None) -> list[Record]:
        with self.database.translating():
            return cast(list[Record], list(self.events.get(id, gt=after_version, limit=limit)))

    def stored(self, after: int = 0, until: int | None = None) -> Iterator[Notification]:
        """The whole log as it is stored, in order."""
        for position, stream, version, topic, state in self._rows(after, until):
            yield Notification(stream, version, topic, state, position)

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        for _, stream, version, topic, state in self._rows(after, until):
            yield codec.decode(stream, version, topic, state)

    def time(self, position: int) -> int:
        """That of the event at a position."""
        return next(self.read(position - 1, position)).at

    def _rows(self, after: int, until: int | None) -> Iterator[Sequence[Any]]:
        """A page at a time. The recorder's own pages cost three times as much."""
        position = self.database.position
        query = sa.select(position, stored_events).order_by(position).limit(PAGE)
        if until is not None:
            query = query.where(position <= until)
        while until is None or after < until:
            page = self._fetch(query.where(position > after))
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1][0]

    def streams(self, ids: Collection[str], until: int) -> Iterator[Record]:
        """Many streams up to a position, one after the other, in few queries."""
        log = stored_events.c
        for some in chunks(ids):
            # The sum keeps the planner on the index of streams.
            query = (
                sa.select(stored_events)
                .where(log.originator_id.in_(some), self.database.position + 0 <= until)
                .order_by(log.originator_id, log.originator_version)
            )
            yield from starmap(codec.decode, self._fetch(query))

    def _fetch(self, query: sa.Executable) -> Sequence[Sequence[Any]]:
        with self.database.reading() as connection:
            return connection.execute(query, execution_options={"binary": True}).all()

    def changed(self, after: int, until: int) -> set[str]:
        """The missions with an event between two positions."""
        position = self.database.position
        query = sa.select(stored_events.c.originator_id).where(position > after, position <= until)
        with self.database.reading() as connection:
            return set(connection.scalars(query.distinct())) - {ENGINE}

    def engine(self, until: int) -> list[Record]:
        """The engine's stream from its last start before a position, which is all its state."""
        log = stored_events.c
        query = (
            sa.select(log.originator_version)
            .where(log.originator_id == ENGINE, log.topic.like(f"{EngineStarted.name}.%"))
            .where(self.database.position + 0 <= until)
            .order_by(log.originator_version.desc())
            .limit(1)
        )
        with self.database.reading() as connection:
            start = connection.scalar(query)
        records = self.stream(ENGINE, start - 1) if start else []
        return [record for record in records if record.position <= until]
