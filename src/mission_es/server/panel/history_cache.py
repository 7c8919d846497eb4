"""A cache of the histories that open pages look at, so that a request need not fold the log."""

import asyncio
import secrets
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from mission_es.app.engine import Engine
from mission_es.audit import loader
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.export import replay
from mission_es.audit.export.incident import Incident
from mission_es.domain import visibility
from mission_es.domain.events import ENGINE
from mission_es.domain.evolve import begin
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED
from mission_es.projections.queries import Queries
from mission_es.queries.panel.history import settled_position
from mission_es.server.owner_api.access import Caller

K = TypeVar("K")
T = TypeVar("T")

INCIDENT_PREFIX = "incident-"
MAX_HISTORIES = 6
MAX_INCIDENTS = 3
"""How many uploaded incidents are held for each caller."""
MAX_AGE_EVENTS = 50_000
"""An unfinished mission's history keeps gathering other missions' events as its context. It is
folded afresh once the whole log has grown by this many events, which bounds its memory."""


class _Entry(NamedTuple):
    history: MissionHistory
    folded_at: int = 0
    """The position of the log when the history was first folded."""
    head: int = 0
    """The position of the log up to which the history is complete."""


class HistoryCache:
    """A `source` is the id of a mission or of one of its nodes, or the key of an incident."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._rewrites = engine, 0
        self._entries: OrderedDict[tuple[str, int | None], _Entry] = OrderedDict()
        self._incidents: defaultdict[str, OrderedDict[str, Incident]] = defaultdict(OrderedDict)
        # One read at a time: reading updates a history, and pages must not take all of the
        # engine's threads.
        self._lock = asyncio.Lock()

    def hold(self, caller: Caller, incident: Incident) -> str:
        key = INCIDENT_PREFIX + secrets.token_hex(8)
        _put_lru(self._incidents[caller.name], key, incident, MAX_INCIDENTS)
        return key

    async def ask(
        self, caller: Caller, source: str, at: int | None, question: Callable[[MissionHistory], T]
    ) -> T:
        """Put a question to the mission as it is now, or as it was at a position."""
        incident = self._incident(caller, source)

        def answer(queries: Queries) -> T:
            if incident is None:
                return question(self._of_mission(queries, caller.owner, source, at))
            entry = self._entries.get((source, at)) or _Entry(replay.mission_history(incident, at))
            return question(_put_lru(self._entries, (source, at), entry, MAX_HISTORIES).history)

        async with self._lock:
            return await self._engine.query(answer)

    async def position(
        self, caller: Caller, source: str, at: int | None, version: int, back: bool
    ) -> int:
        """The nearest position to `at`, or else to the mission's n-th event, that can be shown."""

        def nearest(history: MissionHistory) -> int:
            records = history.records
            if at is None and version > len(records):
                raise Refusal("not-found", f"The mission has fewer than {version:,} events.")
            return settled_position(records, at or records[version - 1].position, back)

        return await self.ask(caller, source, None, nearest)

    def _incident(self, caller: Caller, source: str) -> Incident | None:
        if not source.startswith(INCIDENT_PREFIX):
            return None
        if source not in (held := self._incidents[caller.name]):
            raise Refusal("not-found", "The server no longer holds this incident; open it again.")
        held.move_to_end(source)
        return held[source]

    def _of_mission(
        self, queries: Queries, owner: str | None, id: str, at: int | None
    ) -> MissionHistory:
        id, head = _visible_mission(queries, owner, id), queries.read_models.position()
        if self._rewrites != queries.log.rewrites:  # some mission has been erased
            self._rewrites = queries.log.rewrites
            self._entries.clear()
        entry = self._entries.pop((id, at), None)
        if entry is None or (at is None and not _catch_up(queries, entry, head)):
            entry = _Entry(loader.mission_history(queries, id, owner, at)[0], head)
        history = _put_lru(
            self._entries, (id, at), entry._replace(head=head), MAX_HISTORIES
        ).history
        history.viewer = owner
        return history


def _visible_mission(queries: Queries, owner: str | None, id: str) -> str:
    """The id of the mission, if this owner may see it."""
    mission, _ = queries.locate(id, owner)
    visibility.require_access(begin(queries.log.stream(mission, 0, 1)[0]), owner)
    return mission


def _catch_up(queries: Queries, entry: _Entry, head: int) -> bool:
    """Bring a history up to the present. False means that it must be folded afresh instead."""
    history, log = entry.history, queries.log
    mission, world, had_ended = history.mission, history.world, not history.mission.unfinished
    if not had_ended and head - entry.folded_at > MAX_AGE_EVENTS:
        return False
    for record in log.stream(mission.id, mission.version):
        history.apply(record)
    history.now = round(time.time() * 1000)
    if had_ended:
        return not mission.unfinished
    history.add_context(log.stream(ENGINE, world.engine.version))
    for other in (log.missions_changed(entry.head, head) - {mission.id}) & world.missions.keys():
        history.add_context(log.stream(other, world.missions[other].version))
    if any(node.status in QUEUED for node in mission.nodes.values()):
        newcomers = set(queries.read_models.unsettled(head)) - world.missions.keys()
        history.add_context(log.streams(sorted(newcomers), head))
    return True


def _put_lru(recent: OrderedDict[K, T], key: K, value: T, capacity: int) -> T:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > capacity:
        recent.popitem(last=False)
    return value
