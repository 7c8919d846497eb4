"""Writing the read models, and finding through them which streams to fold."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sqlalchemy as sa

from mission_es.domain.world import World
from mission_es.projections import rows, tables, tallies
from mission_es.store import ddl, schema
from mission_es.store.event_store import EventStore

NAME = "missions"
"""Their row in `projection_positions`. A user's projection has a row under a name of its own."""
ENGINE_GONE = "engine-gone"
"""A row whose position is where the log ended when a reader last found no engine alive."""

_TABLES = set(tables.metadata.tables)
_TABLES_AND_TRIGGERS = _TABLES | {f"{name}_deleted" for name in _TABLES - {tables.positions.name}}


@dataclass(slots=True)
class Checkpoint:
    """A row of `projection_positions`."""

    position: int
    """The projection holds every event up to this one."""
    error: str | None = None
    """Why the read models must be rebuilt, or why a user's projection is stuck."""


def read_checkpoint(connection: sa.Connection, name: str, lock: bool = False) -> Checkpoint | None:
    """`lock` keeps every other writer of that projection waiting until the transaction ends."""
    column = tables.positions.c
    query = sa.select(column.position, column.error).where(column.name == name)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return Checkpoint(*row) if row else None


class ReadModels:
    """The built-in read models. Any process may write them, but only to a later position.

    These methods trust the tables. `repair` finds out first whether rows were lost.
    """

    def __init__(self, log: EventStore) -> None:
        self.log, self.database = log, log.database

    def checkpoint(self) -> Checkpoint:
        with self.database.reading() as connection:
            return _own_checkpoint(connection)

    def position(self) -> int:
        return self.checkpoint().position

    def save_checkpoint(self, connection: sa.Connection, name: str, checkpoint: Checkpoint) -> None:
        row = (name, checkpoint.position, checkpoint.error)
        self.database.upsert(connection, tables.positions, [row])

    @contextmanager
    def updating(self) -> Iterator[tuple[sa.Connection, Checkpoint]]:
        """A transaction that locks the checkpoint, and saves it as the caller leaves it.

        Saving also takes back the error that a trigger sets for this transaction's own deletes.
        """
        with self.database.writing() as connection:
            checkpoint = _own_checkpoint(connection, lock=True)
            yield connection, checkpoint
            self.save_checkpoint(connection, NAME, checkpoint)

    @contextmanager
    def snapshot(self) -> Iterator[tuple[sa.Connection, int]]:
        """A connection that sees the tables at one position, and that position. Takes no lock."""
        with self.database.reading() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection, _own_checkpoint(connection).position

    def recreate_dropped(self) -> None:
        """Make dropped tables and views again. If a table was gone, a rebuild is then due."""
        with self.database.reading() as connection:
            if ddl.existing_names(connection) >= {*_TABLES_AND_TRIGGERS, *tables.VIEWS}:
                return
        with self.database.writing(exclusive=True) as connection:
            dropped = _TABLES_AND_TRIGGERS - ddl.existing_names(connection)
            ddl.recreate_missing(connection, schema.HEAD)
            if dropped:
                position = _own_checkpoint(connection, lock=True).position
                self.save_checkpoint(connection, NAME, Checkpoint(position, "a table was dropped"))

    def write(self, changed: rows.Rows, position: int) -> Checkpoint:
        """Store the rows that changed up to `position`, unless the tables are that far already.

        Returns the checkpoint as it was before.
        """
        with self.updating() as (connection, checkpoint):
            before = replace(checkpoint)
            if checkpoint.position < position:
                nodes = [row[0] for row in changed.nodes]
                with tallies.adjusting_for(self.database, connection, nodes):
                    for table, some in changed.by_table():
                        self.database.upsert(connection, table, some)
                checkpoint.position = position
        return before

    def catch_up(self) -> None:
        """Bring the read models up to the end of the log, with or without an engine."""
        if self.position() < self.log.head():
            self.current_world()

    def current_world(self) -> World:
        """Fold the unsettled missions to the end of the log, and catch up with the same fold."""
        behind, head = self.position(), self.log.head()
        world = self.world(head, also=self.log.missions_changed(behind, head))
        if behind < head:
            self.write(rows.of_missions(world, world.missions.values()), head)
        return world

    def world(self, position: int, also: Iterable[str] = ()) -> World:
        """The engine and the missions that were unsettled at a position, and those in `also`.

        If the read models are behind that position, `also` must name all missions changed since.
        """
        return self.fold(position, {*self.unsettled(position), *also})

    def fold(self, position: int, missions: Iterable[str]) -> World:
        """The engine and just these missions, from the log alone."""
        world = World(self.log.engine_stream(position))
        for record in self.log.streams(sorted(missions), position):
            world.apply(record)
        # The event at that position may belong to a mission that was left out.
        for last in self.log.read(position - 1, position) if position else ():
            world.position, world.at = last.position, last.at
        return world

    def unsettled(self, position: int, until: int | None = None) -> list[str]:
        """The missions that may have been unsettled at a position, or at any up to `until`."""
        mission = tables.missions.c
        # `+ 0` keeps the planner off the index by age, and on the one by `settled`.
        created = sa.select(mission.id).where(mission.first_position + 0 <= (until or position))
        query = sa.union_all(
            created.where(mission.settled == sa.false()),
            created.where(mission.settled == sa.true(), mission.position > position),
        )
        with self.database.reading() as connection:
            return list(connection.scalars(query))


def _own_checkpoint(connection: sa.Connection, lock: bool = False) -> Checkpoint:
    return read_checkpoint(connection, NAME, lock) or Checkpoint(0, "their position was lost")
