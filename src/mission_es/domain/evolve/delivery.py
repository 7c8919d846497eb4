"""The fold's steps for what becomes of a mission's branch after the mission has ended."""

from mission_es.domain import events as e
from mission_es.domain.evolve.steps import Touched, on
from mission_es.domain.state import Mission


@on(e.Landed)
def _landed(mission: Mission, event: e.Landed, record: e.Record) -> Touched:
    mission.landed = event
    return ()


@on(e.Pushed)
def _pushed(mission: Mission, event: e.Pushed, record: e.Record) -> Touched:
    mission.pushed = event
    return ()


@on(e.Cleaned)
def _cleaned(mission: Mission, event: e.Cleaned, record: e.Record) -> Touched:
    mission.cleaned = True
    return ()
