import json
import re
import shlex
import sys
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from tests.server.panel.screen import LAPTOP, PATIENCE_MS, settled
from tests.support.browser import chromium
from tests.support.cli import Mission

SETTINGS = {"MISSION_CAPACITY": "64", "MISSION_MAX_FAILURES": "1", "MISSION_MAX_NODES": "2000"}

expect.set_options(timeout=PATIENCE_MS)


class Server:
    """`mission serve`, whose missions follow plans. See worker.py."""

    def __init__(self, directory, offers_command=True, **environment):
        self.directory, self._plans = directory, {}
        (home := directory / "home").mkdir(mode=0o700, exist_ok=True)
        self.mission = Mission(home, directory)
        self.mission.environment |= SETTINGS | environment
        worker = Path(__file__).with_name("worker.py")
        self.command = shlex.join([sys.executable, "-IS", str(worker), str(directory)])
        (home / "mission.toml").write_text(
            f"directories = {json.dumps([str(directory)])}\n"
            + (f"commands.planned = {json.dumps(self.command)}" if offers_command else "")
        )
        self.plan({})
        self.process = self.mission.serve()
        self.url = self.process.url

    def call(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.mission.address()['token']}"}
        answer = httpx2.request(
            method, self.url + path, json=body, headers=headers, timeout=60, trust_env=False
        )
        assert answer.is_success, answer.text
        return answer.json()

    def plan(self, plans):
        self._plans |= plans
        (draft := self.directory / "draft.json").write_text(json.dumps(self._plans))
        draft.replace(self.directory / "plan.json")

    def start(self, plans, **order):
        """Start a mission that follows a plan. The plan's first title is the mission's."""
        self.plan(plans)
        title, directory = next(iter(plans)), str(self.directory)
        usual = {"description": title, "command": self.command, "directory": directory}
        return self.call("POST", "/v1/missions", {"title": title} | usual | order)["id"]

    def events(self, id, kind):
        page = self.call("GET", f"/v1/missions/{id}/events?limit=1000")
        return [event for event in page["events"] if event["type"] == kind]

    def release(self, gate):
        (self.directory / gate).touch()

    def link(self):
        return self.call("POST", "/v1/login/links")["url"]


class Panel:
    """A page object: a browser page, with locators for the parts that tests look at."""

    def __init__(self, page):
        self.page = page
        self.why = page.get_by_role("region", name="Why", exact=True)
        self.node = page.get_by_role("complementary", name="Node")
        self.dialog = page.get_by_role("dialog")
        self.rows = page.get_by_role("treeitem")
        self.questions = page.get_by_role("region", name="Question", exact=True)
        self.heading = page.locator(".named")
        self.actions = page.get_by_role("group", name="Mission actions")

    def log_in(self, server):
        self.url = server.url
        self.page.goto(server.link())
        self.page.get_by_role("heading", name="Missions", level=1).wait_for()
        return self

    def visit(self, path):
        self.page.goto(f"{self.url}/#{path}")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        settled(self.button(name, within)).click()

    def row(self, title):
        return self.rows.filter(has=self.page.get_by_text(title, exact=True))

    def expect_state(self, title, word):
        expect(self.row(title).get_by_role("img", name=word, exact=True)).to_be_visible()

    def tab(self, name):
        self.node.get_by_role("tab", name=name).click()
        return self.node.get_by_role("tabpanel")


# Playwright keeps an event loop running, so it must be gone before any other folder's tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.mission.close()


@pytest.fixture
def own_server(tmp_path):
    """Starts a server that no other test shares."""
    started = []
    yield lambda **environment: started.append(Server(tmp_path, **environment)) or started[-1]
    for server in started:
        server.mission.close()


@pytest.fixture
def size():
    return LAPTOP


@pytest.fixture(scope="module")
def tab(browser):
    """Shared, since a new one takes a process of its own, and compiles the panel's files anew."""
    context = browser.new_context(reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


@pytest.fixture
def checked_tab(tab, size):
    """Any script error or breach of the content policy fails the test."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error.stack),
        "console": lambda message: errors.append(f"{message.text} {message.location['url']}"),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size(size)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    for other in set(tab.context.pages) - {tab}:
        other.close()
    tab.unroute_all()
    tab.mouse.move(0, 0)
    tab.evaluate("location.protocol === 'http:' && localStorage.clear()")
    # Chromium itself logs each refusal of the API, and each request to an engine that is away.
    assert [e for e in errors if not re.match("Failed to load.*/(v1/|readyz)", e)] == []


@pytest.fixture
def logged_out(checked_tab):
    def log_out():
        checked_tab.goto("about:blank")
        checked_tab.context.clear_cookies()

    log_out()
    yield Panel(checked_tab)
    checked_tab.evaluate("location.protocol === 'http:' && localStorage.clear()")
    log_out()


@pytest.fixture
def panel(checked_tab, server):
    """The list of missions, freshly loaded, with the operator's login."""
    panel = Panel(checked_tab)
    if not (checked_tab.context.cookies() and checked_tab.url.startswith(server.url)):
        return panel.log_in(server)
    panel.url = server.url
    checked_tab.evaluate("history.replaceState(null, '', '#/')")
    checked_tab.reload()
    checked_tab.get_by_role("heading", name="Missions", level=1).wait_for()
    return panel
