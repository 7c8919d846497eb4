"""Let an erasure rewrite one mission's events, and add the views that dashboards need."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_NO_FAILURES = "'submitted', 'decomposed', 'asked', 'paused'"
_WRITER_LOCK = 0x6D697301


def upgrade() -> None:
    sql = _Dialect(op.get_bind().dialect.name == "postgresql")
    for statement in _POSTGRES_ERASURE if sql.postgres else _SQLITE_ERASURE:
        op.execute(statement)
    op.add_column("node_rows", sa.Column("details", sa.Text))
    op.add_column("attempt_rows", sa.Column("details", sa.Text))
    views = _of_the_log(sql) | _of_the_rows(sql) | _of_the_queue(sql) | _of_the_sums(sql)
    for name, query in views.items():
        if not sql.postgres:
            op.execute(f"DROP VIEW IF EXISTS {name}")
        # Replacing a view keeps its grants, and is possible since new columns come last.
        op.execute(f"CREATE {'OR REPLACE ' * sql.postgres}VIEW {name} AS {query}")
    op.execute(
        "UPDATE projection_positions SET error = 'upgraded' "
        "WHERE name = 'missions' AND position > 0"
    )


# An event's content may change only between its mission's `erasing` and `erased`. Its place never.
_IS_BEING_ERASED = """coalesce((
    SELECT substr(topic, 1, 8) = 'erasing.' FROM stored_events
    WHERE originator_id = OLD.originator_id
      AND (substr(topic, 1, 8) = 'erasing.' OR substr(topic, 1, 7) = 'erased.')
    ORDER BY originator_version DESC LIMIT 1), false)
    AND NEW.originator_id = OLD.originator_id AND NEW.originator_version = OLD.originator_version"""

_POSTGRES_ERASURE = [
    f"""CREATE FUNCTION allow_only_erasure() RETURNS trigger LANGUAGE plpgsql
    SET search_path FROM CURRENT AS $$
    BEGIN
        IF {_IS_BEING_ERASED} AND NEW.notification_id = OLD.notification_id THEN RETURN NEW; END IF;
        RAISE EXCEPTION 'the log is append-only';
    END $$""",
    "DROP TRIGGER append_only ON stored_events",
    """CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON stored_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_log_change()""",
    """CREATE TRIGGER only_erasure BEFORE UPDATE ON stored_events
    FOR EACH ROW EXECUTE FUNCTION allow_only_erasure()""",
    "ALTER TABLE stored_events ENABLE ALWAYS TRIGGER append_only",
    "ALTER TABLE stored_events ENABLE ALWAYS TRIGGER only_erasure",
]
_SQLITE_ERASURE = [
    "DROP TRIGGER IF EXISTS no_update",
    f"""CREATE TRIGGER no_update BEFORE UPDATE ON stored_events
    WHEN NOT ({_IS_BEING_ERASED} AND NEW.rowid = OLD.rowid)
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
]


class _Dialect:
    """The expressions that the two databases write differently."""

    def __init__(self, postgres: bool) -> None:
        self.postgres = postgres

    def time(self, milliseconds: str) -> str:
        if self.postgres:
            return f"to_timestamp(CAST({milliseconds} AS double precision) / 1000)"
        return f"strftime('%Y-%m-%d %H:%M:%f', {milliseconds} / 1000.0, 'unixepoch')"

    def day(self, milliseconds: str) -> str:
        if self.postgres:
            return f"(DATE '1970-01-01' + CAST({milliseconds} / 86400000 AS integer))"
        return f"date({milliseconds} / 1000, 'unixepoch')"

    def field(self, json: str, path: str, kind: str = "text") -> str:
        if self.postgres:
            return f"CAST(CAST({json} AS jsonb) #>> '{{{path.replace('.', ',')}}}' AS {kind})"
        return f"CAST(json_extract({json}, '$.{path}') AS {kind})"

    def number(self, json: str, path: str) -> str:
        return self.field(json, path, "double precision")

    def items(self, json: str, path: str, name: str) -> str:
        """A table of an array's elements, in the column `value`."""
        if self.postgres:
            return f"jsonb_array_elements_text(CAST({json} AS jsonb) -> '{path}') AS {name} (value)"
        return f"json_each({json}, '$.{path}') AS {name}"

    def lines(self, text: str, name: str) -> str:
        """A table of a text's lines, in the column `value`. The text has no backslash."""
        if self.postgres:
            return f"unnest(string_to_array({text}, chr(10))) AS {name} (value)"
        return rf"""json_each('[' || replace(json_quote({text}), '\n', '","') || ']') AS {name}"""

    def now(self) -> str:
        if self.postgres:
            return "CAST(extract(epoch FROM now()) * 1000 AS bigint)"
        return "CAST(strftime('%s', 'now') AS bigint) * 1000"


def _latest(types: str, column: str, condition: str = "") -> str:
    """A column of the engine's latest event of these types."""
    listed = ", ".join(f"'{name}'" for name in types.split())
    return f"""(SELECT {column} FROM events WHERE stream = 'engine' AND type IN ({listed})
                {condition} ORDER BY version DESC LIMIT 1)"""


def _of_the_log(sql: _Dialect) -> dict[str, str]:
    if sql.postgres:
        events = f"""
            SELECT notification_id AS position, originator_id AS stream,
                   originator_version AS version, split_part(topic, '.', 1) AS type,
                   {sql.time("CAST(stored ->> 'at' AS bigint)")} AS at,
                   coalesce(stored #>> '{{event,node}}', stored #>> '{{event,root,id}}') AS node,
                   stored -> 'event' AS event
            FROM stored_events,
                 LATERAL (SELECT CAST(convert_from(state, 'UTF8') AS jsonb) AS stored) s"""
        # A standby doesn't see its primary's locks, and goes by the log alone.
        alive = f"""pg_is_in_recovery() OR EXISTS (
            SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
            WHERE locktype = 'advisory' AND granted AND datname = current_database()
              AND classid = {_WRITER_LOCK} AND objid = (
                SELECT CAST(hashtext(nspname) AS oid) FROM pg_namespace JOIN pg_class
                ON relnamespace = pg_namespace.oid
                WHERE pg_class.oid = CAST('stored_events' AS regclass)))"""
    else:
        stored = "CAST(state AS text)"
        events = f"""
            SELECT rowid AS position, originator_id AS stream, originator_version AS version,
                   substr(topic, 1, instr(topic, '.') - 1) AS type,
                   {sql.time(f"json_extract({stored}, '$.at')")} AS at,
                   coalesce(json_extract({stored}, '$.event.node'),
                            json_extract({stored}, '$.event.root.id')) AS node,
                   json_extract({stored}, '$.event') AS event
            FROM stored_events"""
        # SQL can't see a file's lock, so the first command that finds it free leaves this row.
        alive = f"""NOT EXISTS (SELECT 1 FROM projection_positions WHERE name = 'engine-gone'
                                AND position >= {_latest("engine-started", "position")})"""
    last = _latest("engine-started engine-stopped", "type")
    room, gate = "engine-started resized", "engine-started gate-closed gate-opened"
    share = _latest("engine-started narrowed", sql.number("event", "share"))
    busy = f"SELECT {sql.number('details', 'load')} AS cores FROM ({_UNSETTLED}) AS n"
    return {
        "events": events,
        "node_events": _node_events(sql),
        "engine": f"""
            SELECT running,
                   CASE WHEN running THEN {_latest("engine-started", "at")}
                        ELSE (SELECT at FROM events ORDER BY position DESC LIMIT 1) END AS since,
                   CASE WHEN NOT running THEN 'Nothing is running. To carry on: mission serve'
                       END AS advice,
                   {_latest(room, sql.number("event", "room.capacity"))} * coalesce({share}, 1)
                       AS capacity,
                   CASE WHEN running THEN used ELSE 0 END AS used,
                   {_latest(room, sql.field("event", "room.max_concurrent", "bigint"))} AS slots,
                   CASE WHEN running THEN workers ELSE 0 END AS workers,
                   coalesce({_latest(gate, "type")} = 'gate-closed', false) AS memory_short,
                   {_latest(room, sql.field("event", "room.memory_floor", "bigint"))}
                       AS memory_floor,
                   {_latest(gate, sql.field("event", "free_memory", "bigint"))} AS free_memory
            FROM (SELECT coalesce({last} = 'engine-started' AND ({alive}), false) AS running) AS a,
                 (SELECT coalesce(sum(cores), 0) AS used,
                         count(*) FILTER (WHERE cores > 0) AS workers FROM ({busy}) AS b) AS c""",
    }


def _node_events(sql: _Dialect) -> str:
    child = f"coalesce({sql.field('child.value', 'id')}, {sql.field('child.value', 'reused')})"
    columns = "position, stream, version, events.type, at, event"
    # Each has a node that the event concerns, the tables that it comes from, and a condition.
    ways = [
        ("events.node", "", "events.node IS NOT NULL"),
        (child, sql.items("event", "children", "child"), "events.type = 'decomposed'"),
        (
            "reopened.value",
            sql.items("event", "reopened", "reopened"),
            "events.type = 'retried' AND reopened.value <> events.node",
        ),
    ]
    if not sql.postgres:
        return " UNION ALL ".join(
            f"SELECT {node} AS node, {columns} FROM events{', ' * bool(more)}{more} WHERE {where}"
            for node, more, where in ways
        )
    # One pass over the log, so that the newest rows come without reading the rest.
    nodes = " UNION ALL ".join(
        f"SELECT {node} AS id {'FROM ' * bool(more)}{more} WHERE {where}"
        for node, more, where in ways
    )
    return f"SELECT concerned.id AS node, {columns} FROM events, LATERAL ({nodes}) AS concerned"


_UNSETTLED = """
    SELECT node_rows.* FROM mission_rows JOIN node_rows ON mission = mission_rows.id
    WHERE settled = false"""
# A join, since a view with a volatile subquery among its columns can't be sorted by an index.
_WITH_ENGINE = "LEFT JOIN (SELECT running AS engine_runs FROM engine) AS machine ON true"
_STOPPED = "NOT engine_runs"


def _of_the_rows(sql: _Dialect) -> dict[str, str]:
    time = sql.time
    span = f"{time('created_at')} AS created_at, {time('ended_at')} AS ended_at"
    is_failure = f"outcome NOT IN ({_NO_FAILURES}) AND outcome NOT IN ('cancelled', 'restart')"
    return {
        "missions": f"""
            SELECT id, title, status, result, owner, worker, directory, troubled, paused, questions,
                   archived, deleted, node_count, unfinished, tokens, cost, {span},
                   queue_ms, run_ms, total_ms,
                   CASE WHEN status = 'failed' AND (SELECT cause FROM node_rows
                            WHERE node_rows.id = mission_rows.id) = 'cancelled' THEN 'cancelled'
                        WHEN status IN ('done', 'failed') THEN status
                        WHEN paused IS NOT NULL THEN 'paused'
                        WHEN questions > 0 THEN 'asking'
                        WHEN {_STOPPED} THEN 'stopped'
                        WHEN status IN ('ready', 'interrupted') THEN 'queued'
                        ELSE 'running' END AS state
            FROM mission_rows {_WITH_ENGINE}""",
        "nodes": f"""
            SELECT id, mission, parent, title, status, depth, unit, weight, worker, waiting_for,
                   troubled, attempts, failures, stalls, hangs, spawn_failures, cause, reason,
                   {span}, queue_ms, run_ms, total_ms,
                   CASE WHEN cause = 'cancelled' THEN cause
                        WHEN status = 'running' AND {_STOPPED} THEN 'stopped'
                        ELSE status END AS state,
                   (SELECT CAST(sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0))
                                AS bigint)
                    FROM attempt_rows WHERE node = node_rows.id
                      AND coalesce(input_tokens, output_tokens) IS NOT NULL) AS tokens,
                   (SELECT sum(cost) FROM attempt_rows WHERE node = node_rows.id) AS cost
            FROM node_rows {_WITH_ENGINE}""",
        "attempts": f"""
            SELECT node, number, mission, worker, model, weight, outcome, error,
                   {time("dispatched_at")} AS dispatched_at, {time("ended_at")} AS ended_at, run_ms,
                   input_tokens, output_tokens, cost, conversation, transcript,
                   CASE WHEN outcome IS NULL AND {_STOPPED} THEN 'stopped'
                        WHEN outcome IS NULL THEN 'running'
                        WHEN {is_failure} THEN 'failure'
                        WHEN outcome IN ('cancelled', 'restart', 'paused') THEN outcome
                        ELSE 'success' END AS kind,
                   {sql.field("details", "verdict")} AS verdict,
                   {sql.field("details", "exit_status", "bigint")} AS exit_status,
                   {sql.field("details", "signal")} AS signal,
                   {sql.field("details", "reason")} AS reason
            FROM attempt_rows {_WITH_ENGINE}""",
        # The engine's own round finds that a result fails, but the fault is the node's worker's.
        "failure_causes": f"""
            SELECT {sql.day("ended_at")} AS day,
                   CASE worker WHEN 'review' THEN (
                       SELECT made.worker FROM attempt_rows AS made
                       WHERE made.node = attempt_rows.node AND made.number < attempt_rows.number
                           AND made.worker <> 'review' ORDER BY made.number DESC LIMIT 1
                   ) ELSE worker END AS worker,
                   outcome AS cause, count(*) AS attempts, count(DISTINCT node) AS nodes
            FROM attempt_rows WHERE {is_failure} GROUP BY 1, 2, 3""",
        "trouble": f"""
            SELECT id AS node, mission, worker, status,
                   troubled AND status NOT IN ('done', 'failed') AS troubled,
                   troubled OR {sql.field("details", "was_troubled")} IS NOT NULL AS was_troubled,
                   failed_attempts, bad.stalls, bad.hangs,
                   (SELECT outcome FROM attempt_rows WHERE node = id AND number = latest)
                       AS last_cause,
                   {time("first_at")} AS first_at, {time("last_at")} AS last_at
            FROM node_rows JOIN (
                SELECT node AS failed_node, count(*) AS failed_attempts, max(number) AS latest,
                       count(*) FILTER (WHERE outcome = 'stalled') AS stalls,
                       count(*) FILTER (WHERE outcome = 'hung') AS hangs,
                       min(ended_at) AS first_at, max(ended_at) AS last_at
                FROM attempt_rows WHERE {is_failure} GROUP BY 1) AS bad ON failed_node = id""",
    }


def _of_the_queue(sql: _Dialect) -> dict[str, str]:
    """Holders and amounts change with every dispatch, so they are found here and not stored."""
    queued_at = f"coalesce({sql.field('n.details', 'queued_at', 'bigint')}, n.created_at)"

    def below(path: str, folder: str) -> str:
        prefix = f"rtrim({folder}, '/') || '/'"
        return f"substr({path} || '/', 1, length({prefix})) = {prefix}"

    overlaps = f"""EXISTS (
        SELECT 1 FROM {sql.lines("n.unit", "wanted")}, {sql.lines("other.unit", "held")}
        WHERE {below("wanted.value", "held.value")} OR {below("held.value", "wanted.value")})"""
    return {
        "waiting": f"""
            WITH claims AS MATERIALIZED (
                SELECT id, unit, {sql.field("details", "claim")} AS claim,
                       coalesce({sql.field("details", "queued_at", "bigint")}, created_at) AS since
                FROM ({_UNSETTLED}) AS u WHERE {sql.field("details", "claim")} IS NOT NULL),
            machine AS MATERIALIZED (SELECT * FROM engine)
            SELECT n.id AS node, n.mission, n.worker,
                   CASE WHEN NOT running AND coalesce(waiting_for, '') NOT IN ('paused', 'owner')
                            THEN 'engine'
                        WHEN waiting_for = 'capacity' AND memory_short THEN 'memory'
                        ELSE waiting_for END AS reason,
                   {sql.time(queued_at)} AS since,
                   CASE WHEN NOT running THEN NULL
                        WHEN waiting_for = 'unit' THEN (
                            SELECT id FROM claims AS other
                            WHERE claim <> 'reserves' AND other.id <> n.id AND {overlaps}
                            ORDER BY claim DESC, id LIMIT 1)
                        WHEN waiting_for = 'aging' THEN (
                            SELECT id FROM (
                                SELECT id, since, {overlaps} AS shared FROM claims AS other
                                WHERE claim = 'reserves' AND other.id <> n.id) AS reservers
                            ORDER BY shared DESC, since, id LIMIT 1) END AS holder,
                   CASE WHEN NOT running THEN NULL
                        WHEN waiting_for = 'slot' THEN 1
                        WHEN waiting_for = 'capacity' AND memory_short THEN memory_floor
                        WHEN waiting_for = 'capacity'
                            THEN coalesce({sql.number("n.details", "needs")}, n.weight)
                       END AS needed,
                   CASE WHEN NOT running THEN NULL
                        WHEN waiting_for = 'slot' THEN 0
                        WHEN waiting_for = 'capacity' AND memory_short THEN free_memory
                        WHEN waiting_for = 'capacity' AND used > capacity THEN 0
                        WHEN waiting_for = 'capacity' THEN capacity - used END AS available
            FROM ({_UNSETTLED}) AS n, machine WHERE n.status IN ('ready', 'interrupted')""",
    }


def _of_the_sums(sql: _Dialect) -> dict[str, str]:
    def total(name: str, kind: str = "sums") -> str:
        return f"coalesce(sum(amount) FILTER (WHERE kind = '{kind}' AND name = '{name}'), 0)"

    def whole(number: str) -> str:
        return f"CAST(round(CAST({number} AS numeric)) AS bigint)"

    def reported(name: str, amount: str) -> str:
        return f"CASE WHEN {total(f'with_{name}')} > 0 THEN {amount} END AS {name}"

    counts = {
        "nodes_done": total("nodes_done"),
        "nodes_failed": f"{total('nodes_failed')} - {total('nodes_cancelled')}",
        "missions_done": total("missions_done"),
        "missions_failed": f"{total('missions_failed')} - {total('missions_cancelled')}",
        "nodes_cancelled": total("nodes_cancelled"),
        "missions_cancelled": total("missions_cancelled"),
    }
    start = sql.time("hours.n * 3600000")
    # An open attempt counts up to now or, with no engine, up to the log's last event.
    position, stored = ("notification_id", "convert_from(state, 'UTF8')")
    if not sql.postgres:
        position, stored = "rowid", "CAST(state AS text)"
    last_at = f"""(SELECT {sql.field(stored, "at", "bigint")} FROM stored_events
                   ORDER BY {position} DESC LIMIT 1)"""
    return {
        "throughput": f"""
            SELECT {sql.time("hour * 3600000")} AS hour,
                   {", ".join(f"{whole(count)} AS {name}" for name, count in counts.items())}
            FROM tally_rows WHERE kind = 'sums' GROUP BY tally_rows.hour
            HAVING {total("nodes_done")} + {total("nodes_failed")} > 0""",
        # A review calls no model, so it lacks no cost.
        "usage": f"""
            SELECT {sql.day("hour * 3600000")} AS day, worker,
                   {whole(total("attempts"))} AS attempts,
                   {reported("input_tokens", whole(total("input_tokens")))},
                   {reported("output_tokens", whole(total("output_tokens")))},
                   {reported("cost", f"{total('cost')} / 1e9")},
                   CASE WHEN worker = 'review' THEN 0
                        ELSE {whole(f"{total('attempts')} - {total('with_cost')}")}
                       END AS attempts_without_cost
            FROM tally_rows WHERE kind = 'sums' GROUP BY 1, 2 HAVING {total("attempts")} > 0""",
        # `projections/tallies.py` explains `cores` and `spared`, which are in quarters of a core.
        "load": f"""
            WITH RECURSIVE changes AS MATERIALIZED (
                SELECT hour AS n, {total("cores", "load")} AS cores,
                       {total("spared", "load")} AS spared
                FROM tally_rows WHERE kind = 'load' GROUP BY 1),
            rooms AS MATERIALIZED (
                SELECT version, at, {sql.number("event", "room.capacity")} AS capacity FROM events
                WHERE stream = 'engine' AND type IN ('engine-started', 'resized')),
            bounds AS MATERIALIZED (
                SELECT min(n) AS first_hour, max(n) AS last_hour, sum(cores) AS open_cores,
                       CASE WHEN (SELECT running FROM engine) THEN {sql.now()} ELSE {last_at} END
                           AS now_ms
                FROM changes),
            hours (n) AS (
                SELECT first_hour FROM bounds WHERE first_hour IS NOT NULL
                UNION ALL
                SELECT n + 1 FROM hours, bounds
                WHERE n < last_hour OR (open_cores > 0 AND n < now_ms / 3600000))
            SELECT {start} AS hour,
                   (sum(coalesce(cores, 0)) OVER (ORDER BY hours.n)
                    * CASE WHEN hours.n = now_ms / 3600000 THEN now_ms - hours.n * 3600000
                           ELSE 3600000 END - coalesce(spared, 0)) / 4 / 3600000 AS used,
                   (SELECT capacity FROM rooms WHERE at < {sql.time("(hours.n + 1) * 3600000")}
                    ORDER BY version DESC LIMIT 1) AS capacity
            FROM hours CROSS JOIN bounds LEFT JOIN changes ON changes.n = hours.n""",
    }
