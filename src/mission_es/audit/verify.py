"""Checking a whole store: the hash chains, the positions, the invariants and the read models."""

from collections.abc import Iterable, Iterator
from itertools import islice

from eventsourcing.persistence import Notification

from mission_es.domain import events as e
from mission_es.domain import invariants
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.views import View
from mission_es.domain.world import World
from mission_es.projections import own, rebuild
from mission_es.projections.read_models import Checkpoint, ReadModels
from mission_es.projections.rebuild import Progress
from mission_es.store import codec
from mission_es.store.database import MissingTable
from mission_es.store.event_store import EventStore
from mission_es.store.upcasting import NewerFormat

MAX_PROBLEMS = 100
MAX_CACHED_NODES = 20_000
"""Settled missions stay in memory up to this many nodes, since most get another event or two."""


def verify(
    models: ReadModels, progress: Progress = lambda _: None, projections: Iterable[str] = ()
) -> View:
    """The problems of the log and the read models. It reads the log twice and changes nothing."""
    try:
        checkpoint = models.checkpoint()
    except MissingTable:
        checkpoint = Checkpoint(0, "their position was lost")
    head = models.log.head()
    log = list(islice(_LogChecker(models.log).problems(head, progress), MAX_PROBLEMS))
    if checkpoint.position > head:
        log.append(
            f"the log ends at {head}, and the read models have seen {checkpoint.position}: "
            "events were removed from its end, or it was restored alone"
        )
    rows = [f"a rebuild is due: {checkpoint.error}"] if checkpoint.error else []
    stuck: list[str] = []
    behind: list[str] = []
    try:
        stuck += own.failures(models).values()
        behind += own.behind(models, head, projections)
        rows += [] if log else islice(rebuild.differences(models, progress), MAX_PROBLEMS)
    except MissingTable as missing:
        rows.append(missing.message)
    return {
        "ok": not (log or rows),
        "events": head,
        "log": log,
        "read_models": rows,
        "projections": stuck,
        "behind": behind,
    }


class _LogChecker:
    """Checks the log event by event, with only unsettled and recent missions in memory."""

    def __init__(self, log: EventStore) -> None:
        self._log, self._world = log, World()
        self._hashes: dict[str, bytes] = {}
        self._settled: dict[str, Mission] = {}
        self._settled_nodes = 0
        self._broken: set[str] = set()
        """Streams that can't be folded any further. Their chains are still checked."""
        self._imported_until = 0
        """The last position of the latest import."""

    def problems(self, head: int, progress: Progress) -> Iterator[str]:
        position = 0
        for stored in self._log.stored(0, head):
            if stored.id != position + 1:
                missing = f"{position + 1}" + f" to {stored.id - 1}" * (stored.id > position + 2)
                yield f"the log lacks the event at position {missing}"
            position = stored.id
            for problem in self._check(stored):
                yield f"event {position} ({stored.originator_id!s:.40}): {problem}"
            if not position % 1_000:
                progress(1_000)
        progress(position % 1_000)
        for mission in self._world.missions.values():
            if not mission.settled and mission.id not in self._broken:
                yield from invariants.of_mission(mission)
        if not self._broken:
            yield from invariants.of_world(self._world)

    def _check(self, stored: Notification) -> Iterator[str]:
        stream, version = str(stored.originator_id), stored.originator_version
        if not isinstance(stored.state, bytes):
            yield "it was edited"
            self._broken.add(stream)
            return
        intact = codec.follows(stored, self._previous_hash(stream, version))
        if not intact:
            yield "it was edited, or the one before it in its stream was removed or replaced"
        self._hashes[stream] = codec.hash_of(stored.state)
        if stream in self._broken:
            return
        try:
            record = codec.decode_stored(stored)
            if record.position != stored.id:
                yield f"it was written at position {record.position}"
            yield from self._apply(record)
        except NewerFormat:
            if intact:  # nothing is damaged, but this release can't judge the log
                raise
            self._broken.add(stream)
        except (BrokenLog, Refusal) as error:
            self._broken.add(stream)
            yield str(error).rstrip(".")

    def _previous_hash(self, stream: str, version: int) -> bytes:
        if stream in self._hashes or version <= 1:
            return self._hashes.get(stream, b"")
        before = self._log.recorder.select_events(stream, gt=version - 2, limit=1)
        return codec.hash_of(before[0].state) if isinstance(before[0].state, bytes) else b""

    def _apply(self, record: e.Record) -> Iterator[str]:
        world, event, stream = self._world, record.event, record.stream
        if was_settled := self._settled.pop(stream, None):
            self._settled_nodes -= len(was_settled.nodes)
        elif stream != e.ENGINE and stream not in world.missions and record.version > 1:
            for earlier in self._log.streams([stream], record.position - 1):
                world.apply(earlier)
        if type(event) is e.Imported:
            self._imported_until = record.position + event.events
        # An imported dispatch was admitted under another store's load, so it can't be checked.
        elif type(event) is e.Dispatched and record.position > self._imported_until:
            yield from () if self._broken else invariants.of_dispatch(world, event)
        world.apply(record)
        if stream != e.ENGINE and (mission := world.missions[stream]).settled:
            yield from () if was_settled else invariants.of_mission(mission)
            self._cache_settled(mission)

    def _cache_settled(self, mission: Mission) -> None:
        self._settled[mission.id] = mission
        self._settled_nodes += len(mission.nodes)
        while self._settled_nodes > MAX_CACHED_NODES and len(self._settled) > 1:
            oldest = self._settled.pop(next(iter(self._settled)))
            self._settled_nodes -= len(oldest.nodes)
            self._world.forget(oldest)
            del self._hashes[oldest.id]
