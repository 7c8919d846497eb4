"""An event as it is stored: one JSON object that begins with its link in the stream's hash chain.

    {"hash":"<64 hex>","position":7,"at":1767225600000,"event":{...}}

The hash is the SHA-256 of the stream's previous hash (empty at first), then `stream version topic`,
then the bytes after the hash's closing quote.
"""

import re
from hashlib import sha256
from typing import Any

from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import Mapper, StoredEvent

from mission_es.domain.events import Record
from mission_es.domain.evolve import BrokenLog
from mission_es.store.upcasting import decode_event

_HASH = slice(9, 73)
_ENVELOPE = re.compile(rb'(?s)\{"hash":".{64}","position":(\d+),"at":(-?\d+),"event":(.*)\}\Z')


def encode(record: Record, previous: bytes) -> StoredEvent:
    event = record.event
    body = event.__pydantic_serializer__.to_json(event, exclude_none=True)
    rest = b',"position":%d,"at":%d,"event":%b}' % (record.position, record.at, body)
    digest = _digest(previous, record.stream, record.version, event.topic, rest)
    return StoredEvent(
        record.stream, record.version, event.topic, b'{"hash":"%b"%b' % (digest, rest)
    )


def decode(stream: str, version: int, topic: str, state: bytes) -> Record:
    try:
        envelope = _ENVELOPE.match(state)
        if not envelope:
            raise BrokenLog("it is not in the stored format")
        position, at, body = envelope.groups()
        return Record(int(position), stream, version, int(at), decode_event(topic, body))
    except BrokenLog as error:
        raise BrokenLog(f"event {version} of {stream} can't be read: {error}") from None


def hash_of(stored: StoredEvent) -> bytes:
    return stored.state[_HASH]


def follows(stored: StoredEvent, previous: bytes) -> bool:
    """Whether the event is intact, and is the one that came after the hash `previous`."""
    stream, rest = str(stored.originator_id), stored.state[_HASH.stop + 1 :]
    return hash_of(stored) == _digest(
        previous, stream, stored.originator_version, stored.topic, rest
    )


def _digest(previous: bytes, stream: str, version: int, topic: str, rest: bytes) -> bytes:
    return sha256(previous + f"{stream} {version} {topic}".encode() + rest).hexdigest().encode()


class RecordMapper(Mapper[str]):
    """Reads records for the eventsourcing library. Writing needs the chain: see `Writer`."""

    def __init__(self) -> None:
        pass

    def to_domain_event(self, stored_event: StoredEvent) -> DomainEventProtocol[Any]:
        stream, version = str(stored_event.originator_id), stored_event.originator_version
        return decode(stream, version, stored_event.topic, stored_event.state)
