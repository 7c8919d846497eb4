"""What the two databases have in common, and how to get the right one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa
from eventsourcing.persistence import ApplicationRecorder, PersistenceError, StoredEvent

from mission_es.domain.refusal import Refusal

EMBEDDED_FILE = "missions.sqlite3"

Row = tuple[Any, ...]
"""In the order of its table's columns."""


class WriterLease(Protocol):
    """The right to append. One process has it at a time."""

    def take(self) -> bool:
        """Get the right, or get it back. False if somebody else has it."""

    def check(self) -> None:
        """Raise if the right has been lost since it was taken."""

    def insert(self, first_position: int, events: Sequence[StoredEvent]) -> None:
        """Commit the events at exactly these positions."""

    def close(self) -> None: ...


class Database(ABC):
    name: str
    """For messages. It has no password in it."""
    home: Path
    """The state directory, which has what lives outside the log."""
    sql: sa.Engine
    position: sa.ColumnElement[int]
    """The log's column of positions."""
    one_write_at_a_time: bool
    errors: tuple[type[Exception], ...] = (
        sa.exc.DBAPIError,
        sa.exc.TimeoutError,
        PersistenceError,
        OSError,
    )

    @abstractmethod
    def recorder(self) -> ApplicationRecorder:
        """For reading the log."""

    @abstractmethod
    def lease(self, on_doubt: Callable[[], None]) -> WriterLease:
        """`on_doubt` is called, from any thread, when the right may have been lost."""

    @abstractmethod
    def writing(self, exclusive: bool = False) -> AbstractContextManager[sa.Connection]:
        """A transaction. Exclusive ones wait for each other."""

    @abstractmethod
    def upsert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[Row], adding: bool = False
    ) -> None:
        """Insert whole rows. Each replaces the one with its key, or is added to it."""

    @abstractmethod
    def one_of(self, column: sa.Column[str], ids: Collection[str]) -> sa.ColumnElement[bool]:
        """Like `in_`, but the ids travel as one value, however many they are."""

    def weakness(self) -> str | None:
        """How the database is set up to lose commits in a crash, if it is."""
        return None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.translating(), self.sql.connect() as connection:
            yield connection

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turn a driver's error into one sentence."""
        try:
            yield
        except self.errors as error:
            lines = str(getattr(error, "orig", None) or error).strip().splitlines() or [repr(error)]
            cause = " ".join(lines[0].split()).rstrip(".")
            raise Refusal("store-unavailable", f"{self.name} can't be used: {cause}.") from error

    def close(self) -> None:
        self.sql.dispose()


@cache
def on_conflict(table: sa.Table, adding: bool) -> str:
    keys = ", ".join(column.name for column in table.primary_key)
    update = "{1} = {0}.{1} + excluded.{1}" if adding else "{1} = excluded.{1}"
    updates = (update.format(table.name, c.name) for c in table.columns if not c.primary_key)
    return f"ON CONFLICT ({keys}) DO UPDATE SET {', '.join(updates)}"


def connect(url: str | None, home: Path) -> Database:
    """Any libpq URL or connection string, `sqlite:///PATH`, or nothing for the embedded store."""
    if url and not url.startswith("sqlite:///"):
        from mission_es.store.postgres import Postgres

        return Postgres(url, home)
    from mission_es.store.sqlite import Sqlite

    return Sqlite(Path(url.removeprefix("sqlite:///")) if url else home / EMBEDDED_FILE, home)
