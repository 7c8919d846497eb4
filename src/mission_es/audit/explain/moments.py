"""A point in the log, as people type it: a position, or a time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, NamedTuple

from mission_es.domain import quantities
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.domain.events import Record


class Time(NamedTuple):
    at: int

    def __str__(self) -> str:
        return quantities.instant(self.at)


Moment = int | Time


def parse(typed: str | int, now: int) -> Moment:
    """Times without a zone are local. A time of day is its latest occurrence up to `now`."""
    text = str(typed).strip()
    if re.fullmatch(r"#?[0-9]{1,18}", text):
        return int(text.removeprefix("#"))
    try:
        today = datetime.fromtimestamp(now / 1000)
        if text.lower().endswith("ago"):
            moment = today.astimezone() - timedelta(seconds=quantities.seconds(text[:-3]))
        elif re.match(r"[0-9]{1,2}:", text):
            clock = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            moment = datetime.combine(today.astimezone(clock.tzinfo).date(), clock)
            moment -= timedelta(days=moment.timestamp() * 1000 > now)
        else:
            moment = datetime.fromisoformat(text)
        found = Time(round(moment.timestamp() * 1000))
        quantities.instant(found.at)
    except (ValueError, OverflowError, OSError, IndexError):
        raise Refusal(
            "bad-input",
            f"{text!r:.60} is neither a position nor a time such as 14:30, '10m ago' or "
            "2030-01-31T14:30.",
        ) from None
    return found


def portable(typed: str) -> str:
    """A local or relative time as an absolute one, for a server. Other text stays as it is."""
    with suppress(Refusal):
        return str(parse(typed, round(datetime.now().timestamp() * 1000)))
    return typed


def period(since: str | None, until: str | None, now: int) -> tuple[int | None, int | None]:
    """Each end is a time, or a duration such as `7d` that counts back from now."""

    def end(typed: str | None) -> int | None:
        if typed is None:
            return None
        with suppress(ValueError):
            return max(0, now - quantities.milliseconds(typed))
        moment = parse(typed, now)
        if not isinstance(moment, Time):
            raise Refusal("bad-input", f"{typed!r:.60} is not a time, or a duration such as 7d.")
        return min(max(0, moment.at), now + 1)

    start, stop = end(since), end(until)
    if stop is not None and stop <= (start or 0):
        raise Refusal("bad-input", "The period ends before it begins.")
    return start, stop


def up_to(records: Sequence[Record], moment: Moment, head: int) -> Sequence[Record]:
    """A mission's records up to a moment.

    A clock may have been set back, so for a time they end before the first record that is later.
    """
    if isinstance(moment, Time):
        count = next((n for n, record in enumerate(records) if record.at > moment.at), None)
    elif moment > head:
        raise Refusal("not-found", f"There is no position {moment}; the log ends at {head}.")
    else:
        count = next((n for n, record in enumerate(records) if record.position > moment), None)
    if count == 0:
        first = records[0]
        raise Refusal(
            "not-found",
            f"Mission {first.stream} did not exist yet at {moment}; it was created at position "
            f"{first.position}, {quantities.instant(first.at)}.",
        )
    return records[:count]
