"""Durations, sizes and instants, as people type and read them."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta


def _spellings(units: Mapping[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in units.items() for name in names.split()}


_SECONDS = _spellings(
    {
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w week weeks": 604_800,
    }
)
_BYTES = _spellings(
    {"b byte bytes": 1}
    | {f"{p} {p}i {p}ib": 1024 ** (n + 1) for n, p in enumerate("kmgt")}
    | {f"{p}b": 1000 ** (n + 1) for n, p in enumerate("kmgt")}
)
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_TERM = re.compile(rf"({_NUMBER})\s*([a-z]+)(?:[\s,]|and\s)*")
_LARGEST = 1e15
_EPOCH = datetime(1970, 1, 1)
_LAST_INSTANT_MS = 253_402_300_799_999
"""The end of the year 9999. Adding a very long duration can pass what `datetime` can hold."""


def _amount(value: object, units: Mapping[str, float], example: str) -> float:
    total = math.nan
    if isinstance(value, int | float) and not isinstance(value, bool):
        total = value
    elif isinstance(value, str) and len(value) <= 100:
        text = value.strip().lower()
        if re.fullmatch(_NUMBER, text):
            total = float(text)
        elif text and not _TERM.sub("", text):
            total = sum(float(n) * units.get(unit, math.nan) for n, unit in _TERM.findall(text))
    if not 0 <= total <= _LARGEST:
        raise ValueError(f"{value!r:.60} is not {example}")
    return total


def seconds(value: object) -> float:
    """A duration such as `90`, `90s`, `30 min` or `1h30m`. A bare number is seconds."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return _amount(value, _SECONDS, "a duration such as 90s, 30 min or 1h30m")


def milliseconds(value: object) -> int:
    """Like `seconds`, but rounded up, so that a positive duration stays positive."""
    exact = seconds(value) * 1000
    return math.ceil(round(exact, 6) or exact)


def size(value: object) -> int:
    """A size such as `256MiB`, `1.5 GB` or `512m`. A bare number is bytes."""
    return round(_amount(value, _BYTES, "a size such as 256MiB or 1.5 GB"))


def format_duration(duration_ms: float) -> str:
    """A duration in its two largest units."""
    if duration_ms < 1000:
        return f"{duration_ms:.0f} ms"
    if duration_ms < 59_950:
        return f"{round(duration_ms / 1000, 1):g} s"
    minutes, rest_s = divmod(round(duration_ms / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min"), (0 if hours else rest_s, "s")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)


def instant(at_ms: int) -> str:
    """Milliseconds since the epoch as ISO 8601, in UTC."""
    moment = _EPOCH + timedelta(milliseconds=min(at_ms, _LAST_INSTANT_MS))
    return moment.isoformat(timespec="milliseconds") + "Z"
