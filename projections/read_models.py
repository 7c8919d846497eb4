"""Writing the read models, and finding through them which streams to fold."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from mission_es.domain.world import World
from mission_es.projections import rows, tables, tallies
from mission_es.store.event_store import EventStore

NAME = "missions"


class ReadModels:
    """Any process may move them forward: a write counts only if it moves their position."""

    def __init__(self, log: EventStore) -> None:
        self.log, self.database = log, log.database

    def position(self, connection: sa.Connection | None = None, name: str = NAME) -> int:
        """Given a transaction, also keep the position from moving until that ends."""
        if connection:
            return connection.scalar(_position(name).with_for_update()) or 0
        with self.database.reading() as connection:
            return connection.scalar(_position(name)) or 0

    def move(
        self, connection: sa.Connection, position: int, name: str = NAME, error: str | None = None
    ) -> None:
        self.database.upsert(connection, tables.positions, [(name, position, error)])

    @contextmanager
    def snapshot(self) -> Iterator[tuple[sa.Connection, int]]:
        """A connection that sees them as of one position, and that position. It holds nobody up."""
        with self.database.reading() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection, connection.scalar(_position(NAME)) or 0

    def write(self, changed: rows.Rows, position: int) -> int:
        """Store all that changed since their position, as of a later one. Returns the old one."""
        with self.database.writing() as connection:
            before = self.position(connection)
            if before < position:
                nodes = [row[0] for row in changed.nodes]
                with tallies.following(self.database, connection, nodes):
                    for table, some in changed.by_table():
                        self.database.upsert(connection, table, some)
                self.move(connection, position)
        return before

    def catch_up(self) -> None:
        """Make them current, with or without an engine."""
        if self.position() < self.log.head():
            self.current_world()

    def current_world(self) -> World:
        """Fold the missions in play at the end of the log, and make the read models current."""
        behind, head = self.position(), self.log.head()
        world = self.world(head, also=self.log.changed(behind, head))
        if behind < head:
            self.write(rows.whole(world, world.missions.values()), head)
        return world

    def world(self, position: int, also: Iterable[str] = ()) -> World:
        """The world as of a position that the read models have passed, or that `also` bridges."""
        return self.fold(position, {*self.in_play(position), *also})

    def fold(self, position: int, missions: Iterable[str]) -> World:
        """The engine and just these missions, from the log alone."""
        world = World(self.log.engine(position))
        for record in self.log.streams(sorted(missions), position):
            world.apply(record)
        for last in self.log.read(position - 1, position) if position else ():
            world.position, world.at = last.position, last.at
        return world

    def in_play(self, position: int, until: int | None = None) -> list[str]:
        """The missions that may have been unsettled at a position, or at any up to `until`."""
        mission = tables.missions.c
        born = sa.select(mission.id).where(mission.first_position + 0 <= (until or position))
        query = sa.union_all(
            born.where(mission.settled == sa.false()),
            born.where(mission.settled == sa.true(), mission.position > position),
        )
        with self.database.reading() as connection:
            return list(connection.scalars(query))


def _position(name: str) -> sa.Select[tuple[int]]:
    return sa.select(tables.positions.c.position).where(tables.positions.c.name == name)
