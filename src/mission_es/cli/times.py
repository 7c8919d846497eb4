"""The log's instants, which are in UTC, as the reader's clock shows them."""

import re
from datetime import datetime

_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


def local_time(instant: str) -> str:
    try:
        moment = datetime.fromisoformat(instant).astimezone()
    except (ValueError, OverflowError):  # a worker's text that only looks like an instant
        return instant
    today = moment.date() == datetime.now().date()
    return f"{moment:%H:%M:%S}" if today else f"{moment:%Y-%m-%d %H:%M:%S}"


def with_local_times(text: str) -> str:
    return _INSTANT.sub(lambda instant: local_time(instant[0]), text)
