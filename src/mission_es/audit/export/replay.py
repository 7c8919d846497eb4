"""Looking into an exported incident. It needs no database, and changes nothing."""

import os
import sys
from itertools import takewhile

from mission_es.audit.explain import moments
from mission_es.audit.explain import why as explaining
from mission_es.audit.explain.mission_history import MissionHistory
from mission_es.audit.explain.view_types import WhyView
from mission_es.audit.export import incident as incidents
from mission_es.audit.export.incident import Incident
from mission_es.domain import views
from mission_es.domain.refusal import Refusal
from mission_es.domain.view_types import MissionView


def load(path: str | os.PathLike[str]) -> Incident:
    """Read an export. `-` is standard input."""
    if path == "-":
        return incidents.read(sys.stdin.buffer)
    try:
        with open(path, "rb") as source:
            return incidents.read(source)
    except OSError as error:
        raise Refusal("bad-input", f"{os.fspath(path)} can't be read: {error.strerror}.") from None


def mission_history(incident: Incident, at: str | int | None = None) -> MissionHistory:
    """The mission at a position or time. `14:30` and `10m ago` count back from the end."""
    moment = incident.position if at is None else moments.parse(at, incident.at)
    records = moments.up_to(incident.records, moment, incident.position)
    if isinstance(moment, moments.Time):
        later = incident.records[len(records) :]
        first, end = records[-1].position, later[0].position if later else incident.position + 1
        between = (r for r in incident.context if first < r.position < end)
        passed = takewhile(lambda record: record.at <= moment.at, between)
        position, now = max((r.position for r in passed), default=first), moment.at
    elif moment == incident.position:
        position, now = moment, incident.at
    else:
        *_, last = incident.log(moment)
        position, now = moment, last.at
    history = MissionHistory(records, now)
    history.add_context(takewhile(lambda record: record.position <= position, incident.context))
    return history


def show(incident: Incident, at: str | int | None = None) -> MissionView:
    """What `mission show` gave at that point."""
    if at is not None:
        return mission_history(incident, at).tree()
    world = incident.world()
    return views.tree(world, world.missions[incident.mission], world.at)


def why(incident: Incident, at: str | int | None = None, node: str | None = None) -> WhyView:
    """What `mission why` gave at that point, for the mission or one node."""
    history = mission_history(incident, at)
    return explaining.why(history, history.node(node))
