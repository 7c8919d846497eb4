"""The fold's steps for the events that add nodes to a mission."""

from collections.abc import Iterable, Sequence

from mission_es.domain import events as e
from mission_es.domain.evolve.endings import finish_round, park
from mission_es.domain.evolve.settings import assign_workers
from mission_es.domain.evolve.steps import Touched, move, on
from mission_es.domain.state import (
    Correction,
    Mission,
    Node,
    walk,
)
from mission_es.domain.values import NewNode, PlannedNode, Reuse


def _add_node(mission: Mission, new: NewNode, parent: Node | None, order: int, at: int) -> Node:
    new.compact()  # it stays in memory as a part of the event that has it
    node = mission.nodes[new.id] = Node(
        new.id,
        mission,
        order,
        new.title,
        new.description,
        (new.context,) if new.context else (),
        new.unit,
        new.weight,
        new.round_limit_ms,
        new.worker or (parent.worker if parent else mission.created.worker),
        parent.depth + 1 if parent else 1,
        at,
        at,
        (parent,) if parent else (),
        parent.corrections if parent else (),
        parent.attempts[-1] if parent and parent.attempts else None,
    )
    mission.unfinished += 1
    return node


def _reuse(parent: Node, reuse: Reuse) -> Node:
    child = parent.mission.nodes[reuse.reused]
    if reuse.context and reuse.context not in child.contexts:
        child.contexts += (reuse.context,)
    if parent not in child.parents:
        child.parents += (parent,)
    parent.detached = tuple(other for other in parent.detached if other is not child)
    return child


def propagate_corrections(tops: Iterable[Node], corrections: Sequence[Correction]) -> list[Node]:
    """Give the corrections to these nodes and all below them, and return those nodes."""
    below = list(walk(tops, lambda node: node.children)) if corrections else []
    for node in below:
        node.corrections += tuple(c for c in corrections if c not in node.corrections)
    return below


def count_awaited(node: Node, at: int) -> None:
    """Recount the children that the node waits for, and block or unblock it accordingly."""
    node.awaited = sum(not c.terminal and c not in node.detached for c in node.children)
    if node.awaited and node.status != "blocked":
        move(node, "children-pending", at)
    elif not node.awaited and node.status == "blocked":
        move(node, "children-ended", at)


@on(e.Created)
def _created(mission: Mission, event: e.Created, record: e.Record) -> Touched:
    nodes = [_add_node(mission, event.root, None, record.position << 16, record.at)]
    if event.plan:
        nodes += _add_plan(mission, event.plan, record)
    if event.approve_plan:
        mission.plan_unapproved = True
        assign_workers(mission, event.worker.target)
    return nodes


def _add_plan(mission: Mission, plan: Sequence[PlannedNode], record: e.Record) -> list[Node]:
    nodes, children = [], dict[Node, list[Node]]()
    for index, item in enumerate(plan, 1):
        parent = mission.nodes[item.parent]
        nodes.append(
            _add_node(mission, item.node, parent, (record.position << 16) + index, record.at)
        )
        children.setdefault(parent, []).append(nodes[-1])
    for node, item in zip(nodes, plan, strict=True):
        _run_after(node, item.node)
    for parent, below in children.items():
        parent.children = tuple(below)
        count_awaited(parent, record.at)
    return nodes


def _run_after(node: Node, new: NewNode) -> None:
    node.after = tuple(node.mission.nodes[other] for other in new.after)
    for prerequisite in node.after:
        prerequisite.followers += (node,)


@on(e.ReviewRequested)
def _review_requested(mission: Mission, event: e.ReviewRequested, record: e.Record) -> Touched:
    root, _ = finish_round(mission, event, record, "decomposed")
    reviewer = _add_node(mission, event.reviewer, root, record.position << 16, record.at)
    root.children += (reviewer,)
    mission.reviews, mission.review_request = (*mission.reviews, reviewer), event
    count_awaited(root, record.at)
    return [root, reviewer]


@on(e.Decomposed)
def _decomposed(mission: Mission, event: e.Decomposed, record: e.Record) -> Touched:
    node, attempt = finish_round(mission, event, record, "decomposed")
    park(node, attempt)
    children = [
        _add_node(mission, child, node, (record.position << 16) + index, record.at)
        if isinstance(child, NewNode)
        else _reuse(node, child)
        for index, child in enumerate(event.children)
    ]
    for child, new in zip(children, event.children, strict=True):
        if isinstance(new, NewNode) and new.after:
            _run_after(child, new)
    node.children = tuple(dict.fromkeys((*node.children, *children)))
    count_awaited(node, record.at)
    reused = (child for child in children if child.created_by is not attempt)
    return [node, *children, *propagate_corrections(reused, node.corrections)]
