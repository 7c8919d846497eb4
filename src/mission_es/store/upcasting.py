"""The one decoder of events, for the store and for exports.

An event is stored under a topic, `name.vN`. `domain/events.py` has a class for the latest version
of each name only. An older version is upcast: its JSON fields pass through one function of
`UPCASTERS` for each version in between. So the fold and every other reader know only the latest.

To change an event, raise the `version` of its class and add an upcaster under its old topic.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from mission_es.domain.events import BY_TOPIC, Event
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Value

Fields = dict[str, Any]

UPCASTERS: dict[str, Callable[[Fields], Fields]] = {}
"""For each outdated topic, the function that turns its fields into those of the next version.

Stored logs keep old topics for ever, so an entry is never removed. An upcaster must pass on the
fields that it doesn't know, and must not cut or reword any text.
"""

_TOPIC = re.compile(r"([a-z][a-z0-9-]{0,59})\.v([1-9][0-9]{0,5})")


class NewerFormat(Refusal):
    """Well-formed data that only a later release can read. It is not damage."""

    def __init__(self, unknown: str, source: str = "The log") -> None:
        super().__init__(
            "store-too-new",
            f"{source} has {unknown}, which a newer release wrote; upgrade mission-es.",
        )
        self.unknown = unknown


def decode_event(topic: str, body: bytes, strict: bool = False) -> Event:
    """The latest version of the event whose fields are the JSON object `body`.

    Raises `NewerFormat` for an unknown name, version, field or choice of a field, and `BrokenLog`
    for anything else that can't be read. `strict` forbids coercion, such as of "1" to 1.
    """
    kind = BY_TOPIC.get(topic)
    if kind is None:
        kind, body = _upcast(topic, body)
    try:
        event: Event = kind.__pydantic_validator__.validate_json(body, strict=strict)
    except ValidationError:
        raise _diagnose(kind, body, strict) from None
    return event


def name_of(topic: str) -> str:
    """The part of a topic that all versions of its event share."""
    return topic.partition(".")[0]


def describe_error(error: ValidationError) -> str:
    """The first fault in a few words, without the input, which may be huge or private."""
    first = error.errors(include_input=False)[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place!a:.60} is not valid ({first['msg']:.100})" if place else first["msg"]


def _upcast(topic: str, body: bytes) -> tuple[type[Event], bytes]:
    parsed = _TOPIC.fullmatch(topic)
    if not parsed:
        raise BrokenLog(f"{topic!a:.60} is not the type of an event")
    if topic not in UPCASTERS:
        raise NewerFormat(f"an event of the type {topic}")
    name, version, current = parsed[1], int(parsed[2]), topic
    try:
        fields = from_json(body)
        while current not in BY_TOPIC:
            fields = UPCASTERS[current](fields)
            version += 1
            current = f"{name}.v{version}"
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrokenLog(f"it lacks the form of {topic} ({error!r:.100})") from None
    return BY_TOPIC[current], to_json(fields)


def _diagnose(kind: type[Event], body: bytes, strict: bool) -> Exception:
    """Why an event is not valid: a newer release has added to it, or it is damaged."""
    try:
        known = kind.__pydantic_validator__.validate_json(body, strict=strict, extra="ignore")
    except ValidationError as error:
        for fault in error.errors():
            if fault["type"] == "literal_error" and isinstance(fault["input"], str):
                choice = f"the {fault['loc'][-1]} {fault['input']!a:.40}"
                return NewerFormat(f"{choice} in an event of the type {kind.topic}")
        return BrokenLog(describe_error(error))
    field = next(_unknown_fields(from_json(body), known), "")
    return NewerFormat(f"the field {field!a:.60} in an event of the type {kind.topic}")


def _unknown_fields(stored: Any, known: Any) -> Iterator[str]:
    """The keys in parsed JSON that were ignored when `known` was made from it."""
    if isinstance(known, tuple):
        for stored_item, known_item in zip(stored, known, strict=True):
            yield from _unknown_fields(stored_item, known_item)
    elif isinstance(known, Value | dict):
        kept = dict(known)
        for name, held in stored.items():
            yield from _unknown_fields(held, kept[name]) if name in kept else [name]
