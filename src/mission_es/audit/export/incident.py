"""An incident is a mission with the events that its waits depended on. An export is its file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import chain, takewhile
from operator import attrgetter
from typing import IO, Self

from pydantic import ValidationError
from pydantic_core import to_json

from mission_es.audit.export import hashed_lines, redaction
from mission_es.domain import events as e
from mission_es.domain import units
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import MAX_NAME
from mission_es.domain.values import NewNode, Value
from mission_es.domain.world import World
from mission_es.store.upcasting import NewerFormat, decode_event, describe_error

FORMAT, VERSION = "mission-es-export", 1
LAST_INSTANT = 253_370_764_800_000
"""The start of the year 9999."""

_ID = "[0-9a-z_-]{1,40}"
_HEADER = re.compile(rb'\{"format":"%b","version":(\d{1,9}),' % FORMAT.encode())
_EVENT = re.compile(
    rb'\{"position":(\d{1,15}),"stream":"(%b)","version":(\d{1,15}),"at":(\d{1,15}),'
    rb'"type":"([a-z0-9.-]{1,60})","event":' % _ID.encode()
)
_TRAILER = b'{"end":true,"events":%d}'
_UNUSUAL_NUMBER = re.compile(rb":\s*+(?:-|\d{14}|[\d.]++[eE])")
"""A negative, huge or exponent number. Only an event with one needs its values checked."""
_BY_POSITION = attrgetter("position")


@dataclass(slots=True)
class Incident:
    mission: str
    records: list[e.Record]
    """The mission's whole stream."""
    context: list[e.Record]
    """The engine's stream and the other missions that were in play, in the order of the log."""
    position: int
    """The position, and below it the time, at which the log ended when the incident was taken."""
    at: int
    redacted: bool = False
    _folded: World | None = field(default=None, repr=False, compare=False)
    """The fold that `read` made to check the file. The first call of `world` takes it over."""

    @classmethod
    def of(cls, mission: str, records: Iterable[e.Record]) -> Self:
        """The incident of a mission, from a whole log or the streams that matter, in any order."""
        log = sorted(records, key=_BY_POSITION)
        own = [record for record in log if record.stream == mission]
        if not own:
            raise Refusal("not-found", f"There is no mission {mission}.")
        context = [record for record in log if record.stream != mission]
        return cls(mission, own, context, log[-1].position, log[-1].at)

    def log(self, at: int | None = None) -> Iterator[e.Record]:
        """All its records up to a position, in order."""
        both = merge(self.records, self.context, key=_BY_POSITION)
        return iter(both) if at is None else takewhile(lambda record: record.position <= at, both)

    def world(self, at: int | None = None) -> World:
        """A new fold, as of a position or of the end."""
        if at is not None and at < self.position:
            return World(self.log(at))
        world, self._folded = self._folded or World(self.log()), None
        world.position, world.at = self.position, self.at
        return world


class _Header(Value):
    format: str = FORMAT
    version: int = VERSION
    mission: str
    position: int
    at: int
    redacted: bool


def write(target: IO[bytes], incident: Incident, *, redact: bool = False) -> None:
    """Other missions are always redacted. With `redact`, so is this one."""
    target.writelines(encoded(incident, redact=redact))


def encoded(incident: Incident, *, redact: bool = False) -> Iterator[bytes]:
    """The lines of the file."""
    redactor = redaction.Redactor() if redact else redaction.context_redactor(incident.records)
    own = list(redactor.redact_mission(incident.records)) if redact else incident.records
    records = list(merge(own, redactor.redact_context(incident.context), key=_BY_POSITION))
    header = _Header(
        mission=incident.mission,
        position=incident.position,
        at=incident.at,
        redacted=redact or incident.redacted,
    )
    return hashed_lines.with_hashes(
        chain([to_json(header)], map(_encode, records), [_TRAILER % len(records)])
    )


def _encode(record: e.Record) -> bytes:
    event = record.event
    return b'{"position":%d,"stream":%b,"version":%d,"at":%d,"type":"%b","event":%b}' % (
        record.position,
        to_json(record.stream),
        record.version,
        record.at,
        event.topic.encode(),
        event.__pydantic_serializer__.to_json(event, exclude_none=True),
    )


def read(source: IO[bytes]) -> Incident:
    """Read and check an export.

    Anybody can compute the hashes, so each event must also be one that could follow those before.
    """
    numbered = hashed_lines.read_numbered(source)
    first = next(numbered, (1, b""))
    _check_version(first[1])
    objects = hashed_lines.verified(chain([first], numbered))
    incident, world, number = _read_header(next(objects)[1]), World(), 1
    for number, line in objects:
        if line == _TRAILER % (number - 2):
            break
        try:
            record = _decode(line)
            if not world.position < record.position <= incident.position:
                raise BrokenLog(f"position {record.position} is out of order")
            if type(record.event) in (e.Created, e.Decomposed, e.ReviewRequested):
                _check_nodes(record, world)
            world.apply(record)
        except BrokenLog as error:
            raise hashed_lines.refusal(number, f"{error!s:.200}") from None
        except NewerFormat as newer:
            raise NewerFormat(newer.unknown, f"Line {number} of the export") from None
        (incident.records if record.stream == incident.mission else incident.context).append(record)
    else:
        raise hashed_lines.refusal(number + 1, "the file is cut short, and has no trailer")
    if extra := next((number for number, line in numbered if line.strip()), None):
        raise hashed_lines.refusal(extra, "it comes after the trailer")
    if incident.mission not in world.missions:
        raise hashed_lines.refusal(1, "the mission that it names is not in the file")
    incident._folded = world
    return incident


def _check_version(line: bytes) -> None:
    """Runs before the hashes are checked, since a later format may compute them differently."""
    found = _HEADER.match(line)
    if not found and FORMAT.encode() in line:
        raise hashed_lines.refusal(
            1, "it was edited or reformatted, and its hashes need it as written"
        )
    if not found:
        raise hashed_lines.refusal(1, "this is not the header that `mission export` writes")
    if int(found[1]) > VERSION:
        raise NewerFormat(f"the format version {int(found[1])}", "Line 1 of the export")
    if int(found[1]) != VERSION:
        raise hashed_lines.refusal(
            1, f"it has version {int(found[1])}, and this release reads {VERSION}"
        )


def _read_header(line: bytes) -> Incident:
    try:
        header = _Header.model_validate_json(line, strict=True)
    except ValidationError as error:
        raise hashed_lines.refusal(1, describe_error(error)) from None
    if not 0 <= header.at <= LAST_INSTANT:
        raise hashed_lines.refusal(1, "its time is out of range")
    return Incident(header.mission, [], [], header.position, header.at, header.redacted)


def _decode(line: bytes) -> e.Record:
    found = _EVENT.match(line)
    if not found or (at := int(found[4])) > LAST_INSTANT:
        raise BrokenLog("it is neither an event nor the right trailer")
    position, stream, version, _, topic = found.groups()
    body = line[found.end() : -1]
    event = decode_event(topic.decode(), body, strict=True)
    if b"\\u0000" in body or _UNUSUAL_NUMBER.search(body):
        _check_values(event)
    return e.Record(int(position), stream.decode(), int(version), at, event)


def _check_values(event: e.Event) -> None:
    """Refuse values that the type allows, but that no database or calendar can hold."""
    for part in redaction.nested_values(event):
        for name, held in part:
            items = (*held, *held.values()) if isinstance(held, dict) else held
            for item in items if isinstance(items, tuple) else [items]:
                if isinstance(item, str) and "\0" in item:
                    raise BrokenLog(f"its {name} has a NUL character")
                most = LAST_INSTANT if name.endswith(("until", "tokens", "cost")) else 2**62
                least = -most if name == "gap_ms" else 0
                if isinstance(item, int | float) and not least <= item <= most:
                    raise BrokenLog(f"its {name} is out of range")


def _check_nodes(record: e.Record, world: World) -> None:
    """Refuse new nodes whose ids, owner or units no engine would have accepted."""
    if isinstance(event := record.event, e.Created):
        if record.version != 1:
            raise BrokenLog(f"mission {record.stream} is created again")
        if max(len(event.owner), len(event.request_key or "")) > MAX_NAME:
            raise BrokenLog(f"its owner or its key has more than {MAX_NAME} characters")
        new = [event.root, *(item.node for item in event.plan or ())]
    elif isinstance(event, e.ReviewRequested):
        new = [event.reviewer]
    elif isinstance(event, e.Decomposed):
        new = [child for child in event.children if isinstance(child, NewNode)]
    else:
        return
    if len({node.id for node in new if node.id not in world.nodes}) < len(new):
        raise BrokenLog("it gives two nodes one id")
    for node in new:
        if not re.fullmatch(_ID, node.id) or node.id == e.ENGINE:
            raise BrokenLog(f"{node.id!a:.50} is not an id")
        paths = units.paths(node.unit or None)
        if any(path[:1] != "/" or len(path) > 8 * units.MAX_UNIT for path in paths) or (
            isinstance(node.unit, tuple) and node.unit != units.resolve(node.unit, "/")
        ):
            raise BrokenLog(f"the unit of node {node.id} is not an absolute path")
