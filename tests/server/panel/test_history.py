"""The panel on a store with days of history, made on virtual time."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from math import ceil

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from mission_es import Child, Split
from mission_es.domain.events import Paused
from mission_es.domain.requests import GiveUp
from mission_es.domain.values import WorkerSpec
from mission_es.store.connection import connect
from mission_es.testing import Scenario, Script
from mission_es.testing.steps import split, use, work
from tests.server.panel import history
from tests.server.panel.screen import PHONE, expect_in_sight

pytestmark = pytest.mark.xdist_group("panel-history")

DAY_MS = 86_400_000


def recorded(story, **settings):
    """On a thread, since Playwright's event loop runs on this one."""

    def run():
        now = round(time.time() * 1000) - 5 * DAY_MS
        with Scenario(now=now, **settings) as scenario:
            story(scenario)
            scenario.settle()
            scenario.stop()
            return scenario.store.records

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def three_days(scenario):
    for day in range(3):
        for name in ["alpha", "beta", "beta"][: day + 1]:
            scenario.create("Job", worker=WorkerSpec(kind="agent", target=name))
        scenario.create("Hopeless", worker=WorkerSpec(kind="agent", target="alpha"))
        scenario.advance("1d")


SCRIPT = {
    "Job": [split("Quick", "Shaky", "Slow"), (use(tokens=1_500, cost=0.25), "done")],
    "Quick": (work(11), "done"),
    "Shaky": [RuntimeError("Once."), (work(13), use(tokens=700, cost=1.5), "done")],
    "Slow": (work(29), "done"),
    "Hopeless": GiveUp("It can't be done."),
}


@pytest.mark.slow_after_first
def test_the_charts_numbers_equal_sql_on_the_views(logged_out, own_server, database_url, tmp_path):
    (home := tmp_path / "home").mkdir(mode=0o700)
    records = recorded(three_days, workers={"agent": Script(SCRIPT)}, capacity=0.5, cooldown=2)
    history.store(records, database_url, home)
    server = own_server(**{"MISSION_DATABASE_URL": database_url} if database_url else {})
    logged_out.log_in(server).visit("/analytics")
    page, database = logged_out.page, connect(database_url, home)
    expect(page.locator(".plot").first).to_be_visible()

    def sql(query):
        with database.reading() as connection:
            return connection.execute(sa.text(query)).all()

    def table(name):
        rows = page.locator(f"table[aria-label='{name}'] tbody tr")
        return rows.evaluate_all(
            "rows => rows.map(row => [...row.cells].map(c => c.textContent).filter(Boolean))"
        )

    def figure(name):
        return page.locator(".figure", has_text=name).locator("strong").inner_text()

    days = sql(
        "SELECT substr(CAST(hour AS text), 1, 10), sum(nodes_done), sum(nodes_failed),"
        " sum(missions_done), sum(missions_failed) FROM throughput GROUP BY 1 ORDER BY 1"
    )
    assert len(days) >= 3
    assert [row for row in table("Throughput") if set(row[1:]) != {"0"}] == [
        [f"{date.fromisoformat(day):%b %-d}", *map(str, counts)] for day, *counts in days
    ]
    bars = page.get_by_role("region", name="Throughput").locator(".column .category-ok")
    heights = [bar.bounding_box()["height"] for bar in bars.all()]
    done = [int(row[1]) for row in days if row[1]]
    assert heights == pytest.approx([max(heights) * n / max(done) for n in done], abs=0.5)
    assert table("Failure causes") == [
        [cause.replace("vanished", "crashed"), str(count)]
        for cause, count in sql(
            "SELECT cause, sum(attempts) FROM failure_causes GROUP BY 1 ORDER BY 2 DESC, 1"
        )
    ]
    assert table("Cost") == [
        [str(day), worker, str(attempts), f"{tokens:,}", f"${cost:.2f}"]
        for day, worker, attempts, tokens, cost in sql(
            "SELECT day, worker, attempts, output_tokens, cost FROM usage ORDER BY 1, 2"
        )
    ]
    [(succeeded, ended)] = sql(
        "SELECT count(*) FILTER (WHERE status = 'done'), count(*) FROM missions"
    )
    assert figure("Success rate") == f"{succeeded / ended:.1%}"
    assert figure("Cost") == f"${sql('SELECT sum(cost) FROM attempts')[0][0]:.2f}"
    for name, column in ("Queue time", "queue_ms"), ("Run time", "run_ms"):
        times = [ms for (ms,) in sql(f"SELECT {column} FROM nodes ORDER BY 1")]
        ranked = [times[ceil(len(times) * share) - 1] for share in (0.5, 0.9, 0.99, 1)]
        assert [milliseconds(shown) for _, shown in table(name)] == ranked
    assert {reason: milliseconds(shown) for reason, shown in table("Waiting")} == dict(
        sql("SELECT reason, sum(wait_ms) FROM waits GROUP BY 1")
    )
    database.close()

    logged_out.visit("/analytics?from=2020-01-01")
    expect(page.get_by_role("region", name="Throughput")).to_contain_text("Only the last 400 days")
    page.get_by_role("link", name="24 hours").click()
    expect(page.get_by_text("Nothing ran in this period")).to_be_visible()


def milliseconds(shown):
    units = {"ms": 1, "s": 1_000, "m": 60_000}
    parts = [(part.rstrip("ms"), part.lstrip("0123456789.")) for part in shown.split()]
    return sum(float(count) * units[unit] for count, unit in parts)


def unordered(rows):
    return {row["id"]: row | {"children": set(row["children"])} for row in rows}


def test_a_large_tree_opens_from_a_preview_with_only_the_rows_in_sight(
    logged_out, own_server, tmp_path
):
    async def worker(task):
        if task.children or task.depth == 3:
            return "done"
        titles = [f"{task.title}.{n}" for n in range(32)]
        return Split("It has parts.", [Child(title, "Do it.") for title in titles])

    (home := tmp_path / "home").mkdir(mode=0o700)
    limits = {"max_nodes": 2_000, "max_children": 40, "capacity": 64, "max_concurrent": 64}
    records = recorded(lambda scenario: scenario.create("T"), worker=worker, **limits)
    history.store(records, None, home)
    server = own_server()
    path = f"/v1/panel/{server.call('GET', '/v1/missions')[0]['id']}/tree"
    preview, exact = server.call("GET", f"{path}?quick=true"), server.call("GET", path)
    assert preview["seen"] == 0 < exact["seen"]
    assert unordered(preview["nodes"]) == unordered(exact["nodes"])

    logged_out.log_in(server).page.get_by_role("link", name="1,057 nodes").click()
    expect(logged_out.why).to_contain_text("is done")
    expect(logged_out.page.get_by_role("slider")).to_be_enabled()
    logged_out.press("Expand all")
    logged_out.page.get_by_role("tree").press("End")
    expect(logged_out.row("T.31.31")).to_be_in_viewport()
    assert logged_out.rows.count() < 60
    logged_out.page.get_by_role("searchbox").fill("t.17.29")
    expect(logged_out.rows.locator(".title")).to_have_text(["T", "T.17", "T.17.29"])

    logged_out.row("T").click()
    events = logged_out.tab("Events")
    for shown in 100, 200:
        expect(events.get_by_role("listitem")).to_have_count(shown)
        more = logged_out.button(f"Show more of {exact['version'] - shown:,} earlier events")
        more.click()


@pytest.mark.slow
def test_resume_is_offered_only_where_the_panel_can_lift_the_limit(
    logged_out, own_server, tmp_path
):
    ids = {}

    def story(scenario):
        for title, limit in ("Dear", 25), ("Thrifty", 5), ("Silent", 25):
            worker = WorkerSpec(kind="agent", target="alpha")
            ids[title] = scenario.create(title, worker=worker, max_cost=limit, round_limit="10h")
        scenario.advance("9h")
        scenario.claim("Rest").builtin.pause_mission(Paused(cause="budget", reason="No usage."))

    script = {
        "Dear": (use(cost=26), work("1d")),
        "Thrifty": (use(cost=6), work("1d")),
        "Silent": [(work("8.5h"), split("Rest"))],
        "Rest": work("1d"),
    }
    (home := tmp_path / "home").mkdir(mode=0o700)
    history.store(recorded(story, workers={"agent": Script(script)}, capacity=8), None, home)
    panel = logged_out.log_in(own_server())
    panel.page.set_viewport_size(PHONE)

    panel.visit(f"/missions/{ids['Dear']}")
    expect_in_sight(panel.why.get_by_text("the most that the panel may allow"))
    expect_in_sight(panel.why.get_by_text(f"mission resume {ids['Dear']} --max-cost USD"))
    expect(panel.button("Resume")).to_have_count(0)
    for title, asked in (
        ("Thrifty", "Cost limit.*6.00 of .5.00 used.*25.00 at most"),
        ("Silent", "Deadline"),
    ):
        panel.visit(f"/missions/{ids[title]}")
        expect(panel.heading).to_contain_text(title)
        panel.press("Resume", panel.actions)
        expect(panel.dialog.locator(".field")).to_have_text([re.compile(asked)])
