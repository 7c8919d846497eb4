"""The one exception to the append-only log: replacing the texts of a mission that is being erased.

The database allows it only in a stream that has an `erasing` event and no `erased` after it.
"""

from collections.abc import Callable, Iterable

import sqlalchemy as sa

from mission_es.domain.events import Record
from mission_es.store import codec
from mission_es.store.database import WriterLease
from mission_es.store.recorder import LogRecorder
from mission_es.store.schema import stored_events

ROWS_AT_ONCE = 2_000

Change = Callable[[Iterable[Record]], Iterable[Record]]

_UPDATE = (
    stored_events.update()
    .where(stored_events.c.originator_id == sa.bindparam("stream"))
    .where(stored_events.c.originator_version == sa.bindparam("version"))
)


def rewrite(recorder: LogRecorder, stream: str, change: Change, lease: WriterLease) -> None:
    """Replace each event of a stream, and link its hash chain anew, in one transaction."""
    stored = recorder.select_events(stream)
    rows, old_hash, new_hash = [], b"", b""
    for old, record in zip(stored, change(map(codec.decode_stored, stored)), strict=True):
        # A link that was broken stays so, or an erasure would hide an earlier edit from `verify`.
        previous = new_hash if codec.follows(old, old_hash) else b"broken"
        new = codec.encode(record)
        state = codec.add_hash(new, previous)
        old_hash, new_hash = codec.hash_of(old.state), codec.hash_of(state)
        if state != old.state:
            key = {"stream": stream, "version": record.version}
            rows.append({**key, "topic": new.topic, "state": state})
    with recorder.database.writing() as connection:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            connection.execute(_UPDATE, rows[start : start + ROWS_AT_ONCE])
        lease.check()  # an engine that took over would have linked its events to the old hashes
