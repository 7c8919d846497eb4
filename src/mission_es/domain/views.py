"""Missions and nodes as plain JSON data: the one shape that every interface shows."""

from collections.abc import Iterable
from typing import Any

from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import recovery
from mission_es.domain.durations import durations
from mission_es.domain.prompts import continuation
from mission_es.domain.quantities import instant
from mission_es.domain.scheduling import admission, units
from mission_es.domain.state import Mission, Node
from mission_es.domain.world import World

View = dict[str, Any]


def inline_result(node: Node) -> str | None:
    """A result as lists and trees show it: a long one as its head, and where the rest is."""
    if node.result is None:
        return None
    hint = f"read it whole with `mission result {node.id}`"
    return text.truncate(node.result, node.mission.limits.inline_result, hint)


def summary(mission: Mission) -> View:
    """A mission without its nodes."""
    root = mission.root
    return {
        "id": mission.id,
        "title": root.title,
        "status": root.status,
        "result": inline_result(root),
        "troubled": mission.troubled,
        "had_trouble": mission.had_trouble,
        "paused": mission.paused.reason if mission.paused else None,
        "questions": len(mission.asking),
        "owner": mission.owner,
        "worker": root.worker.label,
        "directory": mission.created.directory,
        "node_count": len(mission.nodes),
        "unfinished": mission.unfinished,
        "tokens": mission.tokens,
        "cost": mission.cost,
        "read": mission.read,
        "archived": mission.archived,
        "deleted": mission.deleted,
        "created_at": instant(root.created_at),
        "ended_at": None if root.ended_at is None else instant(root.ended_at),
        "position": mission.last_position,
        **durations(root)._asdict(),
    }


def tree(world: World, mission: Mission, now: int, nodes: Iterable[Node] | None = None) -> View:
    """A mission with its nodes, or with some of them."""
    return summary(mission) | {
        "branch": mission.branch,
        "budget": mission.budget and mission.budget.model_dump(),
        "nodes": [
            node_view(world, node, now)
            for node in (mission.nodes.values() if nodes is None else nodes)
        ],
    }


def node_view(world: World, node: Node, now: int) -> View:
    asked, waiting = node.question, admission.waiting_for(world, node, now)
    return {
        "id": node.id,
        "title": node.title,
        "status": node.status,
        "result": inline_result(node),
        "children": [child.id for child in node.children],
        "parents": [parent.id for parent in node.parents],
        "after": [first.id for first in node.after],
        "depth": node.depth,
        "unit": _unit(node),
        "weight": node.weight,
        "attempts": len(node.attempts),
        "failures": node.failures,
        "stalls": node.stalls,
        "hangs": node.hangs,
        "spawn_failures": node.spawn_failures,
        "troubled": node.troubled,
        "last_problem": _last_problem(node),
        "waiting_for": waiting and waiting | {"words": admission.in_words(waiting)},
        "question": asked and asked.model_dump(include={"question", "assumption"}),
        **durations(node)._asdict(),
    }


def _unit(node: Node) -> str | None:
    return node.unit and units.shown(node.unit, node.mission.created.directory)


def _last_problem(node: Node) -> str | None:
    """How the latest round that ended was taken back, while the node is unfinished."""
    if node.terminal:
        return None
    ending = next((a.ending for a in reversed(node.attempts) if a.ending), None)
    if not isinstance(ending, e.Reclaimed):
        return None
    return f"Attempt {ending.attempt} {recovery.how_it_ended(ending)}"


def task(node: Node) -> View:
    """A node with nothing cut, as workers read it."""
    return {
        "id": node.id,
        "mission": node.mission.id,
        "title": node.title,
        "description": node.description,
        "context": "\n".join(node.contexts) or None,
        "status": node.status,
        "result": node.result,
        "unit": _unit(node),
        "weight": node.weight,
        "depth": node.depth,
        "attempt": len(node.attempts),
        "notes": [note.text for note in node.notes],
        "corrections": [correction.text for correction in node.corrections],
        "answers": [{"question": a.question, "answer": b.text} for a, b in node.answers],
        "children": [_conclusion(child) for child in continuation.conclusions(node)],
        "after": [_conclusion(first) for first in node.after],
        "limits": {
            "max_children": node.mission.limits.max_children,
            "max_depth": node.mission.limits.max_depth,
            "nodes_left": node.mission.limits.max_nodes - len(node.mission.nodes),
        },
    }


def _conclusion(node: Node) -> View:
    return {"id": node.id, "title": node.title, "status": node.status, "result": node.result}


def event_view(record: e.Record) -> View:
    """An event as `mission log` prints it."""
    return {
        "position": record.position,
        "type": record.event.name,
        "at": instant(record.at),
        "stream": record.stream,
        "version": record.version,
        **record.event.model_dump(mode="json", exclude_none=True),
    }


def load_view(world: World) -> View:
    machine, load = world.machine, world.load
    return {
        "capacity": machine.capacity,
        "used": load.weight,
        "workers": load.workers,
        "max_concurrent": machine.room.max_concurrent,
        "memory_gate": "closed" if machine.gate else "open",
        "reserved_by": [node.id for node in load.reservers],
        "outages": [
            outage.model_dump() | {"until": instant(outage.until)}
            for outage in machine.outages.values()
        ],
    }


def progress_line(unfinished: int, unread: list[str], trouble: bool) -> str:
    """One line for an owning agent. It names no node, and is worded to stay true when read late."""
    parts = [f"{unfinished} unfinished"]
    if unread:
        more = f" and {len(unread) - 10} more" if len(unread) > 10 else ""
        parts.append(f"ended and unread: {', '.join(unread[:10])}{more}")
    if trouble:
        parts.append("at least one has had trouble")
    return f"Your missions as of this call: {'; '.join(parts)}."
