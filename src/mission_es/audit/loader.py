"""Loading from a store the events that `why` and an export need. It needs no engine."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from mission_es.audit.explain import moments
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.export import redaction
from mission_es.domain import events as e
from mission_es.domain import visibility
from mission_es.domain.evolve import begin
from mission_es.domain.state import QUEUED, Node
from mission_es.projections.queries import Queries
from mission_es.store.event_store import EventStore


def mission_history(
    queries: Queries, id: str, owner: str | None = None, at: str | int | None = None
) -> tuple[MissionHistory, Node]:
    """The mission that an id belongs to, now or `at` a position or time, and that node."""
    log, now = queries.log, round(time.time() * 1000)
    id, position, records = mission_stream(queries, id, owner)
    if at is not None:
        moment = moments.parse(at, now)
        if isinstance(moment, int) and moment > position:
            queries.read_models.catch_up()  # the caller may have seen the log ahead of the rows
            id, position, records = mission_stream(queries, id, owner)
        whole, records = records, moments.up_to(records, moment, position)
        if isinstance(moment, moments.Time):
            # Find the last position at that time, between two events of this mission.
            end = whole[len(records)].position if len(records) < len(whole) else position + 1
            between = range(records[-1].position + 1, end)
            passed = bisect_right(between, moment.at, key=log.time_at)
            position, now = records[-1].position + passed, min(now, moment.at)
        else:
            position, now = moment, log.time_at(moment)
    history = MissionHistory(records, now)
    mission, history.viewer = history.mission, owner
    until = position if mission.unfinished else mission.last_position
    history.add_context(_engine_records(log, mission.first_position, until))
    if not mission.paused and any(node.status in QUEUED for node in mission.nodes.values()):
        others = set(queries.read_models.unsettled(position)) - {mission.id}
        history.add_context(log.streams(sorted(others), position))
    return history, history.node(id)


def incident_records(
    queries: Queries, id: str, owner: str | None = None
) -> tuple[str, list[e.Record]]:
    """The id of a mission, and every record that an incident of it needs, in no order."""
    _, position, own = mission_stream(queries, id, owner)
    mission, log = own[0].stream, queries.log
    spans = list(_active_spans(own, position))
    others = {id for span in spans for id in queries.read_models.unsettled(*span)} - {mission}
    engine = _engine_records(log, own[0].position, position)
    if spans[-1][1] < position:
        engine = [record for record in engine if record.position <= own[-1].position]
    else:  # the log's last event gives the time by which a cooldown is judged
        others |= log.missions_changed(position - 1, position) - {mission}
    context = log.streams(sorted(others), spans[-1][1])
    return mission, [
        *own,
        *engine,
        *(redaction.with_anonymous_ids(context, owner) if owner else context),
    ]


def mission_stream(
    queries: Queries, id: str, owner: str | None
) -> tuple[str, int, Sequence[e.Record]]:
    """The whole id, the read models' position, and the records of the id's mission up to there."""
    mission, id = queries.locate(id, owner)
    position = queries.read_models.position()
    found = list(queries.log.streams([mission], position))
    visibility.require_access(begin(found[0]), owner)
    return id, position, found


def _active_spans(own: Sequence[e.Record], head: int) -> Iterator[tuple[int, int]]:
    """The ranges of positions in which the mission was active, and could wait for others."""
    start: int | None = None
    for record in own:
        event = record.event
        ended = isinstance(event, e.Submitted | e.GaveUp | e.Failed) and event.node == record.stream
        if start is None and isinstance(event, e.Created | e.Resumed | e.Retried):
            start = record.position
        elif start is not None and (ended or isinstance(event, e.Paused)):
            yield start, record.position
            start = None
    if start is not None:
        yield start, head


def _engine_records(log: EventStore, first: int, until: int) -> list[e.Record]:
    """The engine's events up to `until`, from the last start before the position `first`."""
    before = log.engine_stream(first)
    later = log.stream(e.ENGINE, before[-1].version if before else 0)
    return [record for record in (*before, *later) if record.position <= until]
