"""The titles of nodes that a page's sentences name by id, such as those of other missions."""

from collections.abc import Sequence

import sqlalchemy as sa
from typing_extensions import TypedDict

from mission_es.domain.text import one_line
from mission_es.projections import tables
from mission_es.projections.queries import Queries
from mission_es.queries.access import may_see_row
from mission_es.queries.panel.tree_view import MAX_NOTE


class NodeTitle(TypedDict):
    title: str
    mission: str


def titles(queries: Queries, owner: str | None, ids: Sequence[str]) -> dict[str, NodeTitle]:
    """By id. One that is unknown, deleted or another owner's is left out."""
    node, mission = tables.nodes.c, tables.missions.c
    query = sa.select(node.id, node.title, node.mission).where(
        node.id.in_(ids),
        node.mission == mission.id,
        ~mission.deleted,
        may_see_row(owner, mission.owner),
    )
    with queries.database.reading() as connection:
        return {
            id: {"title": one_line(title, MAX_NOTE), "mission": root}
            for id, title, root in connection.execute(query)
        }
