"""The embedded store: one file, with a file lock for its writer."""

import fcntl
import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from mission_es.config.private_files import atomic_write
from mission_es.store.database import (
    CommitListener,
    Database,
    EventRow,
    Row,
    WriterLease,
    on_conflict,
)

BUSY_TIMEOUT_S = 30
PROBE_S = 0.1
"""How long to wait for the writer's lock, since `has_writer` holds it for a moment."""


class Sqlite(Database):
    position = sa.literal_column("rowid", sa.Integer)
    is_local = one_write_at_a_time = True
    errors = (*Database.errors, sqlite3.Error)

    def __init__(self, path: Path, home: Path) -> None:
        super().__init__(home)
        self.path = path.expanduser().absolute()
        self.lock_path = f"{self.path.resolve()}.lock"
        self.name = f"The store {self.path}"
        with self.translating_errors():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self._create()
        self.sql = sa.create_engine("sqlite://", creator=self.connect, poolclass=sa.QueuePool)

    def _create(self) -> None:
        """Make the file under another name and rename it, already in WAL mode.

        Switching to WAL fails at once if another process has the file open.
        """
        with (
            atomic_write(self.path, replace=False) as draft,
            closing(sqlite3.connect(draft)) as made,
        ):
            made.execute("PRAGMA journal_mode = WAL")

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere these do nothing.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA checkpoint_fullfsync = ON")
        return connection

    def listen(self) -> CommitListener:
        return _PollingListener()

    def has_writer(self) -> bool:
        with suppress(FileNotFoundError), open(self.lock_path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def lease(self, on_doubt: Callable[[], None]) -> WriterLease:
        return _WriterLease(self)

    @contextmanager
    def writing(self, exclusive: bool = False) -> Iterator[sa.Connection]:
        with self.translating_errors(), self.sql.begin() as connection:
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

    def purge(self, tables: Collection[str]) -> None:
        """Copy the live rows to fresh pages, and empty the write-ahead log.

        VACUUM may number rows anew. The log's have no gap, so they keep their positions.
        """
        with self.translating_errors(), closing(self.connect()) as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("a reader holds on to old pages")

    def is_missing_table(self, error: Exception) -> bool:
        return str(error).startswith("no such table")  # SQLite has no error code for it

    @staticmethod
    def pack_ids(ids: Collection[str]) -> str:
        return json.dumps(list(ids))

    @staticmethod
    def in_packed_ids(column: sa.Column[str], ids: sa.BindParameter[str]) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(sa.func.json_each(ids).table_valued("value")))


class _PollingListener:
    """SQLite can't notify another process, so a follower reads again after every wait."""

    def wait(self, timeout_s: float) -> bool:
        time.sleep(timeout_s)
        return True

    def close(self) -> None:
        pass


class _WriterLease:
    _INSERT = """
        INSERT INTO stored_events (rowid, originator_id, originator_version, topic, state)
        VALUES (?, ?, ?, ?, ?)
    """

    def __init__(self, database: Sqlite) -> None:
        from filelock import FileLock

        self._database = database
        self._connection: sqlite3.Connection | None = None
        self._lock = FileLock(database.lock_path, mode=0o600, thread_local=False)

    def take(self) -> bool:
        with suppress(TimeoutError):
            self._lock.acquire(timeout=PROBE_S, poll_interval=PROBE_S / 20)
        return self._lock.is_locked

    def check(self) -> None:
        """A file lock lasts as long as its process."""

    def insert(self, first_position: int, events: Sequence[EventRow]) -> None:
        rows = [(position, *event) for position, event in enumerate(events, first_position)]
        self._connection = connection = self._connection or self._database.connect()
        with connection:  # commits, or rolls back on an error
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(self._INSERT, rows)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        self._lock.release(force=True)
