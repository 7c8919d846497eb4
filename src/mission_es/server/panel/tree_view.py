"""A mission as the tree and the timeline show it, small enough to send ten thousand nodes."""

from itertools import islice

from mission_es.domain import views
from mission_es.domain.quantities import instant
from mission_es.domain.scheduling import admission
from mission_es.domain.state import QUEUED, Mission, Node
from mission_es.domain.text import one_line
from mission_es.domain.world import World
from mission_es.engine.owner_commands import NEXT_IN_LINE
from mission_es.server.owner_api import privacy
from mission_es.server.panel.spans import Round, spans

NOTE = 200
MAX_QUESTIONS = 20


def tree_view(
    world: World, mission: Mission, now: int, viewer: str | None, after: int = 0
) -> views.View:
    """With `after`, only the nodes that may have changed since that position."""
    nodes = mission.nodes.values()
    # Why a node waits changes with other nodes' events.
    next_in_line = set(islice((node for node in nodes if node.status in QUEUED), NEXT_IN_LINE))
    changed = (node for node in nodes if node.position > after or node in next_in_line)
    asking = sorted((mission.nodes[id] for id in mission.asking), key=lambda node: node.order)
    return {
        "mission": views.tree(world, mission, now, ()),
        "version": mission.version,
        "now": now,
        "questions": [_question(node) for node in asking[:MAX_QUESTIONS]],
        "nodes": [_row(world, node, now, viewer) for node in changed],
    }


def state(status: str, cause: str | None) -> str:
    """A status, told apart by what it waits for or failed of where an owner would care."""
    return {"cancelled": "cancelled", "owner": "asking", "paused": "paused"}.get(
        cause or "", status
    )


def _row(world: World, node: Node, now: int, viewer: str | None) -> views.View:
    waiting = admission.waiting_for(world, node, now)
    reason = waiting["reason"] if waiting else None
    queued = None
    if node.status in QUEUED:
        is_memory = waiting and waiting.get("resource") == "memory"
        queued = ("memory" if is_memory else reason or "queued", node.queued_at)
    rounds = [
        Round(each.dispatched_at, each.ended_at, each.outcome, each.dispatch.waited or {})
        for each in node.attempts
    ]
    note = _words(world, waiting, viewer) if waiting else node.failure and node.failure.reason
    return {
        "id": node.id,
        "title": node.title,
        "state": state(node.status, reason or getattr(node.failure, "cause", None)),
        "troubled": node.troubled,
        "parent": node.parents[0].id if node.parents else None,
        "children": [child.id for child in node.children],
        "note": note and one_line(note, NOTE),
        "spans": spans(
            node.mission.root.created_at, node.created_at, rounds, node.ended_at, queued
        ),
    }


def _words(world: World, waiting: admission.Waiting, viewer: str | None) -> str:
    named = {role: world.nodes[waiting[role]] for role in privacy.NAMING if waiting.get(role)}
    strangers = [role for role, node in named.items() if viewer not in (None, node.mission.owner)]
    return admission.in_words(waiting | dict.fromkeys(strangers, privacy.STRANGER))


def _question(node: Node) -> views.View:
    asked = node.question
    assert asked
    return {
        "node": node.id,
        "title": node.title,
        "attempt": asked.attempt,
        "question": asked.question,
        "assumption": asked.assumption,
        "until": instant(asked.until),
    }
