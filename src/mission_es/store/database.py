"""The interface that PostgreSQL and SQLite both implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from operator import length_hint
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa

from mission_es.domain.refusal import Refusal
from mission_es.store.garbage import GarbageBudget

Row = tuple[Any, ...]
"""The values of a table's row, in the order of its columns."""
EventRow = tuple[str, int, str, bytes]
"""A row of `stored_events`: stream, version, topic and state."""


class MissingTable(Refusal):
    """A statement named a table or view that the database doesn't have."""


class WriterLease(Protocol):
    """The lock that gives the right to append. One process holds it at a time."""

    def take(self) -> bool:
        """Get the lock, or get it back. False if somebody else holds it."""

    def check(self) -> None:
        """Raise if the lock has been lost since it was taken."""

    def insert(self, first_position: int, events: Sequence[EventRow]) -> None:
        """Commit the events at consecutive positions, and wake the listeners."""

    def close(self) -> None: ...


class CommitListener(Protocol):
    """Tells a follower of the log when to read again."""

    def wait(self, timeout_s: float) -> bool:
        """True if events may have been committed since the last call."""

    def close(self) -> None: ...


class Database(ABC):
    name: str
    """The subject of a sentence about this database. It has no password in it."""
    home: Path
    """The state directory, which holds what is not in the database, such as transcripts."""
    sql: sa.Engine
    position: sa.ColumnElement[int]
    """The log's column of positions."""
    is_local: bool
    """Only processes on this machine can use it."""
    one_write_at_a_time: bool
    """A write to a read model blocks a commit to the log, and the other way round."""
    errors: tuple[type[Exception], ...] = (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError)
    """What `translating_errors` takes for a failure of the database."""

    def __init__(self, home: Path) -> None:
        self.home, self.garbage = home, GarbageBudget()

    @abstractmethod
    def has_writer(self) -> bool:
        """Whether some process holds the writer's lock, and so whether an engine is alive."""

    @abstractmethod
    def lease(self, on_doubt: Callable[[], None]) -> WriterLease:
        """`on_doubt` is called, from any thread, when the lock may have been lost."""

    @abstractmethod
    def listen(self) -> CommitListener: ...

    @abstractmethod
    def writing(self, exclusive: bool = False) -> AbstractContextManager[sa.Connection]:
        """A transaction. Exclusive ones wait for each other."""

    @abstractmethod
    def upsert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[Row], adding: bool = False
    ) -> None:
        """Insert whole rows. Each replaces the one with its key or, if `adding`, is added to it."""

    def one_of(self, column: sa.Column[str], ids: Collection[str]) -> sa.ColumnElement[bool]:
        """Like `in_`, but the ids travel as one value, however many they are."""
        return self.in_packed_ids(column, sa.literal(self.pack_ids(ids)))

    @staticmethod
    @abstractmethod
    def pack_ids(ids: Collection[str]) -> str:
        """The ids as one parameter for `in_packed_ids`."""

    @staticmethod
    @abstractmethod
    def in_packed_ids(column: sa.Column[str], ids: sa.BindParameter[str]) -> sa.ColumnElement[bool]:
        """`one_of` for a query that is built once and run with many sets of ids."""

    @abstractmethod
    def is_missing_table(self, error: Exception) -> bool:
        """Whether the driver's error says that a table or view doesn't exist."""

    def check_suitable(self) -> None:  # noqa: B027
        """Refuse, with the cause, a database on which an engine can't work."""

    @abstractmethod
    def purge(self, tables: Collection[str]) -> None:
        """Rid the files of at least these tables of what was changed or deleted, or refuse."""

    def durability_risk(self) -> str | None:
        """The setting by which the database could lose commits in a crash, if there is one."""
        return None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.translating_errors(), self.sql.connect() as connection:
            yield connection

    def fetch(self, query: sa.Executable) -> Sequence[Sequence[Any]]:
        """The rows of a query on the log. PostgreSQL sends them in binary, which is faster."""
        with self.reading() as connection:
            return connection.execute(query, execution_options={"binary": True}).all()

    def fetch_events(self, query: sa.Executable) -> Sequence[Sequence[Any]]:
        """`fetch` for a query that begins with the columns of `stored_events`."""
        rows = self.fetch(query)
        self.garbage.add(sum([length_hint(row[3]) for row in rows]))
        return rows

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn a driver's error into a `store-unavailable` refusal of one sentence."""
        try:
            yield
        except self.errors as error:
            original = getattr(error, "orig", None) or error
            lines = str(original).strip().splitlines() or [repr(error)]
            cause = " ".join(lines[0].split()).rstrip(".")
            kind = MissingTable if self.is_missing_table(original) else Refusal
            raise kind("store-unavailable", f"{self.name} can't be used: {cause}.") from error

    def close(self) -> None:
        self.sql.dispose()


@cache
def on_conflict(table: sa.Table, adding: bool) -> str:
    """The clause that makes an INSERT an upsert. Both databases write it the same way."""
    keys = ", ".join(column.name for column in table.primary_key)
    update = "{1} = {0}.{1} + excluded.{1}" if adding else "{1} = excluded.{1}"
    updates = (update.format(table.name, c.name) for c in table.columns if not c.primary_key)
    return f"ON CONFLICT ({keys}) DO UPDATE SET {', '.join(updates)}"
