"""A mission's changes as they come, through restarts of its engine and outages of its store."""

import time
from collections.abc import Iterator
from typing import Any

from mission_es.client.session import Session, mission_path
from mission_es.domain.refusal import Refusal
from mission_es.http_client import Client, NoAnswer

FRAME_S = 0.1
PATIENCE_S = 1
MAX_RESTARTS = 3
"""In a row, with no answer in between."""
MAX_SILENCE_S = 300


class EngineStopped(Exception):
    """Somebody ended the engine on purpose."""


def watch(session: Session, id: str) -> Iterator[dict[str, Any]]:
    """The mission with all its nodes, and then again and again with those that changed."""
    try:
        engine = session.engine()
    except Refusal as refusal:
        if refusal.code != "store-busy":
            raise
        while True:  # the store's engine is inside some program, so read the store
            yield session.read("show", id=id)
            time.sleep(PATIENCE_S)
    seen, restarts, heard_at, warned = 0, 0, time.monotonic(), False
    while True:
        began = time.monotonic()
        try:
            query = {"after": seen, "wait": PATIENCE_S}
            news = engine.call("GET", mission_path(id, "/watch"), query=query)
        except NoAnswer:
            if restarts >= MAX_RESTARTS or began - heard_at > (MAX_SILENCE_S if seen else 5):
                raise
            time.sleep(FRAME_S)
            running = session.running()
            restarts += running is None
            engine = running or _restart(session, was_heard=bool(seen))
        except Refusal as refusal:
            if refusal.code not in ("store-unavailable", "store-busy", "closed"):
                raise
            if not warned and refusal.code == "store-unavailable":
                session.tell(f"{refusal} Waiting for it.")
            heard_at, warned = time.monotonic(), True
            time.sleep(PATIENCE_S)
        else:
            seen, restarts, heard_at, warned = news.pop("seen"), 0, time.monotonic(), False
            yield news
            time.sleep(max(0, began + FRAME_S - time.monotonic()))


def _restart(session: Session, was_heard: bool) -> Client:
    if was_heard and not session.address.abandoned:
        raise EngineStopped
    return session.engine()
