"""An open store, with the look-ups on which the reads in `queries/` build. It needs no engine."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from mission_es.domain import text, visibility
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.world import World
from mission_es.projections import repair, tables
from mission_es.projections.capacity import CapacityHistory
from mission_es.projections.read_models import ENGINE_GONE, Checkpoint, ReadModels
from mission_es.store import schema
from mission_es.store.connection import connect
from mission_es.store.database import Database
from mission_es.store.event_store import EventStore


class Queries:
    """Answers are as current as the read models, which `open` and the engine bring up to date."""

    def __init__(self, database: Database, in_engine: bool = False) -> None:
        self.database, self._in_engine = database, in_engine
        self.log = EventStore(database)
        self.read_models = ReadModels(self.log)
        self.capacity = CapacityHistory(self.log)

    @classmethod
    def open(cls, url: str | None, home: Path) -> Self:
        database = connect(url, home)
        schema.prepare(database, upgrade=False)
        self = cls(database)
        self.catch_up()
        return self

    def catch_up(self) -> None:
        """Bring the read models up to the end of the log, rebuilding them if they lost rows."""
        repair.catch_up(self.read_models)
        if self.database.is_local:
            self._note_dead_engine()

    def _note_dead_engine(self) -> None:
        """Tell the SQL views that the engine died. On SQLite they can't see its lock."""
        head = self.log.head()  # first, so that an engine which starts now comes after it
        if self.database.has_writer() or not World(self.log.engine_stream(head)).engine.running:
            return
        with self.database.writing() as connection:
            self.read_models.save_checkpoint(connection, ENGINE_GONE, Checkpoint(head))

    def stopped_since(self) -> int | None:
        """If no engine is alive: the time of the log's last event, after which nothing ran."""
        if self._in_engine or self.database.has_writer():
            return None
        return self.log.time_at(head) if (head := self.log.head()) else None

    def close(self) -> None:
        self.database.close()

    def locate(self, prefix: str, owner: str | None = None) -> tuple[str, str]:
        """The ids of the mission and of the one node that begins with `prefix`."""
        prefix = text.one_line(text.required(prefix, "id"), 40).lower()
        node, mission = tables.nodes.c, tables.missions.c
        query = sa.select(node.mission, node.id).where(node.id >= prefix, node.id < prefix + "~")
        if owner is not None:  # another owner's whole id is found, for the caller to refuse
            owned = sa.exists().where(mission.id == node.mission, mission.owner == owner)
            query = query.where(owned | (node.id == prefix))
        with self.database.reading() as connection:
            found = connection.execute(query.order_by(node.id).limit(6)).all()
        if not found:
            raise Refusal(
                "not-found", f"No mission or node has the id {prefix}; see `mission list`."
            )
        if len(found) > 1:
            ids = ", ".join(id for _, id in found[:5]) + (" and more" if len(found) > 5 else "")
            raise Refusal("ambiguous-id", f"The id {prefix} could be {ids}; type more of it.")
        return found[0].mission, found[0].id

    def existing_ids(self, ids: Collection[str]) -> set[str]:
        """Those of the ids that belong to a node."""
        id = tables.nodes.c.id
        with self.database.reading() as connection:
            return set(connection.scalars(sa.select(id).where(self.database.one_of(id, ids))))

    def node(
        self, id: str, owner: str | None = None, position: int | None = None
    ) -> tuple[World, Node]:
        """A node as of a position, with as much of the world as explains its mission's waits."""
        mission, id = self.locate(id, owner)
        position = self.read_models.position() if position is None else position
        world = World(self.log.streams([mission], position))
        if id not in world.nodes:
            raise Refusal("not-found", f"{id} did not exist yet at position {position}.")
        visibility.require_access(world.missions[mission], owner)
        if any(node.status in QUEUED for node in world.nodes.values()):
            world = self.read_models.world(position, also=[mission])
        return world, world.nodes[id]

    def mission_by_request_key(self, owner: str, request_key: str) -> str | None:
        """The mission that was created under an idempotency key."""
        mission = tables.missions.c
        query = sa.select(mission.id).where(
            mission.request_key == request_key, mission.owner == owner
        )
        with self.database.reading() as connection:
            return connection.scalars(query).first()
