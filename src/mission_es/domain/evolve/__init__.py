"""The fold: the one function through which events become state.

`steps.py` has the table with one step for each kind of event. The steps are in `tree.py`,
`rounds.py`, `endings.py`, `owner.py`, `settings.py` and `delivery.py`.
"""

from collections.abc import Iterable

from mission_es.domain import events as e
from mission_es.domain.evolve import (  # noqa: F401 (registers the steps)
    delivery,
    endings,
    owner,
    rounds,
    settings,
    tree,
)
from mission_es.domain.evolve.steps import STEPS, BrokenLog, Touched
from mission_es.domain.state import Mission

__all__ = ["BrokenLog", "Touched", "begin", "evolve", "fold"]


def begin(record: e.Record) -> Mission:
    """The empty mission into which `record`, its first, is to be folded."""
    created = record.event
    if not isinstance(created, e.Created) or created.root.id != record.stream:
        raise BrokenLog(f"mission {record.stream} does not begin with its creation")
    return Mission(
        record.stream, created.compact(), created.limits.compact(), created.budget, record.position
    )


def evolve(mission: Mission, record: e.Record) -> Touched:
    """Apply one event, and return the nodes for which it may have changed something."""
    if record.version != mission.version + 1:
        raise BrokenLog(f"mission {mission.id} goes from {mission.version} to {record.version}")
    mission.version = record.version
    mission.last_position = record.position
    mission.updated_at = record.at
    try:
        touched = STEPS[type(record.event)](mission, record.event, record)
    except (KeyError, IndexError) as error:
        raise BrokenLog(f"event {record.position} names something unknown: {error}") from error
    for node in touched:
        node.position = record.position
    return touched


def fold(mission: Mission | None, records: Iterable[e.Record]) -> Mission | None:
    for record in records:
        mission = mission or begin(record)
        evolve(mission, record)
    return mission
