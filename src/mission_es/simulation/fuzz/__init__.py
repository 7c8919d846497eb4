"""The seeded simulator: the whole engine under random faults. One seed always gives the same log.

`run.py` drives a seed. The owner, the workers and the faults are random, and `oracle.py` checks
what the engine promises.
"""

from mission_es.simulation.fuzz.run import Run, simulate

__all__ = ["Run", "simulate"]
