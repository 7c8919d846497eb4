"""Bringing a database to this release's schema. Alembic owns every table, view and trigger."""

from pathlib import Path

import sqlalchemy as sa

from mission_es.domain.refusal import Refusal
from mission_es.store.database import Database

HEAD = "0001"
"""The latest revision, stated here so that an up-to-date store never waits for Alembic's import."""
VERSION_TABLE = "mission_schema"
MIGRATIONS = Path(__file__).parent.parent / "migrations"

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
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            return None
        found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
        return found


def prepare(database: Database, *, upgrade: bool) -> None:
    """Set up an empty database. An older schema is changed only with `upgrade`; a newer, never."""
    found = revision(database)
    if found == HEAD:
        return
    if found and found > HEAD:
        raise Refusal(
            "store-too-new",
            f"{database.name} has the schema {found}, from a later release; upgrade mission-es.",
        )
    if found and not upgrade:
        raise Refusal(
            "store-unavailable", f"{database.name} has an older schema; run `mission db upgrade`."
        )
    from alembic import command
    from alembic.config import Config

    with database.writing(exclusive=True) as connection:
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
