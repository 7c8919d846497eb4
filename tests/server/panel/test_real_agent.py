"""A real agent on the scripted model, started and steered from the panel, on PostgreSQL."""

import re
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.panel.conftest import Panel
from tests.server.panel.screen import LAPTOP, PATIENCE_MS, click, expect_in_sight
from tests.support.agents import Call, Shell, real_agents, submit
from tests.support.browser import chromium
from tests.support.cli import Mission
from tests.support.postgres import Postgres, server_programs
from tests.support.tools import chromium_program

PRICE_OF_A_CALL = 0.006


@pytest.fixture
def postgres(monkeypatch):
    """The test's own TMPDIR is closed to PostgreSQL's user, and too long for Chromium's socket."""
    monkeypatch.setenv("TMPDIR", "/tmp")
    monkeypatch.setattr(tempfile, "tempdir", None)
    with Postgres() as server:
        yield server


@real_agents("claude", needs=[chromium_program, server_programs])
def test_its_permission_cost_and_transcript(agent, postgres_url, mission_home, tmp_path):
    (project := tmp_path / "project").mkdir()
    (notes := Path.home() / "notes.txt").write_text("The shed is green.")
    wanted = Call("request_access", entry=f"read:{notes}", reason="They name the colour")
    agent.model.on("Read my notes", wanted)
    agent.model.on("The owner allows", Shell(f"cat {notes}"), submit("It is **green**."))
    mission = Mission(mission_home, project)
    mission.environment["MISSION_DATABASE_URL"] = postgres_url
    try:
        mission("db", "upgrade")
        mission.serve()
        with chromium() as browser:
            page = browser.new_page(viewport=LAPTOP)
            page.set_default_timeout(2 * PATIENCE_MS)
            page.goto(re.search(r"http\S+", mission("panel").stdout)[0])
            steer(Panel(page), agent, notes)
    finally:
        mission.close()


def steer(panel, agent, notes):
    facts = panel.page.locator(".facts")
    click(panel.button("New mission"))
    expect(panel.dialog.get_by_role("combobox", name="Worker")).to_have_value("claude (agent)")
    expect_in_sight(panel.dialog.get_by_text("may use $25.00"))
    panel.dialog.get_by_label("Goal").fill("Read my notes")
    click(panel.button("Start mission"))

    panel.questions.wait_for()
    expect_in_sight(panel.questions.get_by_text(f"read {notes} outside its sandbox"))
    expect(facts).to_contain_text(re.compile(r"Limits\$25.00.*Permissionsedit"))
    assert not agent.model.heard("The shed is green.")
    click(panel.button("Allow"))

    panel.why.locator("strong", has_text="green").wait_for()
    expect(facts).to_contain_text(f"Cost${len(agent.model.requests) * PRICE_OF_A_CALL:.2f}")
    panel.row("Read my notes").click()
    transcript = panel.tab("Transcript")
    expect(transcript).to_contain_text(f"cat {notes}")
    expect(transcript).to_contain_text("The shed is green.")
