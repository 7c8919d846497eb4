"""The read models' tables. A change here needs a migration: `alembic revision --autogenerate`.

Each table's key columns come first. Instants are milliseconds since the epoch.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

# Compared by bytes, so that a prefix of an id is a range of its index.
Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


positions = sa.Table(
    "projection_positions",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("error", sa.Text),
)

missions = sa.Table(
    "mission_rows",
    metadata,
    sa.Column("id", Id, primary_key=True),
    *_columns(sa.Text, "title status result paused owner worker directory request_key"),
    *_columns(sa.Boolean, "troubled had_trouble read archived deleted settled"),
    *_columns(sa.Integer, "questions node_count unfinished"),
    *_columns(sa.BigInteger, "tokens created_at ended_at first_position position"),
    *_columns(sa.BigInteger, "queue_ms run_ms total_ms"),
    sa.Column("cost", sa.Double),
    sa.Column("caveats", sa.Text),  # one on each line
    sa.Index("missions_by_age", "first_position"),
    sa.Index("missions_by_settled", "settled", "position"),
    sa.Index("missions_by_request", "request_key"),
)

nodes = sa.Table(
    "node_rows",
    metadata,
    sa.Column("id", Id, primary_key=True),
    *_columns(Id, "mission parent"),
    *_columns(sa.Text, "owner title status unit worker waiting_for cause reason"),
    *_columns(sa.Integer, "depth attempts failures stalls hangs spawn_failures"),
    *_columns(sa.BigInteger, "created_at ended_at queue_ms run_ms total_ms"),
    sa.Column("weight", sa.Double),
    sa.Column("troubled", sa.Boolean),
    sa.Column("details", sa.Text),  # JSON, from `details.py`
    sa.Index("nodes_by_mission", "mission"),
)

attempts = sa.Table(
    "attempt_rows",
    metadata,
    sa.Column("node", Id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("mission", Id),
    *_columns(sa.Text, "owner worker model outcome error waited conversation transcript"),
    *_columns(sa.BigInteger, "dispatched_at ended_at run_ms input_tokens output_tokens"),
    *_columns(sa.Double, "weight cost"),
    sa.Column("details", sa.Text),
)

tallies = sa.Table(
    "tally_rows",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True),
    *(sa.Column(name, Id, primary_key=True) for name in ("owner", "worker", "kind", "name")),
    sa.Column("amount", sa.Double, nullable=False),
)

VIEWS = (
    *("missions", "nodes", "attempts", "waits", "failure_causes"),
    *("throughput", "timing", "usage", "events", "node_events"),
    *("engine", "waiting", "trouble", "load"),
)
"""The documented SQL views. The migrations define them."""


def is_declared(name: str | None) -> bool:
    """False for what only the migrations define: the log, and the views' indexes on time."""
    return name != "stored_events" and not str(name).endswith("_by_time")
