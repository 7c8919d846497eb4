"""How soon a mission of 11,111 nodes is on the screen, and how soon each of its events is.
Also the review of 2,000 changed files, and the end of a transcript of 60,000 lines.

    python benchmarks/panel.py [--runs N] [--seconds N] [--only tree|work] [--database-url URL]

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
from tests.workspace.repository import Repository

DEPTH, WIDTH, NODES, WORKERS = 5, 10, 11_111, 16
LEAF_S = 0.7
FILES, FILE_LINES, LOCK_LINES, TRANSCRIPT_LINES = 2_000, 30, 50_000, 60_000
LARGE_CHANGE = (
    f"for n in $(seq {FILES}); do seq $n $((n + {FILE_LINES - 1})) > file$n; done;"
    f"seq {LOCK_LINES} > Cargo.lock; echo Done."
)
LONG_TALK = f"seq -f 'line %g of what the worker printed' {TRANSCRIPT_LINES} >&2; echo Done."

# Notes when each thing has first been painted: a frame's callback comes before its paint.
WATCHER = """
window.painted = { versions: [] };
const afterPaint = (note) => requestAnimationFrame(() => setTimeout(note));
new MutationObserver(() => {
  const signs = {
    tree: ".row .span", why: ".cause", past: ".eyebrow", transcript: "[data-kind=exit]",
    files: ".file-list .entry", code: ".line ins", lock: "[aria-label='Cargo.lock'] ins",
  };
  for (const [name, sign] of Object.entries(signs)) {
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


def grown(api, title, is_ready, **options):
    request = {"title": title, "description": title, **options}
    id = api.post("/v1/missions", json=request).raise_for_status().json()["id"]
    while not is_ready(api.get("/v1/missions", params={"search": id}).json()[0]):
        time.sleep(0.5)
    return id


@contextmanager
def opened(browser, api, address):
    """A link to the mission, followed in a browser that has logged in and seen the list."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(120_000)
        with context.new_page() as page:
            page.goto(api.post("/v1/login/links").json()["url"])
            page.locator(".missions").first.wait_for()
            page.goto("about:blank")
            page.add_init_script(WATCHER)
            page.goto(f"{api.base_url}/#/missions/{address}")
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


def report(measure, times_ms, size=f"{NODES:,} nodes"):
    times = sorted(times_ms)
    shares = {"median_ms": 0.5, "p95_ms": 0.95, "max_ms": 1}
    figures = {name: round(times[ceil(len(times) * share) - 1]) for name, share in shares.items()}
    machine = {"cores": os.cpu_count(), "load": round(os.getloadavg()[0], 1)}
    line = {"measure": measure, "size": size, "samples": len(times), **figures, **machine}
    print(json.dumps(line), flush=True)


def is_done(mission):
    assert mission["status"] != "failed", mission["result"]
    return mission["status"] == "done"


def measure_tree(browser, runs, seconds):
    with server() as api:
        id = grown(api, "Ended", is_done)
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
        # Or the next server would carry on with it, and have no worker slot for anything else.
        api.post(f"/v1/missions/{id}/cancel").raise_for_status()


def measure_work(browser, runs):
    with tempfile.TemporaryDirectory() as directory, server() as api:
        repository = Repository(Path(directory, "project"))
        repository.commit({"README": "A project.\n"})
        where = {"directory": str(repository.path)}
        change = grown(api, "Change", is_done, command=LARGE_CHANGE, in_place=False, **where)
        talk = grown(api, "Talk", is_done, command=LONG_TALK, **where)
        reviews, transcripts = [], []
        for _ in range(runs):
            with opened(browser, api, f"{change}/review") as page:
                review = [painted(page, "files"), painted(page, "code")]
                page.locator(".entries").evaluate("list => list.scrollTop = list.scrollHeight")
                entry = page.locator(".entry[title='Cargo.lock']")
                chosen_at = entry.evaluate("e => [performance.now(), e.click()][0]")
                reviews.append([*review, painted(page, "lock") - chosen_at])
            with opened(browser, api, f"{talk}?node={talk}&tab=transcript") as page:
                transcripts.append(painted(page, "transcript"))
    size = f"{FILES + 1:,} files, {FILES * FILE_LINES + LOCK_LINES:,} lines"
    names = ("review: files", "review: first code", "review: unfolding the last file")
    for name, times in zip(names, zip(*reviews, strict=True), strict=True):
        report(name, times, size)
    report("transcript: its end", transcripts, f"{TRANSCRIPT_LINES:,} lines")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how often each mission is opened")
    parser.add_argument("--seconds", type=float, default=15, help="how long events are timed")
    parser.add_argument("--only", choices=["tree", "work"], help="the large tree, or the rest")
    parser.add_argument("--database-url", help="an empty database; SQLite if left out")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ.update(MISSION_HOME=home, MISSION_DATABASE_URL=arguments.database_url or "")
        if arguments.only != "work":
            measure_tree(browser, arguments.runs, arguments.seconds)
        if arguments.only != "tree":
            measure_work(browser, arguments.runs)
    return None


if __name__ == "__main__":
    main()
