"""`Engine`: the engine wired to its real store, probe, workers and workers' API."""

from mission_es.app.engine import Engine

__all__ = ["Engine"]
