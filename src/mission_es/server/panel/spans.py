"""A node's life as stretches of time: each attempt, and each wait by its reason."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

Span = tuple[str, int, int | None, int]
"""A waiting reason or an outcome; from; to, unless it goes on; the attempt, or 0 for a wait."""

_IDLE_AFTER = {"decomposed": "children", "gave-up": "failed", "cancelled": "failed"}


class Round(NamedTuple):
    dispatched_at: int
    ended_at: int | None
    outcome: str | None
    waited: Mapping[str, int]


def spans(
    origin: int,
    created_at: int,
    rounds: Iterable[Round],
    ended_at: int | None,
    waiting: tuple[str, int] | None = None,
) -> list[Span]:
    """Times count from `origin`. `waiting` is why it waits now, and since when."""
    found: list[Span] = []
    at, idle = created_at, "queued"

    def wait(reason: str, until: int) -> None:
        nonlocal at
        if until > at:
            found.append((reason, at - origin, until - origin, 0))
            at = until

    for number, (start, end, outcome, waited) in enumerate(rounds, 1):
        # A dispatch says how long its node was queued, and for what.
        wait(idle, start - sum(waited.values()))
        for reason, waited_ms in waited.items():
            wait(reason, min(start, at + waited_ms))
        if end is None or outcome is None:
            return [*found, ("running", start - origin, None, number)]
        found.append((outcome, start - origin, max(start, end) - origin, number))
        at, idle = end, _IDLE_AFTER.get(outcome, "queued")
    if ended_at is not None:
        wait(idle, ended_at)
        return found
    reason, since = waiting or ("children", at)
    wait(idle, since)
    return [*found, (reason, at - origin, None, 0)]
