"""An incident's recorded workers and owners, played to the real engine under other settings."""

from mission_es.simulation.what_if.findings import WhatIf, what_if

__all__ = ["WhatIf", "what_if"]
