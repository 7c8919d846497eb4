"""Ridding PostgreSQL's table files of the old versions of changed rows.

A plain VACUUM only marks their space as free. VACUUM FULL writes a new file, but copies every old
version that some transaction may still read, so those transactions have to end first.
"""

import time
from collections.abc import Collection

import psycopg
from psycopg import sql

from mission_es.store.postgres_session import Connection

READER_WAIT_S = 15.0
"""Longer than the 10 s in which a standby reports what it still reads."""
LOCK_WAIT = "3s"
"""Commits queue behind a VACUUM that waits for its lock, so it must not wait long."""
_POLL_S = 0.05

# A transaction that writes holds back every database of the server, and one that reads only its
# own. A replica has no database. Autovacuum, which has no user, gives way by itself.
_HOLDERS = """
    WITH since AS (SELECT age(%s::text::xid) AS age)
    SELECT 'the transaction of server process ' || pid FROM pg_stat_activity, since
    WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND (age(backend_xid) > since.age
        OR age(backend_xmin) > since.age AND coalesce(datname = current_database(), true))
    UNION ALL SELECT 'the replication slot ' || slot_name FROM pg_replication_slots, since
    WHERE age(xmin) > since.age
    UNION ALL SELECT 'the prepared transaction ' || gid FROM pg_prepared_xacts, since
    WHERE age(transaction) > since.age
"""


def purge(connection: Connection, tables: Collection[str]) -> None:
    """The connection must be in autocommit mode. Raises if an old row may be left."""
    connection.execute(f"SET lock_timeout = '{LOCK_WAIT}'")
    for table in tables:  # the planner's statistics hold samples of the old values
        connection.execute(sql.SQL("ANALYZE {}").format(sql.Identifier(table)))
    _wait_for_older_transactions(connection)
    for table in tables:
        if not _rewrite(connection, table):
            raise psycopg.OperationalError(f"only the owner of {table} may vacuum it")
    _rewrite(connection, "pg_statistic")  # which only the database's owner may


def _wait_for_older_transactions(connection: Connection) -> None:
    [(now,)] = connection.execute("SELECT txid_current()")
    give_up_at = time.monotonic() + READER_WAIT_S
    while holder := connection.execute(_HOLDERS, (now % 2**32,)).fetchone():
        if time.monotonic() > give_up_at:
            raise psycopg.OperationalError(f"{holder[0]} holds on to old rows")
        time.sleep(_POLL_S)


def _rewrite(connection: Connection, table: str) -> bool:
    """False if the role lacks the right, for which the server gives only a warning."""
    file = "SELECT pg_relation_filenode(quote_ident(%s)::regclass)"
    before = connection.execute(file, (table,)).fetchone()
    connection.execute(sql.SQL("VACUUM FULL {}").format(sql.Identifier(table)))
    return connection.execute(file, (table,)).fetchone() != before
