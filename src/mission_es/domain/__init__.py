"""The rules of missions. Nothing here does I/O, reads a clock or makes up an id.

The functions in `decide` look at state and return events or raise a `Refusal`. `scheduling`
chooses the queued nodes that may run. `evolve` folds events into state.
"""
