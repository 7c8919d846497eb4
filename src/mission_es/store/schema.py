"""Bringing a database to this release's schema. Alembic owns every table, view and trigger."""

from contextlib import closing

import sqlalchemy as sa

from mission_es.domain.refusal import Refusal
from mission_es.store import ddl
from mission_es.store.database import Database

HEAD = max(path.name[:4] for path in ddl.MIGRATIONS.glob("versions/[0-9][0-9][0-9][0-9]_*.py"))
"""The latest revision. It is read from the files' names, since Alembic is slow to import."""
VERSION_TABLE = "mission_schema"

stored_events = sa.table(
    "stored_events",
    sa.column("originator_id", sa.Text),
    sa.column("originator_version", sa.BigInteger),
    sa.column("topic", sa.Text),
    sa.column("state", sa.LargeBinary),
)


def revision(database: Database) -> str | None:
    """None for a database without the schema."""
    with database.reading() as connection:
        return _revision(connection)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return found


def prepare(database: Database, *, upgrade: bool) -> None:
    """Set up an empty database, or upgrade an older schema. A newer one is refused.

    Without `upgrade`, an older schema is refused too, since an older engine may be using it. The
    exception is a store on this machine whose writer's lock shows that there is none.
    """
    found = revision(database)
    if found == HEAD:
        return
    if found and found > HEAD:
        raise Refusal(
            "store-too-new",
            f"{database.name} has the schema {found}, from a later release; upgrade mission-es.",
        )
    if upgrade or not found:
        _migrate(database)
        return
    if database.is_local:
        with closing(database.lease(lambda: None)) as lease:
            if lease.take():
                _migrate(database)
                return
    raise Refusal(
        "store-unavailable",
        f"{database.name} has an older schema; stop its engine and run `mission db upgrade`.",
    )


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    database.check_suitable()
    with database.writing(exclusive=True) as connection:
        if found := _revision(connection):  # a migration needs the read models that it alters
            ddl.recreate_missing(connection, found)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(ddl.MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
