"""The rules of missions. Nothing here does I/O, reads a clock or makes up an id.

Decisions (`work`, `decomposition`, `owner`, `recovery`, `liveness`, `admission`) look at state
and return events or raise a `Refusal`. `evolve` folds events into state.
"""
