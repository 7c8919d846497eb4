"""An event-sourced engine that keeps coding agents working overnight."""

from importlib import import_module
from typing import TYPE_CHECKING

from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child, GiveUp, Split
from mission_es.task import Task

if TYPE_CHECKING:
    from mission_es.app import Engine
    from mission_es.domain.state import Notice
    from mission_es.engine.owner_commands import MissionHandle, Outcome
    from mission_es.engine.worker import Setback, Worker
    from mission_es.projections.own import Projection
    from mission_es.store.application import MissionApplication

__all__ = [
    "Child",
    "Engine",
    "GiveUp",
    "MissionApplication",
    "MissionHandle",
    "Notice",
    "Outcome",
    "Projection",
    "Refusal",
    "Setback",
    "Split",
    "Task",
    "Worker",
]

# A worker's process and the command line import this package too, and should start at once.
_LAZY_IMPORTS = {
    "Engine": "mission_es.app",
    "MissionApplication": "mission_es.store.application",
    "MissionHandle": "mission_es.engine.owner_commands",
    "Notice": "mission_es.domain.state",
    "Outcome": "mission_es.engine.owner_commands",
    "Projection": "mission_es.projections.own",
    "Setback": "mission_es.engine.worker",
    "Worker": "mission_es.engine.worker",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_IMPORTS[name]), name)
