"""Triggers that notice when rows of the read models are deleted, and the caveats of a mission."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_READ_MODELS = ("mission_rows", "node_rows", "attempt_rows", "tally_rows")

# The schema is named, since whoever deletes may have another search path.
_POSTGRES_FUNCTION = """
    CREATE FUNCTION mark_rows_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE 'UPDATE ' || quote_ident(TG_TABLE_SCHEMA) || '.projection_positions '
            || 'SET error = ''rows were deleted'' WHERE name = ''missions''';
        RETURN NULL;
    END $$"""
# BEFORE, so that the position is locked ahead of the rows, as by every other writer.
_POSTGRES_TRIGGER = """
    CREATE TRIGGER {0}_deleted BEFORE DELETE OR TRUNCATE ON {0}
    FOR EACH STATEMENT EXECUTE FUNCTION mark_rows_deleted()"""
_SQLITE_TRIGGER = """
    CREATE TRIGGER {0}_deleted AFTER DELETE ON {0} BEGIN
        UPDATE projection_positions SET error = 'rows were deleted' WHERE name = 'missions';
    END"""


def upgrade() -> None:
    op.add_column("mission_rows", sa.Column("caveats", sa.Text))
    postgres = op.get_bind().dialect.name == "postgresql"
    if postgres:
        op.execute(_POSTGRES_FUNCTION)
    for table in _READ_MODELS:
        op.execute((_POSTGRES_TRIGGER if postgres else _SQLITE_TRIGGER).format(table))
    # Rows may have been deleted before there were triggers, so a store in use is rebuilt once.
    op.execute(
        "UPDATE projection_positions SET error = 'upgraded' "
        "WHERE name = 'missions' AND position > 0"
    )
