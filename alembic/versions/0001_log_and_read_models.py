"""The log, the read models, and the views on them."""

from functools import partial
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# Byte order, so that a prefix of an id is a range of the index.
Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Big = sa.BigInteger
_SETBACK = "outcome NOT IN ('submitted', 'decomposed', 'asked', 'paused')"
_DATED = {"mission": "created_at", "node": "created_at", "attempt": "dispatched_at"}


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    for statement in _POSTGRES_LOG if postgres else _SQLITE_LOG:
        op.execute(statement)
    _read_models()
    # On the very expressions that the views show, so that a query for a period finds them.
    for name, column in _DATED.items():
        op.execute(f"CREATE INDEX {name}s_by_time ON {name}_rows (({_time(column, postgres)}))")
    op.execute(f"CREATE INDEX setbacks_by_time ON attempt_rows (ended_at) WHERE {_SETBACK}")
    for name, query in (_views(postgres) | _summed_views(postgres)).items():
        op.execute(f"CREATE VIEW {name} AS {query}")


_POSTGRES_LOG = [
    """CREATE TABLE stored_events (
        originator_id text COLLATE "C" NOT NULL,
        originator_version bigint NOT NULL,
        topic text NOT NULL,
        state bytea NOT NULL,
        notification_id bigint PRIMARY KEY,
        UNIQUE (originator_id, originator_version)
    )""",
    """CREATE FUNCTION refuse_log_change() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE EXCEPTION 'the log is append-only'; END $$""",
    """CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stored_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_log_change()""",
    "ALTER TABLE stored_events ENABLE ALWAYS TRIGGER append_only",
]

_REFUSE = "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
_SQLITE_LOG = [
    # The rowid is the position.
    """CREATE TABLE stored_events (
        originator_id TEXT NOT NULL,
        originator_version INTEGER NOT NULL,
        topic TEXT NOT NULL,
        state BLOB NOT NULL,
        PRIMARY KEY (originator_id, originator_version)
    )""",
    f"CREATE TRIGGER no_update BEFORE UPDATE ON stored_events {_REFUSE}",
    f"CREATE TRIGGER no_delete BEFORE DELETE ON stored_events {_REFUSE}",
    # INSERT OR REPLACE deletes without firing the trigger above.
    f"""CREATE TRIGGER no_replace BEFORE INSERT ON stored_events
    WHEN EXISTS (SELECT 1 FROM stored_events WHERE rowid = NEW.rowid)
      OR EXISTS (SELECT 1 FROM stored_events WHERE originator_id = NEW.originator_id
                 AND originator_version = NEW.originator_version)
    {_REFUSE}""",
]


def _columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _read_models() -> None:
    positions = op.create_table(
        "projection_positions",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("position", Big, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.bulk_insert(positions, [{"name": "missions", "position": 0}])
    op.create_table(
        "mission_rows",
        sa.Column("id", Id, primary_key=True),
        *_columns(sa.Text, "title status result paused owner worker directory request_key"),
        *_columns(sa.Boolean, "troubled had_trouble read archived deleted settled"),
        *_columns(sa.Integer, "questions node_count unfinished"),
        *_columns(Big, "tokens created_at ended_at first_position position"),
        *_columns(Big, "queue_ms run_ms total_ms"),
        sa.Column("cost", sa.Double),
    )
    op.create_index("missions_by_age", "mission_rows", ["first_position"])
    op.create_index("missions_by_settled", "mission_rows", ["settled", "position"])
    op.create_index("missions_by_request", "mission_rows", ["request_key"])
    op.create_table(
        "node_rows",
        sa.Column("id", Id, primary_key=True),
        *_columns(Id, "mission parent"),
        *_columns(sa.Text, "owner title status unit worker waiting_for cause reason"),
        *_columns(sa.Integer, "depth attempts failures stalls hangs spawn_failures"),
        *_columns(Big, "created_at ended_at queue_ms run_ms total_ms"),
        sa.Column("weight", sa.Double),
        sa.Column("troubled", sa.Boolean),
    )
    op.create_index("nodes_by_mission", "node_rows", ["mission"])
    op.create_table(
        "attempt_rows",
        sa.Column("node", Id, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("mission", Id),
        *_columns(sa.Text, "owner worker model outcome error waited conversation transcript"),
        *_columns(Big, "dispatched_at ended_at run_ms input_tokens output_tokens"),
        *_columns(sa.Double, "weight cost"),
    )
    op.create_table(
        "tally_rows",
        sa.Column("hour", Big, primary_key=True),
        *(sa.Column(name, Id, primary_key=True) for name in ("owner", "worker", "kind", "name")),
        sa.Column("amount", sa.Double, nullable=False),
    )


def _time(column: str, postgres: bool) -> str:
    if postgres:
        return f"to_timestamp(CAST({column} AS double precision) / 1000)"
    return f"strftime('%Y-%m-%d %H:%M:%f', {column} / 1000.0, 'unixepoch')"


def _day(column: str, postgres: bool) -> str:
    if postgres:
        return f"(DATE '1970-01-01' + CAST({column} / 86400000 AS integer))"
    return f"date({column} / 1000, 'unixepoch')"


def _views(postgres: bool) -> dict[str, str]:
    time, day = partial(_time, postgres=postgres), partial(_day, postgres=postgres)
    if postgres:
        waits = "json_each_text(CAST(waited AS json)) AS wait"
        events = f"""
            SELECT notification_id AS position, originator_id AS stream,
                   originator_version AS version, split_part(topic, '.', 1) AS type,
                   {time("CAST(stored ->> 'at' AS bigint)")} AS at,
                   stored -> 'event' ->> 'node' AS node, stored -> 'event' AS event
            FROM stored_events,
                 LATERAL (SELECT CAST(convert_from(state, 'UTF8') AS jsonb) AS stored) s"""
    else:
        waits = "json_each(waited) AS wait"
        events = f"""
            SELECT rowid AS position, originator_id AS stream, originator_version AS version,
                   substr(topic, 1, instr(topic, '.') - 1) AS type,
                   {time("json_extract(CAST(state AS text), '$.at')")} AS at,
                   json_extract(CAST(state AS text), '$.event.node') AS node,
                   json_extract(CAST(state AS text), '$.event') AS event
            FROM stored_events"""
    return {
        "events": events,
        "missions": f"""
            SELECT id, title, status, result, owner, worker, directory, troubled, paused, questions,
                   archived, deleted, node_count, unfinished, tokens, cost,
                   {time("created_at")} AS created_at, {time("ended_at")} AS ended_at,
                   queue_ms, run_ms, total_ms
            FROM mission_rows""",
        "nodes": f"""
            SELECT id, mission, parent, title, status, depth, unit, weight, worker, waiting_for,
                   troubled, attempts, failures, stalls, hangs, spawn_failures, cause, reason,
                   {time("created_at")} AS created_at, {time("ended_at")} AS ended_at,
                   queue_ms, run_ms, total_ms
            FROM node_rows""",
        "attempts": f"""
            SELECT node, number, mission, worker, model, weight, outcome, error,
                   {time("dispatched_at")} AS dispatched_at, {time("ended_at")} AS ended_at, run_ms,
                   input_tokens, output_tokens, cost, conversation, transcript
            FROM attempt_rows""",
        "waits": f"""
            SELECT node, number AS attempt, mission, {time("dispatched_at")} AS dispatched_at,
                   wait.key AS reason, CAST(wait.value AS bigint) AS wait_ms
            FROM attempt_rows, {waits}""",
        "failure_causes": f"""
            SELECT {day("ended_at")} AS day, worker, outcome AS cause, count(*) AS attempts,
                   count(DISTINCT node) AS nodes
            FROM attempt_rows WHERE {_SETBACK} GROUP BY 1, 2, 3""",
    }


def _summed_views(postgres: bool) -> dict[str, str]:
    def sums(names: str) -> str:
        each = "coalesce(sum(amount) FILTER (WHERE kind = 'sums' AND name = '{0}'), 0) AS {0}"
        return ", ".join(map(each.format, names.split()))

    def whole(number: str) -> str:
        return f"CAST(round(CAST({number} AS numeric)) AS bigint)"

    hour, day = _time("hour * 3600000", postgres), _day("hour * 3600000", postgres)
    greatest = "greatest" if postgres else "max"  # a rounded maximum may lie below the mean
    endings = "nodes_done nodes_failed missions_done missions_failed"
    return {
        "throughput": f"""
            SELECT {hour} AS hour, {", ".join(f"{whole(n)} AS {n}" for n in endings.split())}
            FROM (SELECT hour, {sums(endings)}
                  FROM tally_rows WHERE kind = 'sums' GROUP BY 1) AS hours
            WHERE nodes_done + nodes_failed > 0""",
        "timing": f"""
            SELECT day, worker, {whole("nodes_done + nodes_failed")} AS nodes,
                   {whole("queue_ms / ran")} AS mean_queue_ms,
                   {whole(f"{greatest}(top_queue_ms, queue_ms / ran)")} AS max_queue_ms,
                   {whole("run_ms / ran")} AS mean_run_ms,
                   {whole(f"{greatest}(top_run_ms, run_ms / ran)")} AS max_run_ms
            FROM (SELECT {day} AS day, worker, {sums("nodes_done nodes_failed queue_ms run_ms")},
                         sum(amount) FILTER (WHERE kind = 'run_ms') AS ran,
                         max(CAST(name AS bigint)) FILTER (WHERE kind = 'queue_ms') AS top_queue_ms,
                         max(CAST(name AS bigint)) FILTER (WHERE kind = 'run_ms') AS top_run_ms
                  FROM tally_rows GROUP BY 1, 2) AS days
            WHERE nodes_done + nodes_failed > 0""",
        "usage": f"""
            SELECT day, worker, {whole("attempts")} AS attempts,
                   CASE WHEN with_input_tokens > 0 THEN {whole("input_tokens")} END AS input_tokens,
                   CASE WHEN with_output_tokens > 0 THEN {whole("output_tokens")} END
                       AS output_tokens,
                   CASE WHEN with_cost > 0 THEN cost / 1e9 END AS cost,
                   {whole("attempts - with_cost")} AS attempts_without_cost
            FROM (SELECT {day} AS day, worker, {sums("attempts input_tokens output_tokens cost")},
                         {sums("with_input_tokens with_output_tokens with_cost")}
                  FROM tally_rows WHERE kind = 'sums' GROUP BY 1, 2) AS days
            WHERE attempts > 0""",
    }
