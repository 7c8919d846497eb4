"""The whole engine under random faults. One seed gives one log."""

from mission_es.testing.simulation.run import Run, simulate

__all__ = ["Run", "simulate"]
