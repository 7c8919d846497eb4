"""Making a dropped table, view, index or trigger again, with the migrations' own statements.

The migrations are the only definition of the schema. Here they run in Alembic's offline mode,
which gives their SQL without executing it. That is why a migration must not read from the database.
"""

import re
from pathlib import Path
from typing import Any

import sqlalchemy as sa

MIGRATIONS = Path(__file__).parent.parent / "migrations"

_SUBJECT = re.compile(
    r"(CREATE|ALTER|DROP) (?:OR REPLACE |UNIQUE )?(TABLE|VIEW|INDEX|TRIGGER|FUNCTION) "
    r"(?:IF EXISTS )?(\w+)"
)
_OF_THE_LOG = re.compile(r"\b(?:TABLE|ON) stored_events\b")
_OBJECT_NAMES = {
    "sqlite": "SELECT name FROM sqlite_master",
    "postgresql": """
        WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
        SELECT relname FROM pg_class, here WHERE relnamespace = here.oid
        UNION ALL SELECT proname FROM pg_proc, here WHERE pronamespace = here.oid
        UNION ALL SELECT tgname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid, here
                  WHERE relnamespace = here.oid""",
}


def existing_names(connection: sa.Connection) -> set[str]:
    """The names of all tables, views, indexes, triggers and functions in the store's schema."""
    return set(connection.exec_driver_sql(_OBJECT_NAMES[connection.dialect.name]).scalars())


def recreate_missing(connection: sa.Connection, revision: str) -> None:
    """Make, empty, whatever a store at this revision lacks. The log itself is never made again."""
    definitions: dict[tuple[str, str], list[str]] = {}
    for statement in statements(connection.dialect.name, revision):
        if (subject := _SUBJECT.match(statement)) and not _OF_THE_LOG.search(statement):
            verb, kind, name = subject.groups()
            if verb == "ALTER":
                definitions[kind, name].append(statement)
            else:
                definitions.pop((kind, name), None)
                if verb == "CREATE":
                    definitions[kind, name] = [statement]
    existing = existing_names(connection)
    for kind, name in sorted(definitions, key=lambda key: key[0] not in ("TABLE", "FUNCTION")):
        for statement in () if name in existing else definitions[kind, name]:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def statements(dialect: str, revision: str) -> list[str]:
    """The SQL that takes an empty database to a revision."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    output = _StatementCollector()
    options: dict[str, Any] = {"as_sql": True, "literal_binds": True, "output_buffer": output}
    context = MigrationContext.configure(
        dialect_name=dialect, dialect_opts={"paramstyle": "named"}, opts=options
    )
    with Operations.context(context):
        for script in reversed(list(ScriptDirectory(MIGRATIONS).walk_revisions(head=revision))):
            script.module.upgrade()
    return output.statements


class _StatementCollector:
    """The file to which Alembic prints in offline mode. Each `write` is one statement."""

    def __init__(self) -> None:
        self.statements: list[str] = []

    def write(self, text: str) -> None:
        self.statements.append(text.strip().removesuffix(";"))

    def flush(self) -> None:
        pass
