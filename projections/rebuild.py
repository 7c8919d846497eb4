"""Making the read models again from the log, and comparing them with it, beside a running engine.

Both go through the store a few whole missions at a time, and trust nothing in the tables. Missions
that are not settled come last and together, since each one's waits depend on the others.
"""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from operator import attrgetter

import sqlalchemy as sa

from mission_es.domain.events import ENGINE
from mission_es.domain.evolve import BrokenLog, fold
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.world import World
from mission_es.projections import rows, tables, tallies
from mission_es.projections.read_models import Checkpoint, ReadModels, read_checkpoint
from mission_es.store.database import Row
from mission_es.store.event_store import STREAMS_AT_ONCE, EventStore, chunks
from mission_es.store.schema import stored_events

BATCH_EVENTS = 5_000
REBUILDS = "rebuilds"
"""A row of `projection_positions` whose position counts the rebuilds."""
REBUILDING = "a rebuild has not finished"

Progress = Callable[[int], None]
"""Called with the number of events that were dealt with since its last call."""


def rebuild(models: ReadModels, progress: Progress = lambda _: None) -> None:
    """Each mission's rows are replaced in one transaction, so no reader sees a part of them.

    An error in the checkpoint is cleared only at the end, and only if no rows were lost meanwhile.
    """
    models.recreate_dropped()
    with models.updating() as (_, checkpoint):
        head = models.log.head()
        if checkpoint.error:
            checkpoint.error = REBUILDING
        # Catching up from a lost position would fold the whole log in memory, for nothing.
        if not 0 < checkpoint.position <= head:
            checkpoint.position, checkpoint.error = head, REBUILDING
    try:
        _replace_all_rows(models, progress)
    except BrokenLog as error:
        raise Refusal(
            "store-unavailable", f"The log is damaged ({error}); see `mission db verify`."
        ) from None
    _delete_orphans(models)
    _correct_tallies(models)
    with models.updating() as (_, checkpoint):
        if checkpoint.error == REBUILDING:
            checkpoint.error = None


def _replace_all_rows(models: ReadModels, progress: Progress) -> None:
    log = models.log
    models.catch_up()
    start, unsettled = models.position(), set[str]()
    with ThreadPoolExecutor(1) as writer:  # the database writes a batch while the next is folded
        writing: Future[None] = writer.submit(lambda: None)
        for ids in _mission_batches(log, progress):
            position = models.position()
            settled = _fold_settled(log, ids, position, unsettled)
            fresh = rows.of_missions(World(), settled)
            writing.result()
            writing = writer.submit(_replace_unchanged, models, position, settled, fresh)
        writing.result()
    # Fold the unsettled missions without the lock. Under it, add only what came since.
    position = models.position()
    world = models.fold(position, unsettled | log.missions_changed(start, position))
    with models.updating() as (connection, checkpoint):
        for record in log.read(position, checkpoint.position):
            if record.stream != ENGINE and record.stream not in world.missions:
                for earlier in log.stream(record.stream)[: record.version - 1]:
                    world.apply(earlier)
            world.apply(record)
        _replace(models, connection, rows.of_missions(world, world.missions.values()))


def _delete_orphans(models: ReadModels) -> None:
    for table, orphan in _orphans():
        with models.database.reading() as connection:  # look first, without the lock
            found = connection.scalar(sa.select(sa.exists().select_from(table).where(orphan)))
        if found:
            with models.updating() as (connection, _):
                connection.execute(table.delete().where(orphan))


def _correct_tallies(models: ReadModels) -> None:
    """Count in a snapshot, without a lock, and then add the difference to the stored sums.

    Other writes only add to the sums too, so the difference stays right. But it must be added only
    once, so it is dropped if another rebuild has corrected them since the snapshot.
    """
    with models.snapshot() as (connection, _):
        rebuilds = read_checkpoint(connection, REBUILDS)
        corrections = tallies.corrections(connection)
    with models.updating() as (connection, _):
        if read_checkpoint(connection, REBUILDS) == rebuilds:
            tallies.add(models.database, connection, corrections)
            count = rebuilds.position + 1 if rebuilds else 1
            models.save_checkpoint(connection, REBUILDS, Checkpoint(count))


def _replace_unchanged(
    models: ReadModels, position: int, settled: list[Mission], fresh: rows.Rows
) -> None:
    """Write the rows that were made at a position, except for missions that have changed since."""
    with models.updating() as (connection, checkpoint):
        changed = models.log.missions_changed(position, checkpoint.position)
        unchanged = [mission for mission in settled if mission.id not in changed]
        if len(unchanged) < len(settled):
            fresh = rows.of_missions(World(), unchanged)
        _replace(models, connection, fresh)


def differences(models: ReadModels, progress: Progress = lambda _: None) -> Iterator[str]:
    """A sentence for each stored row that differs from a fresh fold of the log."""
    log = models.log
    start, unsettled = models.position(), set[str]()
    for ids in _mission_batches(log, progress):
        with models.snapshot() as (connection, position):
            stored = _stored_rows(connection, ids)
        yield from _compare(
            rows.of_missions(World(), _fold_settled(log, ids, position, unsettled)), stored
        )
    with models.snapshot() as (connection, position):
        unsettled |= log.missions_changed(start, position)
        stored = _stored_rows(connection, unsettled)
        if (connection.scalar(sa.select(sa.func.max(tables.missions.c.position))) or 0) > position:
            yield f"{tables.missions.name} is ahead of the read models' position, {position}"
        for table, orphan in _orphans():
            count = connection.scalar(sa.select(sa.func.count()).select_from(table).where(orphan))
            if count:
                yield f"{table.name} has rows that the log knows nothing of: {count:,}"
        if count := len(tallies.corrections(connection)):
            yield f"{tables.tallies.name} has sums that differ from those of the rows: {count:,}"
    world = models.fold(position, unsettled)
    yield from _compare(rows.of_missions(world, world.missions.values()), stored)


def _mission_batches(log: EventStore, progress: Progress) -> Iterator[list[str]]:
    """The ids of all missions, in batches of about `BATCH_EVENTS` events."""
    stream, after = stored_events.c.originator_id, ""
    query = sa.select(stream, sa.func.count()).group_by(stream).order_by(stream)
    while True:
        with log.database.reading() as connection:
            page = connection.execute(query.where(stream > after).limit(STREAMS_AT_ONCE)).all()
        if not page:
            return
        ids, events = [], 0
        for after, count in page:
            ids += [after] if after != ENGINE else []
            events += count
            if events >= BATCH_EVENTS or after == page[-1][0]:
                yield ids
                progress(events)
                ids, events = [], 0


def _fold_settled(
    log: EventStore, ids: list[str], position: int, unsettled: set[str]
) -> list[Mission]:
    """The settled missions among `ids`. The ids of the others are added to the last argument.

    A settled mission waits for nothing, so its rows don't depend on any other mission.
    """
    streams = groupby(log.streams(ids, position), attrgetter("stream"))
    missions = [mission for _, records in streams if (mission := fold(None, records))]
    unsettled.update(mission.id for mission in missions if not mission.settled)
    return [mission for mission in missions if mission.settled]


def _replace(models: ReadModels, connection: sa.Connection, fresh: rows.Rows) -> None:
    """Write the rows of whole missions, and delete any other nodes that claim to be theirs."""
    node, one_of = tables.nodes.c, models.database.one_of
    node_ids = sa.select(node.id).where(one_of(node.mission, [row[0] for row in fresh.missions]))
    for ids in chunks(set(connection.scalars(node_ids).all()) - {row[0] for row in fresh.nodes}):
        connection.execute(tables.nodes.delete().where(node.id.in_(ids)))
    for table, some in fresh.by_table():
        models.database.upsert(connection, table, some)


def _orphans() -> list[tuple[sa.Table, sa.ColumnElement[bool]]]:
    """For each table, the condition for rows that belong to nothing in the log."""
    log, node, attempt = stored_events.c, tables.nodes.c, tables.attempts.c

    def unknown(mission: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        created = sa.exists().where(log.originator_id == mission, log.originator_version == 1)
        return ~created | (mission == ENGINE)

    made = sa.exists().where(node.id == attempt.node, attempt.number.between(1, node.attempts))
    return [
        (tables.missions, unknown(tables.missions.c.id)),
        (tables.nodes, unknown(node.mission)),
        (tables.attempts, ~made),
    ]


def _stored_rows(connection: sa.Connection, missions: Collection[str]) -> rows.Rows:
    stored, node = rows.Rows([], [], []), tables.nodes.c
    for ids in chunks(missions):
        node_ids = sa.select(node.id).where(node.mission.in_(ids))
        conditions = (
            tables.missions.c.id.in_(ids),
            node.mission.in_(ids),
            tables.attempts.c.node.in_(node_ids),
        )
        for (table, some), condition in zip(stored.by_table(), conditions, strict=True):
            some += map(tuple, connection.execute(table.select().where(condition)).all())
    return stored


def _compare(fresh: rows.Rows, stored: rows.Rows) -> Iterator[str]:
    missions = {row[0] for row in fresh.missions}
    for (table, expected), found in zip(fresh.by_table(), stored, strict=True):
        names, keys = table.columns.keys(), len(table.primary_key)
        by_key: dict[Row, Row] = {row[:keys]: row for row in found}
        for row in expected:
            if (other := by_key.pop(row[:keys], None)) != row:
                yield _difference(table, "/".join(map(str, row[:keys])), row, other)
        for other in by_key.values() if table is tables.nodes else ():
            if other[names.index("mission")] in missions:
                yield f"{table.name} has a row {other[0]:.60} that the log knows nothing of"


def _difference(table: sa.Table, key: str, expected: Row, stored: Row | None) -> str:
    if stored is None:
        return f"{table.name} lacks the row {key}"
    cells = zip(table.columns.keys(), expected, stored, strict=True)
    name, value, other = next(cell for cell in cells if cell[1] != cell[2])
    return f"{table.name} has {other!r:.60} as the {name} of {key}, and the log says {value!r:.60}"
