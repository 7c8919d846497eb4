"""The real engine on virtual time, for tests, incidents and simulation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mission_es.engine.worker import Setback
    from mission_es.simulation.functions import sleep
    from mission_es.simulation.probe import SettableProbe
    from mission_es.simulation.store import MemoryStore, Violation
    from mission_es.testing.replay import Replay
    from mission_es.testing.scenario import Scenario
    from mission_es.testing.script import Script

__all__ = [
    "MemoryStore",
    "Replay",
    "Scenario",
    "Script",
    "Setback",
    "SettableProbe",
    "Violation",
    "sleep",
]

# pytest loads the plugin in every project, so importing this package must cost next to nothing.
_HOMES = {
    "MemoryStore": "simulation.store",
    "Replay": "testing.replay",
    "Scenario": "testing.scenario",
    "Script": "testing.script",
    "Setback": "engine.worker",
    "SettableProbe": "simulation.probe",
    "Violation": "simulation.store",
    "sleep": "simulation.functions",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"mission_es.{_HOMES[name]}"), name)
