"""Projections of the user's own: tables that follow the log, each at a position of its own."""

import os
import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import ClassVar

import sqlalchemy as sa

from mission_es.domain.events import Record
from mission_es.domain.text import one_line, repair
from mission_es.projections import tables
from mission_es.projections.read_models import (
    ENGINE_GONE,
    NAME,
    Checkpoint,
    ReadModels,
    read_checkpoint,
)
from mission_es.projections.rebuild import REBUILDS, Progress

BATCH_EVENTS = 200


class Projection(ABC):
    """Turns each event into SQL statements, which run exactly once, in the order of the log.

    It is called outside any transaction, so that it can't hold the engine up, and perhaps more
    than once for an event. So it keeps its state in its tables, and none in itself.

    It starts at the first event. If it raises, it is tried again every 30 seconds while the engine
    goes on, and `mission db verify` shows the error. A rebuild keeps its tables' grants.
    """

    tables: ClassVar[Sequence[sa.Table]] = ()
    """Made if they are missing, and filled again by `mission db rebuild`."""

    @abstractmethod
    def apply(self, record: Record) -> Iterable[sa.Executable] | None: ...


ProjectionSpec = str | Projection | type[Projection]
"""`module:Class`, that class, or an instance of it."""


class ProjectionFailed(Exception):
    """A projection raised, or its SQL failed. The message is a whole sentence for the user."""


def name_of(spec: ProjectionSpec) -> str:
    if isinstance(spec, str):
        return spec
    kind = spec if isinstance(spec, type) else type(spec)
    return f"{kind.__module__}:{kind.__qualname__}"


class OwnProjectionRunner:
    """Applies the log to one projection of the user's.

    Several runners may work on the same one. A batch is committed only if the stored position is
    still the one at which it begins.
    """

    def __init__(self, models: ReadModels, spec: ProjectionSpec) -> None:
        self.name = name_of(spec)
        self._models, self._database, self._spec = models, models.database, spec
        self._projection: Projection | None = None
        self._tables_checked = False

    def advance(self) -> int:
        """Apply one batch, and return the position after it. Raises `ProjectionFailed`."""
        with self._database.reading() as connection:
            checkpoint = read_checkpoint(connection, self.name)
        if not (checkpoint and self._tables_checked) and not self._create_tables():
            return self.rebuild()
        projection, position = self._loaded(), checkpoint.position if checkpoint else 0
        batch = self._models.log.read(position, position + BATCH_EVENTS)
        records = list(islice(batch, BATCH_EVENTS))
        try:
            return self._commit(projection, position, records)
        except (Exception, SystemExit):
            for record in records:  # one by one, to get as far as the event that is at fault
                try:
                    if (position := self._commit(projection, position, [record])) < record.position:
                        break
                except (Exception, SystemExit) as error:
                    raise self._failure(f"at event {record.position}", error) from error
        return position

    def _commit(self, projection: Projection, position: int, records: list[Record]) -> int:
        if not records or records[0].position != position + 1:
            return position
        statements = [each for record in records for each in projection.apply(record) or ()]
        with self._database.writing() as connection:
            checkpoint = read_checkpoint(connection, self.name, lock=True)
            if checkpoint is None or checkpoint.position != position:
                return checkpoint.position if checkpoint else 0
            for statement in statements:
                connection.execute(statement)
            self._models.save_checkpoint(connection, self.name, Checkpoint(records[-1].position))
        return records[-1].position

    def rebuild(self, progress: Progress = lambda _: None) -> int:
        """Fill temporary tables, which hide the real ones from this connection, then copy them.

        Returns the position that they have reached.
        """
        self._create_tables()
        projection, log, place = self._loaded(), self._models.log, "as it began"
        with self._database.reading() as connection:
            sqlite = connection.dialect.name == "sqlite"
            real = "main" if sqlite else connection.scalar(sa.select(sa.func.current_schema()))
            try:
                temporary = _tables_in_schema(projection, "temp" if sqlite else "pg_temp")
                for table in temporary:
                    table.create(connection)
                head = log.head()
                for record in log.read(0, head):
                    place = f"at event {record.position}"
                    for statement in projection.apply(record) or ():
                        connection.execute(statement)
                    progress(1)
                connection.commit()
                place = "as its tables were replaced"
                if sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                read_checkpoint(connection, self.name, lock=True)
                _replace(connection, _tables_in_schema(projection, real), temporary)
                self._models.save_checkpoint(connection, self.name, Checkpoint(head))
                connection.commit()
            except (Exception, SystemExit) as error:
                connection.rollback()
                raise ProjectionFailed(self._failure_message(place, error)) from error
            finally:
                connection.invalidate()  # which drops the temporary tables
        return head

    def table_names(self) -> list[str]:
        try:
            return [table.name for table in self._loaded().tables]
        except (Exception, SystemExit) as error:
            raise ProjectionFailed(self._failure_message("as it was set up", error)) from error

    def _loaded(self) -> Projection:
        self._projection = self._projection or _load(self._spec)
        return self._projection

    def _create_tables(self) -> bool:
        """Make the tables that are missing. False if the tables and the position don't agree.

        That is so when a table was dropped, or when there are rows but no position. The
        position is then left out, so that no runner goes on before a rebuild has set it again.
        """
        try:
            declared = sa.schema.sort_tables(self._loaded().tables)
            with self._database.writing(exclusive=True) as connection:
                checkpoint = read_checkpoint(connection, self.name, lock=True)
                has_table = sa.inspect(connection).has_table
                missing = [table for table in declared if not has_table(table.name, table.schema)]
                if checkpoint and checkpoint.position:
                    agree = not missing
                elif checkpoint and not checkpoint.error:  # set up, and nothing applied yet
                    agree = True
                else:
                    agree = not any(_has_rows(connection, t) for t in declared if t not in missing)
                for table in missing:
                    table.create(connection)
                if agree:
                    position = checkpoint.position if checkpoint else 0
                    self._models.save_checkpoint(connection, self.name, Checkpoint(position))
                else:
                    connection.execute(
                        tables.positions.delete().where(tables.positions.c.name == self.name)
                    )
        except (Exception, SystemExit) as error:
            raise self._failure("as it was set up", error) from error
        self._tables_checked = agree
        return agree

    def _failure(self, place: str, error: BaseException) -> ProjectionFailed:
        """Store the error for `mission db verify`. The next try looks at the tables again."""
        message, self._tables_checked = self._failure_message(place, error), False
        with self._database.writing() as connection:
            checkpoint = read_checkpoint(connection, self.name, lock=True)
            position = checkpoint.position if checkpoint else 0
            self._models.save_checkpoint(connection, self.name, Checkpoint(position, message))
        return ProjectionFailed(message)

    def _failure_message(self, place: str, error: BaseException) -> str:
        cause = getattr(error.__cause__, "orig", None) or getattr(error, "orig", error)
        words = one_line(repair(f"{type(cause).__name__}: {cause}"), 300).rstrip(".")
        return f"The projection {self.name} failed {place}: {words}."


def failures(models: ReadModels) -> dict[str, str]:
    """The error of each user's projection that is stuck, by the projection's name."""
    column = tables.positions.c
    with models.database.reading() as connection:
        found = connection.execute(tables.positions.select().where(column.error.is_not(None)))
        return {row.name: row.error for row in found if row.name != NAME}


def behind(models: ReadModels, head: int, configured: Iterable[str] = ()) -> Iterator[str]:
    """A sentence for each user's projection that has not reached `head`, and is not stuck."""
    with models.database.reading() as connection:
        rows = connection.execute(tables.positions.select()).all()
    positions = dict.fromkeys(configured, 0) | {row.name: row.position for row in rows}
    stuck = {row.name for row in rows if row.error}
    for name, position in sorted(positions.items()):
        if position < head and name not in {NAME, REBUILDS, ENGINE_GONE, *stuck}:
            yield f"The projection {name} is at event {position:,} of {head:,}."


def _has_rows(connection: sa.Connection, table: sa.Table) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().select_from(table))))


def _load(spec: ProjectionSpec) -> Projection:
    if isinstance(spec, str):
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        spec = pkgutil.resolve_name(spec)
    made = spec() if isinstance(spec, type) else spec
    if not isinstance(made, Projection):
        raise TypeError("it is not a subclass of mission_es.projections.own.Projection")
    if taken := {table.name for table in made.tables} & {*tables.metadata.tables, "stored_events"}:
        raise ValueError(f"the table {min(taken)} is the engine's")
    return made


def _tables_in_schema(projection: Projection, schema: str | None) -> list[sa.Table]:
    metadata = sa.MetaData()
    ordered = sa.schema.sort_tables(projection.tables)
    return [table.to_metadata(metadata, schema=schema or "") for table in ordered]


def _replace(connection: sa.Connection, real: list[sa.Table], temporary: list[sa.Table]) -> None:
    """Give the real tables the rows of the temporary ones, and their columns if those differ."""
    for table, filled in reversed(list(zip(real, temporary, strict=True))):
        if _shape(connection, table) == _shape(connection, filled):
            connection.execute(table.delete())
        else:
            grants = _grants(connection, table)
            table.drop(connection)
            table.create(connection)
            for grant in grants:
                connection.exec_driver_sql(grant, execution_options={"no_parameters": True})
    for table, filled in zip(real, temporary, strict=True):
        connection.execute(table.insert().from_select(table.columns.keys(), filled.select()))
        serial = table.autoincrement_column
        if serial is not None and connection.dialect.name == "postgresql":
            name = connection.dialect.identifier_preparer.format_table(table)
            sequence = sa.func.pg_get_serial_sequence(name, serial.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _shape(connection: sa.Connection, table: sa.Table) -> set[tuple[str, str, bool, bool]]:
    """Each column as the database has it: its name and type, and whether it is nullable or key."""
    inspector = sa.inspect(connection)
    # The catalogue doesn't know that alias, but a temporary table is found first anyway.
    schema = None if table.schema == "pg_temp" else table.schema
    key = inspector.get_pk_constraint(table.name, schema)["constrained_columns"]
    return {
        (column["name"], repr(column["type"]), column["nullable"], column["name"] in key)
        for column in inspector.get_columns(table.name, schema)
    }


def _grants(connection: sa.Connection, table: sa.Table) -> list[str]:
    """The statements that give a table's privileges again, and those of the columns that stay."""
    if connection.dialect.name != "postgresql":
        return []
    query = sa.text("""
        SELECT concat('GRANT ', privilege_type, ' (' || quote_ident(name) || ')', ' ON ',
                      CAST(:name AS text), ' TO ',
                      CASE grantee WHEN 0 THEN 'PUBLIC'
                           ELSE quote_ident(pg_get_userbyid(grantee)) END,
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (SELECT NULL AS name, relacl AS acl FROM pg_class WHERE oid = to_regclass(:name)
              UNION ALL
              SELECT CAST(attname AS text), attacl FROM pg_attribute
              WHERE attrelid = to_regclass(:name) AND CAST(attname AS text) = ANY(:columns))
             AS acls, aclexplode(acl)""")
    name = connection.dialect.identifier_preparer.format_table(table)
    return list(connection.scalars(query, {"name": name, "columns": table.columns.keys()}))
