"""${message.rstrip(".")}."""

import sqlalchemy as sa
from alembic import op
${imports + "\n" if imports else ""}
revision = "${up_revision}"
down_revision = "${down_revision}"


def upgrade() -> None:
    # Must work on PostgreSQL and SQLite, and must not read from the database: see store/ddl.py.
    ${upgrades if upgrades else "pass"}
    # Keep this if the read models' rows change. They are then rebuilt from the log.
    op.execute("UPDATE projection_positions SET error = 'upgraded' WHERE name = 'missions'")
