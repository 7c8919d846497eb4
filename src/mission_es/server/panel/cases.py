"""The missions and incidents that are open in some page, kept folded between requests."""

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
from mission_es.domain.decide import owner as owners
from mission_es.domain.events import ENGINE
from mission_es.domain.evolve import begin
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED
from mission_es.projections.queries import Queries
from mission_es.server.owner_api.access import Caller

K = TypeVar("K")
T = TypeVar("T")

INCIDENT = "incident-"
MAX_CASES = 6
MAX_INCIDENTS = 3
"""For each caller."""
LIFETIME = 50_000
"""In events of the whole log, which the case of an unfinished mission gathers as its context."""


class _Kept(NamedTuple):
    case: MissionHistory
    folded_at: int = 0
    head: int = 0
    """It holds all that it needs of the log up to here."""


class Cases:
    """A `source` is the id of a mission or of one of its nodes, or the key of an incident."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cases: OrderedDict[tuple[str, int | None], _Kept] = OrderedDict()
        self._incidents: defaultdict[str, OrderedDict[str, Incident]] = defaultdict(OrderedDict)
        # Cases change as they are used, and pages must not take all the engine's threads.
        self._turn = asyncio.Lock()

    def hold(self, caller: Caller, incident: Incident) -> str:
        key = INCIDENT + secrets.token_hex(8)
        _keep(self._incidents[caller.name], key, incident, MAX_INCIDENTS)
        return key

    async def ask(
        self, caller: Caller, source: str, at: int | None, question: Callable[[MissionHistory], T]
    ) -> T:
        """Put a question to the mission as it is now, or as it was at a position."""
        incident = self._incident(caller, source)

        def answer(queries: Queries) -> T:
            if incident is None:
                return question(self._of_mission(queries, caller.owner, source, at))
            kept = self._cases.get((source, at)) or _Kept(replay.case(incident, at))
            return question(_keep(self._cases, (source, at), kept, MAX_CASES).case)

        async with self._turn:
            return await self._engine.query(answer)

    async def position(self, caller: Caller, source: str, version: int) -> int:
        """Where the mission's n-th event is in the log."""
        if incident := self._incident(caller, source):
            found = incident.records[version - 1 : version]
        else:
            found = await self._engine.query(
                lambda queries: queries.log.stream(
                    _located(queries, caller.owner, source), version - 1, 1
                )
            )
        if not found:
            raise Refusal("not-found", f"The mission has fewer than {version:,} events.")
        return found[0].position

    def _incident(self, caller: Caller, source: str) -> Incident | None:
        if not source.startswith(INCIDENT):
            return None
        if source not in (held := self._incidents[caller.name]):
            raise Refusal("not-found", "The server no longer holds this incident; open it again.")
        held.move_to_end(source)
        return held[source]

    def _of_mission(
        self, queries: Queries, owner: str | None, id: str, at: int | None
    ) -> MissionHistory:
        id, head = _located(queries, owner, id), queries.read_models.position()
        kept = self._cases.pop((id, at), None)
        if kept is None or (at is None and not _caught_up(queries, kept, head)):
            kept = _Kept(loader.case(queries, id, owner, at)[0], head)
        case = _keep(self._cases, (id, at), kept._replace(head=head), MAX_CASES).case
        case.viewer = owner
        return case


def _located(queries: Queries, owner: str | None, id: str) -> str:
    """The id of the mission, if this owner may see it."""
    mission, _ = queries.locate(id, owner)
    owners.authorise(begin(queries.log.stream(mission, 0, 1)[0]), owner)
    return mission


def _caught_up(queries: Queries, kept: _Kept, head: int) -> bool:
    """Bring a case up to the present, unless it is better to begin again."""
    case, log = kept.case, queries.log
    mission, world, had_ended = case.mission, case.world, not case.mission.unfinished
    if not had_ended and head - kept.folded_at > LIFETIME:
        return False
    for record in log.stream(mission.id, mission.version):
        case.follow(record)
    case.now = round(time.time() * 1000)
    if had_ended:
        return not mission.unfinished
    case.surround(log.stream(ENGINE, world.machine.version))
    for other in (log.changed(kept.head, head) - {mission.id}) & world.missions.keys():
        case.surround(log.stream(other, world.missions[other].version))
    if any(node.status in QUEUED for node in mission.nodes.values()):
        newcomers = set(queries.read_models.in_play(head)) - world.missions.keys()
        case.surround(log.streams(sorted(newcomers), head))
    return True


def _keep(recent: OrderedDict[K, T], key: K, value: T, most: int) -> T:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)
    return value
