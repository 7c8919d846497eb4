"""Separating the time that passed between records from jumps of the clock."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from mission_es.domain import events as e
from mission_es.engine.watchdog import MAX_REST_MS

NOTICED_WITHIN_MS = MAX_REST_MS + 1_000


def elapsed_times(log: Sequence[e.Record], start: int) -> tuple[list[int], dict[int, int]]:
    """From `start` on: each record's elapsed time, and by index any jump just before a record.

    A gap is recorded only at the watchdog's next tick, so other records may lie between the jump
    and its `GapObserved`. The jump is placed in the largest such step shortly before that event.
    """
    spans = [0, *(later.at - earlier.at for earlier, later in pairwise(log))]
    jumps: dict[int, int] = {}
    for index, record in enumerate(log):
        if isinstance(gap := record.event, e.GapObserved) and gap.cause == "clock":
            first = index
            while first > 1 and 0 <= record.at - log[first - 1].at <= NOTICED_WITHIN_MS:
                first -= 1
            place = (max if gap.gap_ms > 0 else min)(range(first, index + 1), key=spans.__getitem__)
            jump = min(gap.gap_ms, spans[place])
            jumps[place] = jumps.get(place, 0) + jump
            spans[place] -= jump
        elif isinstance(gap, e.GapObserved):  # the engine's time stood still with its store away
            left, place = gap.gap_ms, index
            while left > 0 and place:
                jump = max(0, min(left, spans[place]))
                jumps[place] = jumps.get(place, 0) + jump
                spans[place] -= jump
                left, place = left - jump, place - 1
    for index, span in enumerate(spans):
        if span < 0:
            jumps[index], spans[index] = jumps.get(index, 0) + span, 0
    later = {index - start: jump for index, jump in jumps.items() if index > start}
    return list(accumulate(spans[start + 1 :], initial=0)), later
