"""Owners share a machine, but none learns of another's missions."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import sqlalchemy as sa

from mission_es.app.engine import Engine
from mission_es.domain.refusal import Refusal
from mission_es.domain.scheduling.admission import NAMING as NAMING
from mission_es.domain.scheduling.admission import STRANGER as STRANGER
from mission_es.domain.text import one_line
from mission_es.domain.views import View
from mission_es.projections import tables
from mission_es.projections.queries import Queries

T = TypeVar("T")


async def check_own(engine: Engine, id: str, owner: str) -> None:
    """Another owner's id gets the very answer that an unknown one gets."""

    def is_own(queries: Queries) -> bool:
        try:
            return bool(_own(queries, [queries.locate(id, owner)[1]], owner))
        except Refusal as refusal:
            if refusal.code != "not-found":
                raise
            return False

    node = engine.runtime.world.nodes.get(id)
    if not (node and node.mission.owner == owner) and not await engine.query(is_own):
        raise Refusal(
            "not-found", f"No mission or node has the id {one_line(id, 40)}; see `mission list`."
        )


async def discreet(engine: Engine, answer: T, owner: str | None) -> T:
    """The answer, with other owners' nodes taken out of its waiting reasons."""
    if owner is None or not isinstance(answer, dict):
        return answer
    named = [(reason, field) for reason in _reasons(answer) for field in NAMING if field in reason]
    strangers = await _strangers(engine, {reason[field] for reason, field in named} - {None}, owner)
    for reason, field in named:
        if (id := reason[field]) in strangers:
            reason[field] = None
            with suppress(KeyError):
                reason["words"] = reason["words"].replace(id, STRANGER)
    return answer


async def load(engine: Engine, owner: str | None) -> View:
    """An owner sees how full the machine is, since that is why they wait, and their own queue."""
    view = await engine.load()
    if owner is None:
        return view
    strangers = await _strangers(engine, view["reserved_by"], owner)
    return view | {
        "queued": sum(n.mission.owner == owner for n in engine.runtime.dispatcher.queue.tickets),
        "reserved_by": [id for id in view["reserved_by"] if id not in strangers],
        "outages": [outage | {"detail": ""} for outage in view["outages"]],
    }


def _reasons(answer: dict[str, Any]) -> Iterator[View]:
    nodes = answer.get("nodes")
    for view in (answer, answer.get("origin"), *(nodes if isinstance(nodes, list) else ())):
        if isinstance(view, dict) and isinstance(view.get("waiting_for"), dict):
            yield view["waiting_for"]


async def _strangers(engine: Engine, ids: Collection[str], owner: str) -> set[str]:
    nodes = engine.runtime.world.nodes
    own = {id for id in ids if id in nodes and nodes[id].mission.owner == owner}
    if settled := [id for id in ids if id not in nodes]:
        own |= await engine.query(lambda queries: _own(queries, settled, owner))
    return set(ids) - own


def _own(queries: Queries, ids: Collection[str], owner: str) -> set[str]:
    node, mission = tables.nodes.c, tables.missions.c
    query = sa.select(node.id).where(
        node.id.in_(ids), mission.id == node.mission, mission.owner == owner
    )
    with queries.database.reading() as connection:
        return set(connection.scalars(query))
