"""What must be true of the state between any two decisions.

Tests, the simulator and `mission db verify` check it. Each function yields one sentence for each
violation.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from mission_es.domain import events as e
from mission_es.domain.state import Mission, Node
from mission_es.domain.transitions import ASKING, IN_REVIEW
from mission_es.domain.units import Leases
from mission_es.domain.world import World


def of_mission(mission: Mission) -> Iterator[str]:
    """A sentence for each violation."""
    nodes = list(mission.nodes.values())
    try:
        TopologicalSorter({node: (*node.children, *node.after) for node in nodes}).prepare()
    except CycleError as error:
        yield f"nodes wait on each other in a cycle: {error.args[1]}"
    if mission.unfinished != sum(not node.terminal for node in nodes):
        yield f"mission {mission.id} miscounts its unfinished nodes"
    if mission.workers != sum(node.live is not None for node in nodes):
        yield f"mission {mission.id} miscounts its workers"
    if mission.plan_unapproved and any(node.attempts for node in nodes if node.parents):
        yield f"mission {mission.id} has run a plan that was not approved"
    if mission.root.terminal and mission.unfinished:
        yield f"mission {mission.id} has ended with unfinished nodes"
    if mission.troubled_nodes != {n.id for n in nodes if n.troubled and not n.terminal}:
        yield f"mission {mission.id} has the wrong trouble flags"
    for node in nodes:
        yield from (f"node {node.id} {problem}" for problem in _of_node(node))


def _of_node(node: Node) -> Iterator[str]:
    limits, attempts = node.mission.limits, node.attempts
    awaited = sum(not c.terminal and c not in node.detached for c in node.children)
    if not node.terminal and (
        node.awaited != awaited or (node.status == "blocked") != bool(awaited)
    ):
        yield f"is {node.status} with {awaited} unfinished children"
    if (node.state in IN_REVIEW, node.state in ASKING) != (
        node.proposal is not None,
        node.question is not None,
    ):
        yield f"is {node.state}, which its proposal or question contradicts"
    if node.terminal != (node.result is not None):
        yield "has a result exactly when it should not"
    if (node.status == "running") != bool(attempts and attempts[-1].outcome is None):
        yield f"is {node.status}, which its latest attempt contradicts"
    if any(attempt.alive or attempt.outcome is None for attempt in attempts[:-1]):
        yield "has two live workers"
    if node.status == "running" and node.mission.paused and not attempts[-1].attached:
        yield "runs in a paused mission"
    if attempts and any(first.status != "done" for first in node.after):
        yield "ran before what it runs after"
    if not node.terminal and any(first.status == "failed" for first in node.after):
        yield "waits for a node that has failed"
    if not node.terminal and node.failures >= limits.max_failures:
        yield "goes on past its limit of failures"
    if node.depth > limits.max_depth:
        yield "lies too deep"
    if any(attempt.corrections_read > len(node.corrections) for attempt in attempts):
        yield "has read more corrections than there are"


def of_world(world: World) -> Iterator[str]:
    """What holds across missions."""
    live = [node for node in world.nodes.values() if node.live]
    leases = Leases()
    for node in live:
        if node.unit:
            for other in leases.overlapping(node.unit):
                yield f"nodes {other.id} and {node.id} hold overlapping units"
            leases.add(node, node.unit)
    weights = [n.attempts[-1].weight for n in live if not n.attempts[-1].abandoned]
    if (world.load.weight, world.load.workers) != (round(sum(weights), 6), len(weights)):
        yield "the load differs from what the workers hold"


def of_dispatch(world: World, event: e.Dispatched) -> Iterator[str]:
    """What holds of the world just before a dispatch. Later, measured load may exceed capacity."""
    load, engine = world.load, world.engine
    if load.workers and load.weight + event.weight > engine.capacity + 1e-9:
        yield f"node {event.node} is dispatched beyond the capacity"
    if load.workers >= engine.capacity_config.max_concurrent:
        yield f"node {event.node} is dispatched without a free slot"
    if engine.gate:
        yield f"node {event.node} is dispatched through the closed memory gate"
    node = world.nodes.get(event.node)
    if node and node.unit and any(other.live for other in load.leases.overlapping(node.unit)):
        yield f"node {event.node} is dispatched onto a busy unit"
