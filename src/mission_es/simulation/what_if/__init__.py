"""What-if: replaying an exported incident on the real engine, under other settings.

`recording.py` sorts the log into inputs (what owners, workers and the machine did) and the engine's
decisions. `recording_player.py` feeds the inputs to an engine on virtual time. `decisions.py`
compares what that engine decides with the recording, and `findings.py` reports it.
"""

from mission_es.simulation.what_if.findings import WhatIf, what_if

__all__ = ["WhatIf", "what_if"]
