"""Choosing PostgreSQL or SQLite by the database URL. Only the chosen one's driver is imported."""

from pathlib import Path

from mission_es.store.database import Database

EMBEDDED_FILE = "missions.sqlite3"


def connect(url: str | None, home: Path) -> Database:
    """Any libpq URL or connection string, `sqlite:///PATH`, or nothing for the embedded store."""
    if url and not url.startswith("sqlite:///"):
        from mission_es.store.postgres import Postgres

        return Postgres(url, home)
    from mission_es.store.sqlite import Sqlite

    return Sqlite(Path(url.removeprefix("sqlite:///")) if url else home / EMBEDDED_FILE, home)
