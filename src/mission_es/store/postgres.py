"""PostgreSQL. The writer appends on the very connection that holds its advisory lock."""

import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict
from pydantic_core import to_json

from mission_es.domain.refusal import Refusal
from mission_es.store import postgres_purge, postgres_session
from mission_es.store.database import (
    CommitListener,
    Database,
    EventRow,
    Row,
    WriterLease,
    on_conflict,
)

WRITER_LOCK, EXCLUSIVE_LOCK, TRANSACTION_LOCK = 0x6D697301, 0x6D697302, 0x6D697303
"""Advisory locks: the engine's, that of exclusive transactions, and the mark on all of ours."""
COMMIT_CHANNEL = "stored_events"
"""Notified by each commit. The eventsourcing library's own recorder listens on it too."""
ROWS_AT_ONCE = 2_000
PING_S = 0.5
IDLE_SESSION_MS = 2_500
"""The server ends a writer's session after this long without a query, which frees the lock."""

_TYPES = {str: "text", int: "bigint", float: "double precision", bool: "boolean"}
_DEFAULTS = {
    "connect_timeout": 5,
    "fallback_application_name": "mission-es",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}

# A process that freezes in a transaction must not keep its row locks from the next engine. The
# shared lock marks such transactions, so that an engine which takes over need not wait them out.
_BEGIN = f"""
    SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
           pg_advisory_xact_lock_shared({TRANSACTION_LOCK}, hashtext(current_schema()))
"""
# A standby doesn't see its primary's locks, so there an engine is presumed.
_HAS_WRITER = f"""
    SELECT pg_is_in_recovery() OR EXISTS (
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE locktype = 'advisory' AND granted AND datname = current_database()
          AND classid = {WRITER_LOCK} AND objid = hashtext(current_schema())::oid)
"""
_END_FROZEN_TRANSACTIONS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND datname = current_database() AND usename = current_user
      AND classid = {TRANSACTION_LOCK} AND objid = hashtext(current_schema())::oid
      AND wait_event = 'ClientRead' AND state_change < now() - interval '1.5 s'
"""


class Postgres(Database):
    position = sa.column("notification_id", sa.BigInteger)
    is_local = one_write_at_a_time = False
    errors = (*Database.errors, psycopg.Error)

    def __init__(self, url: str, home: Path) -> None:
        super().__init__(home)
        try:
            given = conninfo_to_dict(url.replace("postgresql+psycopg://", "postgresql://", 1))
        except (psycopg.Error, UnicodeError):
            given = None
        # The parser's own message would show the password.
        if given is None or _is_misread(given):
            raise Refusal(
                "bad-setting",
                "The database URL is not valid; write it as postgresql://user@host:port/database, "
                "with any special character in a password percent-encoded.",
            )
        self._parameters: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "utf8"}
        hosts = f"{given.get('host') or os.environ.get('PGHOST')} {given.get('hostaddr')}"
        if "," in hosts and "PGTARGETSESSIONATTRS" not in os.environ:
            self._parameters.setdefault("target_session_attrs", "read-write")  # skip the standbys
        place = ":".join(str(given[key]) for key in ("host", "port") if key in given)
        self.name = f"The database {given.get('dbname', '')} at {place or 'the default host'}"
        self.sql = sa.create_engine(
            "postgresql+psycopg://",
            # No prepared statements: a plan made for a small table would scan it once it is large.
            creator=partial(self.connect, prepare_threshold=None),
            pool_pre_ping=True,
            use_native_hstore=False,
        )
        sa.event.listen(self.sql, "do_execute", _choose_format, named=True)

    def connect(self, autocommit: bool = False, **options: Any) -> psycopg.Connection[Any]:
        with ExitStack() as close_on_error:
            connection = self._connect_plainly(**options)
            close_on_error.callback(connection.close)
            postgres_session.configure(connection)
            connection.autocommit = autocommit
            close_on_error.pop_all()
        return connection

    def _connect_plainly(self, **options: Any) -> psycopg.Connection[Any]:
        return psycopg.connect(autocommit=True, **options, **self._parameters)

    def connect_to_write(self) -> psycopg.Connection[Any]:
        """A connection that can hold the writer's lock. It is checked before anything is set."""
        with ExitStack() as close_on_error:
            connection = self._connect_plainly()
            close_on_error.callback(connection.close)
            if problem := postgres_session.problem(connection, self._connect_plainly):
                raise Refusal("store-unavailable", f"{self.name} {problem}.")
            postgres_session.configure(connection)
            close_on_error.pop_all()
        return connection

    def check_suitable(self) -> None:
        with self.translating_errors():
            self.connect_to_write().close()

    def has_writer(self) -> bool:
        with self.reading() as connection:
            return bool(connection.exec_driver_sql(_HAS_WRITER).scalar())

    def listen(self) -> CommitListener:
        return _CommitListener(self)

    def lease(self, on_doubt: Callable[[], None]) -> WriterLease:
        return _WriterLease(self, on_doubt)

    @contextmanager
    def writing(self, exclusive: bool = False) -> Iterator[sa.Connection]:
        with self.translating_errors(), self.sql.begin() as connection:
            connection.exec_driver_sql(_BEGIN)
            if exclusive:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(EXCLUSIVE_LOCK)))
            yield connection

    def upsert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[Row], adding: bool = False
    ) -> None:
        statement = f"{_insert(table)} {on_conflict(table, adding)}"
        if not adding:  # an update that changes nothing would cost as much as any other
            statement += f" WHERE {table.name} IS DISTINCT FROM excluded"
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = to_json(rows[start : start + ROWS_AT_ONCE])
            connection.exec_driver_sql(statement, (some.decode(),))

    def purge(self, tables: Collection[str]) -> None:
        with self.translating_errors(), self.connect(autocommit=True) as connection:
            postgres_purge.purge(connection, tables)

    def is_missing_table(self, error: Exception) -> bool:
        return isinstance(error, psycopg.errors.UndefinedTable)

    def durability_risk(self) -> str | None:
        with self.reading() as connection:
            for name in ("fsync", "synchronous_commit"):
                if connection.scalar(sa.select(sa.func.current_setting(name))) == "off":
                    return f"{name} is off"
        return None

    @staticmethod
    def pack_ids(ids: Collection[str]) -> str:
        return " ".join(ids)

    @staticmethod
    def in_packed_ids(column: sa.Column[str], ids: sa.BindParameter[str]) -> sa.ColumnElement[bool]:
        return column == sa.any_(sa.func.string_to_array(ids, " "))


def _is_misread(given: Mapping[str, object]) -> bool:
    """Whether a password with a bare `@` or `/` in it was cut into other parts of the URL."""
    return (
        "@" in str(given.get("host"))
        or not str(given.get("port", 0)).replace(",", "").isdigit()
        or ("user" not in given and "@" in str(given.get("dbname")))
    )


@cache
def _insert(table: sa.Table) -> str:
    """An INSERT that takes all its rows as one JSON array. Binding each costs ten times as much."""
    types = (_TYPES[column.type.python_type] for column in table.columns)
    cells = (f"CAST(row ->> {place} AS {type})" for place, type in enumerate(types))
    return (
        f"INSERT INTO {table.name} ({', '.join(table.columns.keys())}) "
        f"SELECT {', '.join(cells)} FROM jsonb_array_elements(%s::jsonb) AS row"
    )


def _choose_format(
    cursor: psycopg.Cursor[Any], context: sa.engine.ExecutionContext, **_: Any
) -> None:
    """Fetch in binary if the query asks for it: as text, an event's bytes would travel in hex.

    It isn't the default, since not every type can be read in binary.
    """
    if context.execution_options.get("binary"):
        cursor.format = psycopg.pq.Format.BINARY


class _CommitListener:
    def __init__(self, database: Postgres) -> None:
        self._connection = database.connect(autocommit=True)
        self._connection.execute(f"LISTEN {COMMIT_CHANNEL}")

    def wait(self, timeout_s: float) -> bool:
        return bool(list(self._connection.notifies(timeout=timeout_s, stop_after=1)))

    def close(self) -> None:
        self._connection.close()


class _WriterLease:
    # Neither JSON nor the other columns can hold a raw tab or line break, so a batch can travel
    # as one text value, in one round trip.
    _INSERT = rf"""
        INSERT INTO stored_events (notification_id, originator_id, originator_version, topic, state)
        SELECT %s + n - 1, f[1], f[2]::bigint, f[3], convert_to(f[4], 'UTF8')
        FROM pg_notify('{COMMIT_CHANNEL}', ''),
             unnest(string_to_array(convert_from(%b, 'UTF8'), E'\n'))
             WITH ORDINALITY AS lines (line, n),
             string_to_array(line, E'\t') AS f
    """

    def __init__(self, database: Postgres, on_doubt: Callable[[], None]) -> None:
        self._database, self._on_doubt = database, on_doubt
        self._connection: psycopg.Connection[Any] | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._keep_alive, name="mission-lock", daemon=True).start()

    def take(self) -> bool:
        if self._connection is None or self._connection.closed:
            with ExitStack() as close_unless_locked:
                connection = self._database.connect_to_write()
                close_unless_locked.callback(connection.close)
                # Set before locking, or a process that froze in between would keep the lock.
                if connection.info.server_version >= 140_000:
                    connection.execute(f"SET idle_session_timeout = {IDLE_SESSION_MS}")
                lock = "SELECT pg_try_advisory_lock(%s, hashtext(current_schema()))"
                if connection.execute(lock, (WRITER_LOCK,)).fetchone() != (True,):
                    return False
                if self._connection is None:  # the first time: clear up after the last engine
                    connection.execute(_END_FROZEN_TRANSACTIONS)
                close_unless_locked.pop_all()
            self._connection = connection
        return True

    def check(self) -> None:
        assert self._connection
        self._connection.execute("")

    def insert(self, first_position: int, events: Sequence[EventRow]) -> None:
        assert self._connection
        lines = b"\n".join(
            [
                f"{stream}\t{version}\t{topic}\t".encode() + state
                for stream, version, topic, state in events
            ]
        )
        try:
            self._connection.execute(self._INSERT, (first_position, lines), prepare=True)
        except psycopg.errors.ReadOnlySqlTransaction:
            self._connection.close()  # the server was demoted, so look for the primary again
            raise

    def close(self) -> None:
        self._closed.set()
        if connection := self._connection:
            # Closing frees the lock only a moment later, and a quick restart would be refused.
            with suppress(psycopg.Error):
                connection.execute("SELECT pg_advisory_unlock_all()")
            connection.close()

    def _keep_alive(self) -> None:
        """Ping the server from a thread, so that a busy event loop doesn't lose the lock."""
        while not self._closed.wait(PING_S):
            if (connection := self._connection) and not connection.closed:
                try:
                    connection.execute("")
                except psycopg.Error:
                    if not self._closed.is_set():
                        self._on_doubt()
