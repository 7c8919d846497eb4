"""A quick preview of the tree of a large mission that has ended, from the read models.

Folding such a mission's log takes about a second. The preview lacks shared children and the order
of siblings, so the page asks for the exact tree as soon as it has drawn the preview.
"""

import json
from collections import defaultdict

import sqlalchemy as sa

from mission_es.domain.status import node_state
from mission_es.domain.text import one_line
from mission_es.projections import tables
from mission_es.projections.queries import Queries
from mission_es.queries import mission_list
from mission_es.queries.panel.timeline import AttemptTimes, spans
from mission_es.queries.panel.tree_view import MAX_NOTE, TreeRow, TreeView

MIN_NODES = 1_000


def preview(queries: Queries, owner: str | None, id: str) -> TreeView | None:
    """None if the mission is small, or is not one that has ended."""
    mission, node, attempt = tables.missions.c, tables.nodes.c, tables.attempts.c
    wanted = (mission.id == id) & mission.settled & (mission.node_count > MIN_NODES)
    if not (found := mission_list.select(queries, owner, archived=True, where=wanted)):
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
    times, children = defaultdict(list), defaultdict(list)
    for node_id, start, end, outcome, waited in attempts:
        times[node_id].append(
            AttemptTimes(start, end, outcome, json.loads(waited) if waited else {})
        )
    for each in nodes:
        children[each[1]].append(each[0])
    root = next(each for each in nodes if each[0] == id)
    origin = root.created_at
    rows: list[TreeRow] = [
        {
            "id": node_id,
            "title": title,
            "state": node_state(status, cause),
            "troubled": troubled,
            "parent": parent,
            "children": children.get(node_id, ()),
            "note": reason and one_line(reason, MAX_NOTE),
            "spans": spans(origin, created_at, times[node_id], ended_at),
        }
        for node_id, parent, title, status, cause, reason, troubled, created_at, ended_at in nodes
    ]
    return {"mission": found[0], "now": root.ended_at, "questions": [], "nodes": rows, "seen": 0}
