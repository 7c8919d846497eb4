"""A node's life as stretches of time: each attempt, and each wait by its reason."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

Span = tuple[str, int, int | None, int]
"""One bar of the timeline: a waiting reason or an attempt's outcome, its start, its end (None while
it lasts), and the attempt's number (0 for a wait)."""

# What a node is doing between an attempt with this outcome and its next time in the queue.
_IDLE_AFTER = {"decomposed": "children", "gave-up": "failed", "cancelled": "failed"}


class AttemptTimes(NamedTuple):
    dispatched_at: int
    ended_at: int | None
    outcome: str | None
    waited: Mapping[str, int]


def spans(
    origin: int,
    created_at: int,
    attempts: Iterable[AttemptTimes],
    ended_at: int | None,
    waiting: tuple[str, int] | None = None,
) -> list[Span]:
    """A node's spans, in milliseconds from `origin`.

    For a queued node, `waiting` is the reason for which it waits now and the time it was queued.
    """
    found: list[Span] = []
    at, idle = created_at, "queued"

    def wait(reason: str, until: int) -> None:
        nonlocal at
        if until > at:
            found.append((reason, at - origin, until - origin, 0))
            at = until

    for number, (start, end, outcome, waited) in enumerate(attempts, 1):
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
