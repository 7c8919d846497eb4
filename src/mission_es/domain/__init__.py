"""The rules of missions. Nothing here does I/O, reads a clock or makes up an id.

The functions in `decide` look at the state and return events, or raise a `Refusal`. `evolve` folds
events into the state. `scheduling` chooses the queued nodes that may run, and `prompts` builds what
their workers are told. Start with `events.py`, `state.py` and `transitions.py`.
"""
