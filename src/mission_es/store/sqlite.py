"""The embedded store: one file, with a file lock for its writer."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from eventsourcing.persistence import ApplicationRecorder, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

from mission_es.config.private_files import atomic_write
from mission_es.store.database import Database, Row, WriterLease, on_conflict

BUSY_S = 30


class Sqlite(Database):
    position = sa.literal_column("rowid", sa.Integer)
    one_write_at_a_time = True
    errors = (*Database.errors, sqlite3.Error)

    def __init__(self, path: Path, home: Path) -> None:
        self.path, self.home = path.expanduser().absolute(), home
        self.name = f"The store {self.path}"
        with self.translating():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self._create()
        self.sql = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool)
        self.datastore = SQLiteDatastore(
            self.path.as_uri(), lock_timeout=BUSY_S, originator_id_type="text"
        )

    def _create(self) -> None:
        """Switching to WAL fails at once beside another connection, so do it out of sight."""
        with (
            atomic_write(self.path, replace=False) as draft,
            closing(sqlite3.connect(draft)) as made,
        ):
            made.execute("PRAGMA journal_mode = WAL")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def recorder(self) -> ApplicationRecorder:
        return SQLiteApplicationRecorder(self.datastore)

    def lease(self, on_doubt: Callable[[], None]) -> WriterLease:
        return _WriterLease(self)

    @contextmanager
    def writing(self, exclusive: bool = False) -> Iterator[sa.Connection]:
        with self.translating(), self.sql.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def upsert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[Row], adding: bool = False
    ) -> None:
        if rows:
            columns = [column.name for column in table.columns]
            connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({', '.join(columns)}) "
                f"VALUES ({', '.join('?' * len(columns))}) {on_conflict(table, adding)}",
                list(rows),
            )

    def one_of(self, column: sa.Column[str], ids: Collection[str]) -> sa.ColumnElement[bool]:
        listed = sa.func.json_each(json.dumps(list(ids))).table_valued("value")
        return column.in_(sa.select(listed))

    def close(self) -> None:
        self.datastore.close()
        super().close()


class _WriterLease(SQLiteApplicationRecorder):
    def __init__(self, database: Sqlite) -> None:
        from filelock import FileLock

        super().__init__(database.datastore)
        self._lock = FileLock(f"{database.path.resolve()}.lock", mode=0o600, thread_local=False)

    def take(self) -> bool:
        with suppress(TimeoutError):
            self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def check(self) -> None:
        """A file lock lasts as long as its process."""

    def insert(self, first_position: int, events: Sequence[StoredEvent]) -> None:
        with self.datastore.transaction(commit=True) as cursor:
            cursor.executemany(
                "INSERT INTO stored_events "
                "(rowid, originator_id, originator_version, topic, state) "
                "VALUES (?, ?, ?, ?, ?)",
                [
                    (
                        position,
                        event.originator_id,
                        event.originator_version,
                        event.topic,
                        event.state,
                    )
                    for position, event in enumerate(events, first_position)
                ],
            )

    def close(self) -> None:
        self._lock.release(force=True)
