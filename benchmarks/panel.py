"""How soon a mission of 11,111 nodes is on the screen, and how soon each of its events is.

    python benchmarks/panel.py [--runs N] [--seconds N] [--database-url URL]

It prints one JSON line for each measure. The server and Chromium share the machine.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from bisect import bisect_left
from contextlib import contextmanager
from datetime import datetime
from math import ceil
from pathlib import Path

import httpx2
import uvloop

from mission_es import Child, Engine, Split
from mission_es.config import settings
from mission_es.server.service import Service

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.browser import chromium

DEPTH, WIDTH, NODES, WORKERS = 5, 10, 11_111, 16
LEAF_S = 0.7

# Notes when each thing has first been painted: a frame's callback comes before its paint.
WATCHER = """
window.painted = { versions: [] };
const afterPaint = (note) => requestAnimationFrame(() => setTimeout(note));
new MutationObserver(() => {
  for (const [name, sign] of [["tree", ".row .span"], ["why", ".cause"], ["past", ".eyebrow"]]) {
    if (!painted[name] && document.querySelector(sign)) {
      afterPaint(() => (painted[name] ??= performance.now()));
    }
  }
  const version = Number(document.querySelector(".slider input")?.max);
  if (version) afterPaint(() => painted.versions.push([version, Date.now()]));
}).observe(document, { subtree: true, childList: true, characterData: true });
"""


async def work(task):
    if task.children:
        return "The parts are done."
    if task.depth < DEPTH:
        titles = (f"{task.title}.{number}" for number in range(WIDTH))
        return Split("It has parts.", [Child(title, "Do this part.") for title in titles])
    if task.title.startswith("Live"):
        await asyncio.sleep(LEAF_S * (0.5 + int(task.id, 16) / 2**32))
    return "Done."


def serve():
    """`mission serve`, with a worker in its own process so that the tree grows quickly."""

    def ready(service):
        print(service.url, service.access.operator_token, flush=True)

    room = {"capacity": 4 * WORKERS, "max_concurrent": WORKERS, "memory_floor": 0}
    given = settings.load({"port": 0, "max_nodes": NODES, "max_children": WIDTH, **room})
    service = Service(given, ready)
    service.engine = Engine(settings=given, worker=work)
    uvloop.run(service.run())


@contextmanager
def server():
    with subprocess.Popen([sys.executable, __file__, "--serve"], stdout=subprocess.PIPE) as process:
        try:
            url, token = process.stdout.readline().decode().split()
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as api:
                yield api
        finally:
            process.terminate()


def grown(api, title, is_ready):
    id = api.post("/v1/missions", json={"title": title, "description": title}).json()["id"]
    while not is_ready(api.get("/v1/missions", params={"search": id}).json()[0]):
        time.sleep(0.5)
    return id


@contextmanager
def opened(browser, api, id):
    """A link to the mission, followed in a browser that has logged in and seen the list."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(120_000)
        with context.new_page() as page:
            page.goto(api.post("/v1/login/links").json()["url"])
            page.locator(".missions").first.wait_for()
            page.goto("about:blank")
            page.add_init_script(WATCHER)
            page.goto(f"{api.base_url}/#/missions/{id}")
            yield page


def painted(page, name):
    while not (found := page.evaluate("name => painted[name]", name)):
        page.wait_for_timeout(200)
    return found


def delays_ms(page, api, id, seconds):
    """From the time in each event to the first paint that includes it."""
    painted(page, "why")
    first = painted(page, "versions")[-1][0]
    page.wait_for_timeout(seconds * 1000)
    paints = painted(page, "versions")
    query = {"after": first, "limit": min(10_000, paints[-1][0] - first)}
    for event in api.get(f"/v1/missions/{id}/events", params=query).json()["events"]:
        _, shown_at = paints[bisect_left(paints, [event["version"]])]
        yield shown_at - datetime.fromisoformat(event["at"]).timestamp() * 1000


def report(measure, times_ms):
    times = sorted(times_ms)
    shares = {"median_ms": 0.5, "p95_ms": 0.95, "max_ms": 1}
    figures = {name: round(times[ceil(len(times) * share) - 1]) for name, share in shares.items()}
    machine = {"cores": os.cpu_count(), "load": round(os.getloadavg()[0], 1)}
    line = {"measure": measure, "nodes": NODES, "samples": len(times), **figures, **machine}
    print(json.dumps(line), flush=True)


def measure(browser, runs, seconds):
    with server() as api:
        id = grown(api, "Ended", lambda mission: mission["status"] == "done")
    openings = []
    for _ in range(runs):
        with server() as api, opened(browser, api, id) as page:  # so nothing is kept folded
            opening = [painted(page, "tree"), painted(page, "why")]
            page.locator(".slider input:enabled").wait_for()
            moved_at = page.evaluate("performance.now()")
            page.get_by_role("slider").fill(str(NODES))
            openings.append([*opening, painted(page, "past") - moved_at])
    names = ("ended mission: tree", "ended mission: why", "ended mission: slider")
    for name, times in zip(names, zip(*openings, strict=True), strict=True):
        report(name, times)

    with server() as api:
        id = grown(api, "Live", lambda mission: mission["node_count"] == NODES)
        openings = []
        for _ in range(runs):
            with opened(browser, api, id) as page:
                openings.append(painted(page, "tree"))
                painted(page, "why")
        report("live mission: tree", openings)
        with opened(browser, api, id) as page:
            report("live mission: event to screen", delays_ms(page, api, id, seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how often each mission is opened")
    parser.add_argument("--seconds", type=float, default=15, help="how long events are timed")
    parser.add_argument("--database-url", help="an empty database; SQLite if left out")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ.update(MISSION_HOME=home, MISSION_DATABASE_URL=arguments.database_url or "")
        return measure(browser, arguments.runs, arguments.seconds)


if __name__ == "__main__":
    main()
