"""The views for dashboards say what the engine says, and a role can read them and nothing else."""

import json
import re
import secrets
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from mission_es import Child, Engine
from mission_es.queries.stats import stats_between
from mission_es.store.writer import Writer
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import noise, silence, split, work
from tests.projections.test_stats import view
from tests.store.test_postgres import sql
from tests.support import logs

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "dashboards.md").read_text()


@pytest.fixture
def night():
    """At its end some nodes run, and others wait for a unit, for cores and behind a reservation."""
    children = [
        Child("holder", "d", unit=["docs", "src"]),
        Child("same unit", "d", unit="src/a"),
        Child("beside", "d", unit="srcs"),
        Child("heavy", "d", weight=3),
    ]
    script = Script(
        {
            "hangs": [*[noise()] * 4, "done"],
            "stalls": silence(),
            "root": split(*children),
        },
        otherwise=(work("50m"), "done"),
    )
    with Scenario(script, capacity=3, max_failures=2, reserve_after="10m") as s:
        s.create("hangs")
        s.create("stalls")
        s.create("cancelled")
        s.create("queued for a minute")
        s.advance("1m")
        s.cancel("cancelled")
        s.restart()
        s.settle()
        s.create("root")
        s.advance("1m")
        yield s


def by_title(night, rows):
    return {night.node(row["node"]).title: row for row in rows}


def test_waiting_has_the_holder_and_the_amounts(night, database_url, mission_home):
    with logs.store_of(database_url, mission_home, night.records) as queries:
        with closing(Writer(queries.log)) as engine:
            engine.take()
            waiting, [state] = by_title(night, view(queries, "waiting")), view(queries, "engine")
        assert (state["running"], state["used"], state["capacity"]) == (True, 2, 3)
        assert waiting.keys() == {"same unit", "heavy"}
        for title, row in waiting.items():
            told = night.waiting_for(title)
            assert all(row[k] == told.get(k) for k in ("reason", "holder", "needed", "available"))
        assert waiting["same unit"]["holder"] == night.id("holder")

        stored = len(night.records)
        night.advance("10m")
        night.create("late")
        logs.append(queries, night.records[stored:])
        with closing(Writer(queries.log)) as engine:
            engine.take()
            late = by_title(night, view(queries, "waiting"))["late"]
        assert (late["reason"], late["holder"]) == ("aging", night.id("heavy"))


def test_with_no_engine_alive_nothing_is_running(night, database_url, mission_home):
    with logs.store_of(database_url, mission_home, night.records) as queries:
        queries.catch_up()
        [state] = view(queries, "engine")
        assert (state["running"], state["used"]) == (False, 0) and "mission" in state["advice"]
        assert state["since"] == view(queries, "events", limit=1)[0]["at"]
        for name, column in (("missions", "state"), ("nodes", "state"), ("attempts", "kind")):
            states = {row[column] for row in view(queries, name)}
            assert "stopped" in states and "running" not in states
        assert {row["reason"] for row in view(queries, "waiting")} == {"engine"}


def test_cancels_and_restarts_are_no_failures(night, database_url, mission_home):
    with logs.store_of(database_url, mission_home, night.records) as queries:
        queries.catch_up()
        assert {row["cause"] for row in view(queries, "failure_causes")} == {"hung", "stalled"}
        ended = view(queries, "throughput")
        totals = stats_between(queries, None, None, night.now, night.now)["totals"]
        for name in ("nodes_failed", "missions_failed", "missions_cancelled", "nodes_cancelled"):
            assert sum(row[name] for row in ended) == totals[name] == 1
        bad = [
            row for row in view(queries, "attempts") if row["kind"] not in ("success", "stopped")
        ]
        assert {row["kind"] for row in bad} == {"failure", "cancelled", "restart"}
        assert all(row["reason"] for row in bad)
        assert {row["verdict"] for row in bad} == {None, "output", "silence"}


def test_trouble_and_load_remember_the_past(night, database_url, mission_home):
    with logs.store_of(database_url, mission_home, night.records) as queries:
        queries.catch_up()
        trouble = by_title(night, view(queries, "trouble"))
        assert trouble.keys() == {"hangs", "stalls"}
        assert (trouble["hangs"]["troubled"], trouble["hangs"]["was_troubled"]) == (False, True)
        attempts = [a for node in night.world.nodes.values() for a in node.attempts]
        end = night.records[-1].at
        busy_ms = sum(a.weight * ((a.ended_at or end) - a.dispatched_at) for a in attempts)
        hours = view(queries, "load")
        assert sum(row["used"] for row in hours) == pytest.approx(busy_ms / 3_600_000)
        assert {row["capacity"] for row in hours} == {3}


def test_a_nodes_events_begin_with_its_creation(night, database_url, mission_home):
    with logs.store_of(database_url, mission_home, night.records) as queries:
        rows = sorted(view(queries, "node_events"), key=lambda row: -row["position"])
        first = by_title(night, rows)  # the oldest of each stays
        assert (first["root"]["type"], first["holder"]["type"]) == ("created", "decomposed")


def test_the_documented_audits_find_something(night, postgres_url, mission_home):
    with logs.store_of(postgres_url, mission_home, night.records):
        audits = re.findall(r"```sql\n(SELECT.*?)```", PAGE, re.DOTALL)
        assert len(audits) == 3 and all(sql(postgres_url, audit) for audit in audits)


def query_of(panel, since, until):
    """With Grafana's macros, as its PostgreSQL data source expands them."""
    [target] = panel["targets"]
    query = re.sub(
        r"\$__timeFilter\((\w+)\)", r"\1 BETWEEN $__timeFrom() AND $__timeTo()", target["rawSql"]
    )
    return query.replace("$__timeFrom()", f"'{since}'").replace("$__timeTo()", f"'{until}'")


def test_every_query_of_the_dashboard_works_through_a_read_only_role(
    night, postgres_url, mission_home
):
    role, parts = f"dashboards_{secrets.token_hex(4)}", urlsplit(postgres_url)
    url = postgres_url.replace(f"{parts.username}:", f"{role}:")
    night.claim("holder").used(1_000, 100, 0.25)
    night.advance(1)
    with logs.store_of(postgres_url, mission_home, night.records):
        sql(postgres_url, f"CREATE ROLE {role} LOGIN PASSWORD '{parts.password}'")
        sql(postgres_url, re.search(r"GRANT SELECT[^;]*", PAGE)[0].replace("dashboards", role))
    panels = json.loads((DOCS / "grafana-dashboard.json").read_text())["panels"]
    for panel in panels:
        rows = sql(url, query_of(panel, "2025-12-31T00:00:00Z", "2026-01-03T00:00:00Z"))
        assert rows, panel["title"]
        assert "same unit" not in str(rows)
        if panel["type"] == "timeseries":  # a point outside a short range would not be drawn
            rows = sql(url, query_of(panel, "2026-01-01T00:20:00Z", "2026-01-01T00:40:00Z"))
            assert {row[0] for row in rows} == {datetime(2026, 1, 1, 0, 20, tzinfo=UTC)}
    for private in ("missions", "nodes", "attempts", "events", "node_rows"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(url, f"SELECT * FROM {private}")


async def test_a_failed_check_counts_for_the_worker_whose_result_it_was(database_url, mission_home):
    async with Engine(database_url) as engine:
        options = {"command": "echo ok", "check": "false", "max_failures": 1}
        await (await engine.create("root", "Do it", **options)).wait()
    with logs.store_of(database_url, mission_home) as queries:
        [row] = view(queries, "failure_causes")
    assert (row["worker"], row["cause"]) == ("command echo ok", "check-failed")
