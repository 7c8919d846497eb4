"""Noticing that the read models have lost rows, and rebuilding them before anybody relies on them.

The read models are disposable, yet an engine finds its unfinished missions through them. So a loss
must never go unnoticed. Each kind has its check:

- Deleted or truncated rows: a trigger writes an error into the read models' checkpoint.
- An emptied `projection_positions`: the checkpoint is missing, which counts as an error.
- A dropped table: a query fails, or the catalogue lacks it when the store is opened.
- A table that was restored without its data, which fires no trigger: it is empty when the store
  is opened, though the log has events that fill it.
"""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa

from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.domain.world import World
from mission_es.projections import tables
from mission_es.projections.read_models import ReadModels
from mission_es.projections.rebuild import Progress, rebuild
from mission_es.store.database import MissingTable
from mission_es.store.recorder import any_version_of
from mission_es.store.schema import stored_events

T = TypeVar("T")

MAX_REBUILDS = 3
"""In a row. Another is needed only if more rows were lost during the last."""
_FIRST_ROW_BY: dict[sa.Table, type[e.Event]] = {
    tables.missions: e.Created,
    tables.nodes: e.Created,
    tables.attempts: e.Dispatched,
    tables.tallies: e.Dispatched,
}
"""For each table, an event after which it can't be empty."""

logger = logging.getLogger("mission_es")
_one_rebuild_at_a_time = threading.Lock()


def catch_up(models: ReadModels, progress: Progress = lambda _: None) -> None:
    """Make the read models whole and current, for a reader that has no engine to do so."""
    _check_tables(models)
    _rebuild_if_due(models, progress)
    models.catch_up()


def current_world(models: ReadModels) -> World:
    """The same for an engine that starts. Returns the missions that are not settled."""
    _check_tables(models)
    _rebuild_if_due(models)
    world = models.current_world()
    # If rows were lost just now, missions may be missing from that world.
    return current_world(models) if models.checkpoint().error else world


def run_query(models: ReadModels, query: Callable[[], T]) -> T:
    """Run a query on a store that is open already, at the price of one look at the checkpoint."""
    try:
        _rebuild_if_due(models)
        return query()
    except MissingTable:
        _check_tables(models)
        _rebuild_if_due(models)
        return query()


def _check_tables(models: ReadModels) -> None:
    """The checks that no trigger can make. What they find goes into the checkpoint."""
    models.recreate_dropped()
    with models.snapshot() as (connection, position):
        projected = sa.select(stored_events.c.topic).where(models.database.position <= position)
        emptied = [
            table.name
            for table, kind in _FIRST_ROW_BY.items()
            if not connection.scalar(sa.select(sa.exists().select_from(table)))
            and connection.scalar(projected.where(any_version_of(kind.topic)).limit(1))
        ]
    if emptied:
        with models.updating() as (_, checkpoint):
            checkpoint.error = checkpoint.error or f"{emptied[0]} is empty"


def _rebuild_if_due(models: ReadModels, progress: Progress = lambda _: None) -> None:
    rebuilds = 0
    while error := models.checkpoint().error:
        if rebuilds == MAX_REBUILDS:
            raise Refusal("store-unavailable", f"The read models can't be rebuilt: {error}.")
        with _one_rebuild_at_a_time:
            if error := models.checkpoint().error:  # unless another thread has just done it
                logger.warning("The read models are rebuilt from the log (%s).", error)
                rebuild(models, progress)
        rebuilds += 1
