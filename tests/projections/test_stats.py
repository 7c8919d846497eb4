import json
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import sqlalchemy as sa

from mission_es import Refusal
from mission_es.domain import events as e
from mission_es.domain.status import is_failure
from mission_es.domain.values import Cause
from mission_es.domain.world import World
from mission_es.projections import tables, tallies
from mission_es.projections.tallies import HOUR_MS
from mission_es.queries import sql_views
from mission_es.queries.stats import stats_between
from mission_es.simulation.fuzz.run import simulate
from tests.support import logs

LOG = logs.every_event()
END = logs.BEGAN_AT + 2 * HOUR_MS
SAME = {
    "SELECT sum(nodes_done), sum(nodes_failed + nodes_cancelled) FROM throughput": """
        SELECT sum(CAST(status = 'done' AS integer)), sum(CAST(status = 'failed' AS integer))
        FROM nodes""",
    "SELECT sum(attempts), sum(output_tokens), sum(attempts_without_cost) FROM usage": """
        SELECT count(*), sum(output_tokens),
               count(*) FILTER (WHERE cost IS NULL AND worker <> 'review') FROM attempts""",
}


@pytest.fixture
def queries(database_url, mission_home):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        yield queries


def view(queries, name, **options):
    names, *rows = map(
        json.loads, b"".join(sql_views.view(queries, None, name, **options)).splitlines()
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_the_figures_are_those_of_the_log(queries):
    found, world = stats_between(queries, None, None, END, END), World(LOG)
    attempts = [attempt for node in world.nodes.values() for attempt in node.attempts]
    totals = found["totals"]
    assert (totals["missions_done"], totals["nodes_done"], totals["success_rate"]) == (2, 5, 1)
    assert (totals["attempts"], totals["attempts_without_cost"]) == (
        len(attempts),
        len(attempts) - 1 - 4,  # one has a cost, and four are reviews
    )
    assert (totals["input_tokens"], totals["output_tokens"], totals["cost"]) == (1_000, 200, 0.25)
    runs = sorted(n.ended_at - n.attempts[0].dispatched_at for n in world.nodes.values())
    assert totals["run_ms"]["p50"] == pytest.approx(runs[2], rel=0.05)
    assert totals["run_ms"]["max"] == pytest.approx(runs[-1], rel=0.05)
    resized = LOG[logs.position_of(LOG, e.Resized) - 1].at
    offered = 4 * (resized - LOG[0].at) + 8 * (LOG[-1].at - resized)
    busy = sum(a.weight * (a.ended_at - a.dispatched_at) for a in attempts)
    assert totals["utilisation"] == round(busy / offered, 4)
    assert [cause["cause"] for cause in found["failure_causes"]] == ["gave-up", "hung", "provider"]
    assert found["waits"][0] == {"reason": "unit", "wait_ms": 120_000}
    assert [step["start"][11:16] for step in found["throughput"]] == ["00:00", "01:00"]


def test_an_owner_sees_their_own_and_an_unreported_cost_is_unknown(queries):
    [usage] = stats_between(queries, "theirs-owner", None, END, END)["usage"]
    assert (usage["worker"], usage["attempts"], usage["cost"]) == ("command ./theirs.sh", 1, None)
    with pytest.raises(Refusal, match="every owner"):
        sql_views.view(queries, "theirs-owner", "missions")


def test_a_period_counts_what_ended_in_it(queries):
    middle = logs.BEGAN_AT + HOUR_MS
    late = stats_between(queries, None, middle + 5, END, END)
    early = stats_between(queries, None, logs.BEGAN_AT, middle, END)
    assert (early["totals"]["missions_done"], late["totals"]["missions_done"]) == (1, 1)
    assert early["totals"]["nodes_done"] + late["totals"]["nodes_done"] == 5
    assert early["until"] == late["since"] == "2026-01-01T01:00:00.000Z"
    assert stats_between(queries, None, END, END + 1, END)["totals"]["success_rate"] is None


def test_an_attempt_that_still_runs_counts_as_busy_up_to_now(database_url, mission_home):
    log = LOG[: logs.position_of(LOG, e.Dispatched)]
    began, now = log[-1].at, log[-1].at + 3 * HOUR_MS
    with logs.store_of(database_url, mission_home, log) as queries:
        found = stats_between(queries, None, None, now, now)
        late = stats_between(queries, None, now - HOUR_MS, now, now)
    weight = log[-1].event.weight
    assert found["totals"]["utilisation"] == round(
        weight * (now - began) / 4 / (now - log[0].at), 4
    )
    assert late["totals"]["utilisation"] == weight / 4


@pytest.mark.slow_after_first
@pytest.mark.parametrize("seed", range(6))
def test_the_sums_follow_the_rows_write_by_write(database_url, mission_home, seed):
    log = simulate(seed).records if seed else LOG
    with logs.store_of(database_url, mission_home) as queries:
        for start in range(0, len(log), step := 1 + len(log) // 25):
            logs.append(queries, log[start : start + step])
            with queries.read_models.snapshot() as (connection, _):
                assert not tallies.corrections(connection)
        assert logs.select(queries, "SELECT * FROM tally_rows WHERE amount = 0") == []
        for summed, plain in SAME.items():
            assert logs.select(queries, summed) == logs.select(queries, plain)


def test_a_retry_takes_back_what_had_failed(database_url, mission_home):
    retried = logs.position_of(LOG, e.Retried)
    with logs.store_of(database_url, mission_home, LOG[: retried - 1]) as queries:
        assert sum(row["nodes_failed"] for row in view(queries, "throughput")) == 2
        logs.append(queries, LOG[retried - 1 : retried])
        assert sum(row["nodes_failed"] for row in view(queries, "throughput")) == 0


def changed(log, kind, **fields):
    return [
        replace(r, event=r.event.model_copy(update=fields)) if isinstance(r.event, kind) else r
        for r in log
    ]


def test_attempts_of_years_take_few_rows_and_count_in_each_hour(database_url, mission_home):
    years_ms, first = 20_000 * HOUR_MS, logs.position_of(LOG, e.Dispatched)
    log = LOG[:first] + [replace(record, at=record.at + years_ms) for record in LOG[first:]]
    day = logs.BEGAN_AT + years_ms - 48 * HOUR_MS
    with logs.store_of(database_url, mission_home, log) as queries:
        found = stats_between(queries, None, day, day + 24 * HOUR_MS, log[-1].at)
        assert len(logs.select(queries, "SELECT * FROM tally_rows")) < 100
    assert [hour["utilisation"] for hour in found["throughput"]] == [
        log[first - 1].event.weight / 4
    ] * 24


def test_an_absurd_cost_that_is_corrected_leaves_no_trace(database_url, mission_home):
    used = logs.position_of(LOG, e.Used)
    last = LOG[used - 1]
    again = replace(last, position=used + 1, version=last.version + 1)
    with logs.store_of(database_url, mission_home, changed(LOG[:used], e.Used, cost=1e300)) as q:
        assert stats_between(q, None, None, END, END)["totals"]["cost"] == 100_000
        logs.append(q, [again])
        assert stats_between(q, None, None, END, END)["totals"]["cost"] == 0.25


def test_postgresql_keeps_no_plan_from_when_the_tables_were_small(postgres_url, mission_home):
    with logs.store_of(postgres_url, mission_home) as queries:
        for record in LOG[:20]:
            logs.append(queries, [record])
        assert logs.select(queries, "SELECT name FROM pg_prepared_statements") == []


def test_timing_has_exact_means_and_rounded_peaks(queries):
    [row] = [row for row in view(queries, "timing") if row["nodes"] > 1]
    nodes = [node for node in view(queries, "nodes") if node["worker"] == row["worker"]]
    for name in ("queue_ms", "run_ms"):
        times = [node[name] for node in nodes]
        assert row[f"mean_{name}"] == pytest.approx(sum(times) / len(times), abs=0.5)
        assert row[f"max_{name}"] == pytest.approx(max(times), rel=0.05)
        assert all(each[f"max_{name}"] >= each[f"mean_{name}"] for each in view(queries, "timing"))


@pytest.mark.parametrize("name", ["missions", "nodes", "attempts", "waits"])
def test_a_query_for_a_period_has_an_index(queries, name):
    query = f"SELECT * FROM {name} WHERE {sql_views.DATED_BY[name]} > '2026-01-02'"
    with queries.database.writing() as connection:
        if connection.dialect.name == "sqlite":
            query = f"QUERY PLAN {query}"
        else:
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
        assert "_by_time" in str(connection.exec_driver_sql(f"EXPLAIN {query}").all())


def test_the_views_are_the_same_on_both_databases(postgres_url, mission_home):
    with (
        logs.store_of(None, mission_home, LOG) as sqlite,
        logs.store_of(postgres_url, mission_home, LOG) as postgres,
    ):
        for name in sql_views.DATED_BY.keys() - {"engine", "waiting"}:  # test_views.py has these
            for period in ({}, {"since": "2026-01-01T00:05Z", "until": "2026-01-01T00:50Z"}):
                one, other = (view(each, name, **period) for each in (sqlite, postgres))
                assert one and len(one) == len(other) and all(row in other for row in one), name


def test_the_views_hold_readable_events_and_sums(queries):
    assert view(queries, "events", limit=1)[0]["type"] == "engine-stopped"
    [gave_up] = [row for row in view(queries, "events") if row["type"] == "gave-up"]
    assert (gave_up["node"], gave_up["event"]["reason"]) == (logs.BUILD, "mine: no compiler")
    assert sum(row["nodes_done"] for row in view(queries, "throughput")) == 5
    assert sum(row["cost"] or 0 for row in view(queries, "usage")) == 0.25
    assert len(view(queries, "events", since="2026-01-01T00:05Z", until="2026-01-01T00:30Z")) == 25


def test_the_reference_lists_each_view_with_its_columns(queries):
    page = (Path(__file__).parents[2] / "docs" / "dashboards.md").read_text()
    for name in sql_views.DATED_BY:
        row = re.search(rf"^\| `{name}` \|.*\|(.*)\|$", page, re.MULTILINE)
        assert re.findall(r"`(\w+)`", row[1]) == next(
            sql_views.rows(queries.database, name, None, None, 1)
        )


def test_the_sql_view_of_failure_causes_follows_the_one_definition(queries):
    """The view is stored in the database, so a change of `is_failure` needs a migration."""
    outcomes = {*get_args(Cause), "submitted", "decomposed", "asked", "gave-up", "cancelled"}
    failures = set()
    for outcome in outcomes:
        with queries.database.writing() as connection:
            connection.execute(tables.attempts.update().values(outcome=outcome))
            failures |= set(connection.scalars(sa.text("SELECT cause FROM failure_causes")))
    assert failures == set(filter(is_failure, outcomes))
