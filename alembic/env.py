"""Gives Alembic its connection.

`store/schema.py` passes one in. On Alembic's own command line, `revision` and `check` compare
`projections/tables.py` with a scratch database, and other commands use the store in the settings.
"""

import warnings
from contextlib import closing
from typing import Any

import sqlalchemy as sa
from alembic import context

from mission_es.store import ddl, schema


def run(connection: sa.Connection, **options: Any) -> None:
    context.configure(connection=connection, version_table=schema.VERSION_TABLE, **options)
    with context.begin_transaction():
        context.run_migrations()


def run_on_scratch_database() -> None:
    from mission_es.projections import tables

    def number(_context: object, _revision: object, scripts: list[Any]) -> None:
        scripts[0].rev_id = f"{int(schema.HEAD) + 1:04}"

    warnings.filterwarnings("ignore", "Skipped unsupported reflection of expression-based index")
    statements = ddl.statements("sqlite", schema.HEAD)
    with sa.create_engine("sqlite://").begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
        connection.exec_driver_sql(
            f"CREATE TABLE {schema.VERSION_TABLE} AS SELECT '{schema.HEAD}' AS version_num"
        )
        run(
            connection,
            target_metadata=tables.metadata,
            include_name=lambda name, *_: tables.is_declared(name),
            process_revision_directives=number,
        )


def run_on_configured_store() -> None:
    from mission_es.config.settings import load
    from mission_es.store.connection import connect

    settings = load()
    with (
        closing(connect(settings.database_url, settings.home)) as database,
        database.writing(exclusive=True) as connection,
    ):
        run(connection)


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
elif context.config.cmd_opts and context.config.cmd_opts.cmd[0].__name__ in ("revision", "check"):
    run_on_scratch_database()
else:
    run_on_configured_store()
