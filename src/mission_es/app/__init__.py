"""The engine as a program uses it: the shell, with its real store, probe, workers and gateway."""

from mission_es.app.engine import Engine

__all__ = ["Engine"]
