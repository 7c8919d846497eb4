"""Questions to a store. They need no engine, and start nothing."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from mission_es.domain import text, views
from mission_es.domain.decide import owner as owners
from mission_es.domain.quantities import instant
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED, TERMINAL, Node
from mission_es.domain.world import World
from mission_es.projections import tables
from mission_es.projections.capacity import Capacity
from mission_es.projections.read_models import ReadModels
from mission_es.store import schema
from mission_es.store.database import Database, connect
from mission_es.store.event_store import EventStore

_INTERNAL = {"settled", "first_position", "request_key"}


class Queries:
    """Answers are as current as the read models: `Queries.open` and the engine see to that."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.log = EventStore(database)
        self.read_models = ReadModels(self.log)
        self.capacity = Capacity(self.log)

    @classmethod
    def open(cls, url: str | None, home: Path) -> Self:
        database = connect(url, home)
        schema.prepare(database, upgrade=False)
        self = cls(database)
        self.read_models.catch_up()
        return self

    def close(self) -> None:
        self.database.close()

    def locate(self, prefix: str, owner: str | None = None) -> tuple[str, str]:
        """The ids of the mission and of the one node that begins with `prefix`."""
        prefix = text.one_line(text.required(prefix, "id"), 40).lower()
        node, mission = tables.nodes.c, tables.missions.c
        query = sa.select(node.mission, node.id).where(node.id >= prefix, node.id < prefix + "~")
        if owner is not None:  # a whole id goes on to be refused as another owner's
            theirs = sa.exists().where(mission.id == node.mission, mission.owner == owner)
            query = query.where(theirs | (node.id == prefix))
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

    def known(self, ids: Collection[str]) -> set[str]:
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
        owners.authorise(world.missions[mission], owner)
        if any(node.status in QUEUED for node in world.nodes.values()):
            world = self.read_models.world(position, also=[mission])
        return world, world.nodes[id]

    def show(self, id: str, owner: str | None = None, position: int | None = None) -> views.View:
        world, node = self.node(id, owner, position)
        owners.visible(node.mission)
        return views.tree(world, node.mission, world.at)

    def missions(
        self,
        owner: str | None = None,
        *,
        archived: bool = False,
        where: sa.ColumnElement[bool] | None = None,
        limit: int | None = None,
    ) -> list[views.View]:
        """Newest first. Archived ones only if asked for; deleted ones never."""
        mission = tables.missions.c
        query = sa.select(*(column for column in mission if column.name not in _INTERNAL))
        query = query.where(self._visible(owner, archived), sa.true() if where is None else where)
        with self.database.reading() as connection:
            found = connection.execute(query.order_by(mission.first_position.desc()).limit(limit))
            names = list(map(str, found.keys()))  # SQLAlchemy's own kind is slow to serialise
            listed = [dict(zip(names, row, strict=True)) for row in found.all()]
        for view in listed:
            view["created_at"] = instant(view["created_at"])
            view["ended_at"] = view["ended_at"] and instant(view["ended_at"])
        return listed

    def summary(self, owner: str | None = None) -> views.View:
        """How many missions are unfinished, which ended unread, and the progress line."""
        mission = tables.missions.c
        query = sa.select(mission.id, mission.status, mission.had_trouble)
        query = query.where(self._visible(owner, False), ~mission.read)
        with self.database.reading() as connection:
            found = connection.execute(query.order_by(mission.first_position)).all()
        unread = [row.id for row in found if row.status in TERMINAL]
        unfinished, trouble = len(found) - len(unread), any(row.had_trouble for row in found)
        line = views.progress_line(unfinished, unread, trouble)
        return {"unfinished": unfinished, "unread": unread, "had_trouble": trouble, "line": line}

    def requested(self, owner: str, request_key: str) -> str | None:
        """The mission that was created under an idempotency key."""
        mission = tables.missions.c
        query = sa.select(mission.id).where(
            mission.request_key == request_key, mission.owner == owner
        )
        with self.database.reading() as connection:
            return connection.scalars(query).first()

    def owners(self) -> list[str]:
        query = sa.select(tables.missions.c.owner).where(self._visible(None, True)).distinct()
        with self.database.reading() as connection:
            return sorted(connection.scalars(query))

    @staticmethod
    def _visible(owner: str | None, archived: bool) -> sa.ColumnElement[bool]:
        mission = tables.missions.c
        return sa.and_(
            ~mission.deleted,
            sa.true() if archived else ~mission.archived,
            sa.true() if owner is None else mission.owner == owner,
        )
