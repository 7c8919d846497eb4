"""An event as it is stored: one JSON object that begins with its link in the stream's hash chain.

    {"hash":"<64 hex>","position":7,"at":1767225600000,"event":{...}}

The hash is the SHA-256 of the stream's previous hash (empty at first), then `stream version topic`,
then the bytes after the hash's closing quote. `encode` gives the object without the hash, and the
writer's recorder, which knows each stream's previous hash, adds it with `add_hash`.
"""

import re
from hashlib import sha256

from eventsourcing.persistence import Mapper, StoredEvent

from mission_es.domain.events import Record
from mission_es.domain.evolve import BrokenLog
from mission_es.store.upcasting import decode_event

_HASH = slice(9, 73)
_ENVELOPE = re.compile(rb'(?s)\{(?:"hash":".{64}",|)"position":(\d+),"at":(-?\d+),"event":(.*)\}\Z')


def encode(record: Record) -> StoredEvent:
    event = record.event
    body = event.__pydantic_serializer__.to_json(event, exclude_none=True)
    state = b'{"position":%d,"at":%d,"event":%b}' % (record.position, record.at, body)
    return StoredEvent(record.stream, record.version, event.topic, state)


def decode(stream: str, version: int, topic: str, state: bytes) -> Record:
    """Takes the columns of `stored_events`, so that a bulk read makes no `StoredEvent`."""
    try:
        envelope = _ENVELOPE.match(state)
        if not envelope:
            raise BrokenLog("it is not in the stored format")
        position, at, body = envelope.groups()
        return Record(int(position), stream, version, int(at), decode_event(topic, body))
    except BrokenLog as error:
        raise BrokenLog(f"event {version} of {stream} can't be read: {error}") from None


def decode_stored(stored: StoredEvent) -> Record:
    return decode(str(stored.originator_id), stored.originator_version, stored.topic, stored.state)


def add_hash(encoded: StoredEvent, previous_hash: bytes) -> bytes:
    """The state to store for an event that `encode` gave."""
    key = f"{encoded.originator_id} {encoded.originator_version} {encoded.topic}".encode()
    rest = encoded.state[1:]
    digest = sha256(b"%b%b,%b" % (previous_hash, key, rest)).hexdigest()
    return b'{"hash":"%b",%b' % (digest.encode(), rest)


def hash_of(state: bytes) -> bytes:
    return state[_HASH]


def position_of(state: bytes) -> int:
    envelope = _ENVELOPE.match(state)
    assert envelope
    return int(envelope[1])


def follows(stored: StoredEvent, previous_hash: bytes) -> bool:
    """Whether the event is intact, and is the one that came after `previous_hash`."""
    state = b"{" + stored.state[_HASH.stop + 2 :]
    without_hash = StoredEvent(stored.originator_id, stored.originator_version, stored.topic, state)
    return add_hash(without_hash, previous_hash) == stored.state


class RecordMapper(Mapper[str]):
    """Gives the eventsourcing library this format. Its domain events are our `Record`s."""

    def __init__(self) -> None:
        """The library's transcoder, compressor and cipher are not used."""

    to_stored_event = staticmethod(encode)  # type: ignore[assignment]
    to_domain_event = staticmethod(decode_stored)  # type: ignore[assignment]
