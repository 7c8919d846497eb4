"""A mission's changes as they come, through restarts of its engine and outages of its store."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mission_es.client.session import OwnerSession, mission_path
from mission_es.domain.refusal import Refusal
from mission_es.http_client import Client, NoAnswer

if TYPE_CHECKING:
    from mission_es.domain.view_types import MissionView

MIN_INTERVAL_S = 0.1
POLL_S = 1
MAX_RESTARTS = 3
"""How often in a row an engine is started again without one of them answering."""
MAX_SILENCE_S = 300
MAX_USAGE_POLLS = 50
"""How long a mission's end is held back for its agents, which report their last call on exit."""


class EngineStoppedError(Exception):
    """Somebody ended the engine on purpose."""


def watch(session: OwnerSession, id: str) -> Iterator["MissionView"]:
    """Yield the mission with all its nodes, and then repeatedly with only those that changed."""
    try:
        engine = session.ensure_engine()
    except Refusal as refusal:
        if refusal.code != "store-busy":
            raise
        while True:  # the engine is embedded in a program and has no API, so poll the store
            yield session.read("show", id=id)
            time.sleep(POLL_S)
    seen, restarts, answered_at, warned = 0, 0, time.monotonic(), False
    usage_polls = 0
    while True:
        began = time.monotonic()
        try:
            query = {"after": seen, "wait": POLL_S}
            changes = engine.call("GET", mission_path(id, "/watch"), query=query)
        except NoAnswer:
            if restarts >= MAX_RESTARTS or began - answered_at > (MAX_SILENCE_S if seen else 5):
                raise
            time.sleep(MIN_INTERVAL_S)
            running = session.running_engine()
            restarts += running is None
            engine = running or _restart(session, had_answered=bool(seen))
        except Refusal as refusal:
            if refusal.code not in ("store-unavailable", "store-busy", "closed"):
                raise
            if not warned and refusal.code == "store-unavailable":
                session.notify_user(f"{refusal} Waiting for it.")
            answered_at, warned = time.monotonic(), True
            time.sleep(POLL_S)
        else:
            restarts, answered_at, warned = 0, time.monotonic(), False
            if changes["usage_pending"] and usage_polls < MAX_USAGE_POLLS:
                usage_polls += 1
            else:
                seen = changes.pop("seen")
                yield changes
            time.sleep(max(0, began + MIN_INTERVAL_S - time.monotonic()))


def _restart(session: OwnerSession, had_answered: bool) -> Client:
    if had_answered and not session.address.engine_died:
        raise EngineStoppedError
    return session.ensure_engine()
