"""The whole engine under random faults. One seed gives one log."""

from mission_es.simulation.fuzz.run import Run, simulate

__all__ = ["Run", "simulate"]
