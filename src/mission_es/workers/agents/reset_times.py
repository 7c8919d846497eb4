"""Read from an error's text when its provider will serve again."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mission_es.domain.quantities import seconds

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# Hours from UTC. Abbreviations that stand for several zones, such as CST and IST, are left out.
_ZONES = {"utc": 0, "gmt": 0, "z": 0, "cet": 1, "cest": 2, "jst": 9, "kst": 9}
_ZONES |= {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cdt": -5, "est": -5, "edt": -4}
_EPOCH = re.compile(r"limit reached\|(\d{10})\b")
_DELAY = re.compile(
    r"(?:(?:try again|retry(?:ing)?|resets?) (?:in|after)|please wait(?: for)?)"
    r" ((?:\d[\d.]* ?[a-z]+(?: and |,? )?){1,4})",
    re.IGNORECASE,
)
_DELAY_FIELD = re.compile(r'"(?:resets_in_seconds|retryDelay)": ?"?(\d{1,9})\b')
_CLOCK = re.compile(
    rf"""(?:resets?|try\ again|until|regain\ access)(?:\ at|\ on|\ after)?:?\ +
    (?:(?P<date>\d{{4}}-\d\d-\d\d)(?:T|\ at\ |\ )
      |(?P<month>{"|".join(_MONTHS)})[a-z]*\ (?P<day>\d\d?)(?:st|nd|rd|th)?,?
       (?:\ (?P<year>\d{{4}}),?)?(?:\ at)?[ ]
      |(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]*,?(?:\ at)?\ )?
    (?P<hour>\d\d?)(?=:\d\d|\s?[ap]m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?
    (?:\s?(?P<half>[ap])m\b)?
    (?:\ ?\(?(?:
      (?P<place>[a-z]+(?:/[\w+-]+){{1,2}})
      |(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?
      |(?P<named>{"|".join(_ZONES)})\b
    ))?""",
    re.IGNORECASE | re.VERBOSE,
)
JUST_PASSED = timedelta(minutes=10)
"""A clock time this recent is today's, rounded or on a clock that is off, and not tomorrow's."""


def stated_delay_s(text: str) -> float | None:
    """From words like "try again in 1m30s", or a field of the provider's answer."""
    if field := _DELAY_FIELD.search(text):
        return float(field[1])
    if delay := _DELAY.search(text):
        with suppress(ValueError):
            return seconds(delay[1].removesuffix(" and ").rstrip(", "))
    return None


def stated_time(text: str, now: float) -> float | None:
    """From words like "resets 8pm (Europe/Berlin)". Without a zone it is this machine's time."""
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    if found := _CLOCK.search(text):
        with suppress(ValueError, OverflowError, OSError, ZoneInfoNotFoundError):
            return _next_occurrence(found, now).timestamp()
    return None


def iso_time(text: object) -> float | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(text)).timestamp()
    return None


def _next_occurrence(found: re.Match[str], now: float) -> datetime:
    zone, hour = _zone(found), int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    clock = time(hour, int(found["minute"] or 0), int(found["second"] or 0))
    earliest = datetime.fromtimestamp(now, zone) - JUST_PASSED
    if found["date"]:
        days = [date.fromisoformat(found["date"])]
    elif found["month"]:
        years = [int(found["year"])] if found["year"] else [earliest.year, earliest.year + 1]
        month = _MONTHS.index(found["month"].lower()) + 1
        days = [date(year, month, int(found["day"])) for year in years]
    elif found["weekday"]:
        ahead = (_WEEKDAYS.index(found["weekday"].lower()) - earliest.weekday()) % 7
        days = [earliest.date() + timedelta(days=ahead + extra) for extra in (0, 7)]
    else:
        days = [earliest.date(), earliest.date() + timedelta(days=1)]
    times = [datetime.combine(day, clock, zone) for day in days]
    return next((each for each in times if each >= earliest), times[-1])


def _zone(found: re.Match[str]) -> tzinfo | None:
    if found["place"]:
        return ZoneInfo(found["place"])
    if found["named"]:
        return timezone(timedelta(hours=_ZONES[found["named"].lower()]))
    if not found["sign"]:
        return None
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return timezone(-offset if found["sign"] == "-" else offset)
