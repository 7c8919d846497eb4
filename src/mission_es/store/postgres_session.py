"""What a PostgreSQL session must be like: its settings, and the servers that are refused."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import psycopg

Connection = psycopg.Connection[Any]

POOLING_PROBES = 8

# The formats that the driver parses and the isolation that the code assumes are always set. A
# time limit is lifted only if it is a default of the server, and not a parameter of the URL.
_SETTINGS = """
    SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
        ('DateStyle', 'ISO, MDY', true), ('IntervalStyle', 'postgres', true),
        ('TimeZone', 'UTC', true), ('extra_float_digits', '1', true),
        ('standard_conforming_strings', 'on', true),
        ('default_transaction_isolation', 'read committed', true),
        ('statement_timeout', '0', false), ('lock_timeout', '0', false),
        ('transaction_timeout', '0', false), ('idle_session_timeout', '0', false),
        ('idle_in_transaction_session_timeout', '0', false)
    ) AS ours (name, wanted, always) USING (name)
    WHERE setting <> wanted AND (always OR source <> 'client')
"""
_FACTS = """
    SELECT current_setting('server_encoding'), pg_is_in_recovery(),
           current_setting('transaction_read_only') = 'on', current_schema(), pg_backend_pid()
"""


def configure(connection: Connection) -> None:
    """Make a new session independent of the server's defaults. It must be in autocommit mode.

    These are not parameters of the connection, since PgBouncer refuses those that it doesn't know.
    """
    connection.execute(_SETTINGS, prepare=False)


def problem(connection: Connection, connect: Callable[[], Connection]) -> str | None:
    """Why an engine can't use this connection, in words that follow the database's name."""
    facts = connection.execute(_FACTS, prepare=False).fetchone()
    assert facts
    encoding, standby, read_only, schema, process = facts
    if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII stores any bytes unchanged
        return (
            f"has the encoding {encoding}, which can't hold every text; create one with ENCODING "
            "'UTF8' TEMPLATE template0, and move any missions there with pg_dump"
        )
    if standby:
        return "is a read-only standby; name the primary, or list all the hosts in the URL"
    if read_only:
        return "is read-only; turn default_transaction_read_only off"
    if schema is None:
        return "has no schema on the search_path that this role may use; create one"
    # A pooler makes up the process id that it reports on connecting.
    if process != connection.info.backend_pid and _shares_sessions(connection, connect):
        return (
            "is behind a pooler in transaction or statement mode, which can't keep the writer's "
            "lock; connect directly, or use pool_mode = session"
        )
    return None


def _shares_sessions(connection: Connection, connect: Callable[[], Connection]) -> bool:
    """Whether two clients that take turns ever meet one server process, or change theirs."""
    with closing(connect()) as other:
        seen = [
            each.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
            for _ in range(POOLING_PROBES)
            for each in (connection, other)
        ]
    return seen[0] == seen[1] or seen != seen[:2] * POOLING_PROBES
