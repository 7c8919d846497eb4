"""The first sight of a large mission that has ended, from the read models.

Its log takes about a second to fold. The sketch lacks shared children, and the order in which
siblings were given, so the page asks for the real scene as soon as it has drawn this one.
"""

import json
from collections import defaultdict

import sqlalchemy as sa

from mission_es.domain.text import one_line
from mission_es.domain.views import View
from mission_es.projections import tables
from mission_es.projections.queries import Queries
from mission_es.server.panel.spans import Round, spans
from mission_es.server.panel.tree_view import NOTE, state

LARGE = 1_000


def sketch(queries: Queries, owner: str | None, id: str) -> View | None:
    """None if the mission is small, or is not one that has ended."""
    mission, node, attempt = tables.missions.c, tables.nodes.c, tables.attempts.c
    wanted = (mission.id == id) & mission.settled & (mission.node_count > LARGE)
    if not (found := queries.missions(owner, archived=True, where=wanted)):
        return None
    own = node.mission == id
    columns = (node.id, node.parent, node.title, node.status, node.cause, node.reason)
    of_nodes = sa.select(*columns, node.troubled, node.created_at, node.ended_at).where(own)
    of_attempts = (
        sa.select(attempt.node, attempt.dispatched_at, attempt.ended_at, attempt.outcome)
        .add_columns(attempt.waited)
        .where(attempt.node.in_(sa.select(node.id).where(own)))
        .order_by(attempt.node, attempt.number)
    )
    with queries.database.reading() as connection:
        nodes = connection.execute(of_nodes.order_by(node.created_at, node.title)).all()
        attempts = connection.execute(of_attempts).all()
    rounds, children = defaultdict(list), defaultdict(list)
    for whose, start, end, outcome, waited in attempts:
        rounds[whose].append(Round(start, end, outcome, json.loads(waited) if waited else {}))
    for each in nodes:
        children[each[1]].append(each[0])
    root = next(each for each in nodes if each[0] == id)
    origin = root.created_at
    rows = [
        {
            "id": whose,
            "title": title,
            "state": state(status, cause),
            "troubled": troubled,
            "parent": parent,
            "children": children.get(whose, ()),
            "note": reason and one_line(reason, NOTE),
            "spans": spans(origin, created_at, rounds[whose], ended_at),
        }
        for whose, parent, title, status, cause, reason, troubled, created_at, ended_at in nodes
    ]
    return {"mission": found[0], "now": root.ended_at, "questions": [], "nodes": rows, "seen": 0}
