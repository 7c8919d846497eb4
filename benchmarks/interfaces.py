"""Each feature as each interface offers it: its name, the call, and words that its answer has.

The steering calls come in an order in which each is accepted only if the last one took effect.
"""

import asyncio
import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.installation import HOLD

STEERING = ("pause", "resume", "cancel", "retry")
OTHER_SETTING = {"stale_after": "10m"}


class Case(NamedTuple):
    size: int
    ended: str
    live: str
    busy: str
    """A mission with a transcript and a diff."""
    file: Path
    """An export from another store, named after its mission."""

    @property
    def text(self):
        return "Mind it.\n" * self.size  # short, to stay within the longest correction

    @property
    def last_file(self):
        return f"{self.size}.txt"


def command(mission, case):
    def call(*words):
        return partial(mission, *words)

    settings = [f"--set={name}={value}" for name, value in OTHER_SETTING.items()]
    yield "list", call("list", "--json"), case.ended
    yield "stats", call("stats", "--json"), "throughput"
    for name in ("show", "why", "export"):
        yield name, call(name, case.ended), case.ended
    yield "log", call("log", case.ended), "submitted"
    for name in ("transcript", "diff"):
        yield name, call(name, case.busy), case.last_file
    yield "import", call("import", case.file), case.file.stem
    yield "replay", call("replay", case.file), case.file.stem
    yield "what-if", call("replay", case.file, *settings), "With stale_after="
    yield "verify a replay", call("replay", case.file, "--verify"), "decisions"
    yield "create", call("run", case.text, "--command", HOLD, "--in-place", "--detach"), "\n"
    yield "adjust", call("adjust", case.live, case.text, "--json"), case.live
    for name in STEERING:
        yield name, call(name, case.live, "--json"), case.live
    yield "replan", call("adjust", case.live, "Begin anew.", "--replan", "--json"), case.live


def http(api, case):
    def get(path):
        return lambda: api.get(path).text

    def post(path, **body):
        return lambda: api.post(path, **body).text

    ended, live, busy = (f"/v1/missions/{id}" for id in (case.ended, case.live, case.busy))
    yield "list", get("/v1/missions?limit=100000"), case.ended
    yield "stats", get("/v1/stats"), "throughput"
    yield "show", get(ended), case.ended
    for name in ("why", "export"):
        yield name, get(f"{ended}/{name}"), case.ended
    yield "log", get(f"{ended}/events?limit=10000"), "submitted"
    for name in ("transcript", "diff"):
        yield name, get(f"{busy}/{name}"), case.last_file
    yield "import", post("/v1/import", content=case.file.read_bytes()), case.file.stem
    order = {"title": "New", "description": case.text, "command": HOLD}
    yield "create", post("/v1/missions", json=order), "New"
    yield "adjust", post(f"{live}/adjust", json={"text": case.text}), case.live
    for name in STEERING:
        yield name, post(f"{live}/{name}"), case.live
    replan = {"text": "Begin anew.", "replan": True}
    yield "replan", post(f"{live}/adjust", json=replan), '"unfinished":1,'


def tool(api, name, **arguments):
    call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
    answer = api.post(
        "/v1/mcp",
        params={"command": HOLD},
        headers={"Accept": "application/json, text/event-stream"},
        json={"jsonrpc": "2.0", "id": 1, **call},
    ).json()["result"]
    if answer.get("isError"):
        raise RuntimeError(f"{name} was refused: {answer}")
    return json.dumps(answer)


def mcp(api, case):
    def call(name, **arguments):
        return partial(tool, api, name, **arguments)

    yield "list", call("list_missions"), "unfinished"
    yield "why", call("why_mission", id=case.ended), "done"
    yield "create", call("create_mission", title="New", description=case.text), "has started"
    adjust = partial(call, "adjust_mission", id=case.live)
    yield "adjust", adjust(correction=case.text, replan=False), "recorded"
    for name, sign in zip(STEERING, ("paused", "carries on", "cancelled", "again"), strict=True):
        yield name, call(f"{name}_mission", id=case.live), sign
    yield "replan", adjust(correction="Begin anew."), "recorded"


def python(engine, case):
    """These calls give coroutines. A command answers with None, unless it is refused."""
    from mission_es.testing import Replay

    def aside(function):
        return partial(asyncio.to_thread, function)

    def played(**settings):
        return aside(lambda: replay.what_if(**settings).view())

    replay = Replay.load(case.file)
    yield "list", engine.missions, case.ended
    yield "stats", engine.stats, "throughput"
    for name in ("show", "why", "export"):
        yield name, partial(getattr(engine, name), case.ended), case.ended
    yield "log", partial(engine.events, case.ended), "submitted"
    yield "replay", aside(lambda: Replay.load(case.file).show()), case.file.stem
    yield "what-if", played(**OTHER_SETTING), "'reproduced': True"
    yield "verify a replay", played(), "'reproduced': True"
    yield "create", partial(engine.create, "New", case.text), "MissionHandle"
    yield "adjust", partial(engine.adjust, case.live, case.text), "None"
    for name in STEERING:
        yield name, partial(getattr(engine, name), case.live), "None"
    yield "replan", partial(engine.adjust, case.live, "Begin anew.", replan=True), "None"
