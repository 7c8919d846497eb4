"""Whether a node may run now, and if not, why not.

The oldest queued node of any mission goes first. Running weights stay within the capacity, and a
node that is heavier than that runs alone. One that doesn't fit is passed by lighter ones, until it
has waited `reserve_after` and reserves the machine. Nodes with overlapping units never run
together, and a node keeps its unit while its unmerged edits wait.
"""

from typing import Any

from mission_es.domain import events as e
from mission_es.domain import units
from mission_es.domain.prompts import continuation
from mission_es.domain.quantities import instant
from mission_es.domain.refusal import Code, Refusal
from mission_es.domain.state import QUEUED, Node
from mission_es.domain.values import Outage, Unit, WorkerSpec
from mission_es.domain.world import World

Waiting = dict[str, Any]
"""Why a node waits: its `reason`, and the details that belong to that reason."""


def waiting_for(world: World, node: Node, now: int) -> Waiting | None:
    """Why a queued node isn't running. Every dispatch passes this one check."""
    if node.status not in QUEUED:
        return None
    return (
        own_reason(world, node, now)
        or (_unit_busy(world, node) if node.unit else None)
        or _memory_short(world)
        or (_behind_reservation(world, node, now) if world.load.reservers else None)
        or capacity_reason(world, node.round_weight)
    )


def own_reason(world: World, node: Node, now: int) -> Waiting | None:
    """A reason for which the node would wait even if nothing else were running."""
    if (paused := node.mission.paused) and not node.attach_wanted:
        return {"reason": "paused", "cause": paused.cause, "detail": paused.reason}
    if asked := node.question:
        return {"reason": "owner", "question": asked.question, "until": instant(node.answer_by)}
    if node.after and (unmet := [other.id for other in node.after if other.status != "done"]):
        return {"reason": "after", "nodes": unmet}
    if node.live:
        return {"reason": "stopping", "node": node.id}
    if node.mission.created.workspace and node.created_by and node.created_by.alive:
        # What the parent did before it split is saved when its worker ends.
        return {"reason": "stopping", "node": node.parents[0].id}
    if node.cooldown_until is not None and now < node.cooldown_until:
        return {"reason": "cooldown", "until": instant(node.cooldown_until)}
    if node.worker_kind not in world.engine.kinds:
        return {"reason": "worker", "kind": node.worker_kind}
    return _provider_paused(world, node, now) if world.engine.outages else None


def _is_usable(world: World, provider: str | None, now: int) -> bool:
    """It has no outage, or its pause is over and no other node is trying it yet."""
    outage = world.engine.outages.get(provider or "")
    return outage is None or (now >= outage.until and probing_node(world, outage) is None)


def fallback_for(world: World, node: Node, now: int) -> WorkerSpec | None:
    """The agent that takes a queued node's next round, if its own provider is paused."""
    fallbacks = node.mission.created.fallback
    if not fallbacks or _is_usable(world, node.provider, now):
        return None
    return next((spec for spec in fallbacks if _is_usable(world, spec.provider, now)), None)


def _provider_paused(world: World, node: Node, now: int) -> Waiting | None:
    if _is_usable(world, node.provider, now) or fallback_for(world, node, now):
        return None
    outage = world.engine.outages[node.provider or ""]
    prober = probing_node(world, outage)
    return {
        "reason": "provider",
        "provider": outage.provider,
        "kind": outage.kind,
        "detail": outage.detail,
        "until": instant(outage.until),
        "probe": prober,
    }


def probing_node(world: World, outage: Outage) -> str | None:
    """The id of the one node that is trying a paused provider again, while the others wait."""
    for node in world.load.holders:
        late = node.attempts[-1].dispatched_at >= outage.until
        if late and node.status == "running" and node.provider == outage.provider:
            return node.id
    return None


def _unit_busy(world: World, node: Node) -> Waiting | None:
    for path in units.paths(needed_unit(world, node)):
        if holder := next(world.load.leases.overlapping(path), None):
            unit = units.shown(path, node.mission.created.directory)
            return {"reason": "unit", "unit": unit, "holder": holder.id}
    return None


def needed_unit(world: World, node: Node) -> Unit | None:
    """The unit that a queued node has to get. None if it has kept it since its last round."""
    return None if node in world.load.keepers else node.unit


def _memory_short(world: World) -> Waiting | None:
    if gate := world.engine.gate:
        return _capacity("memory", world.engine.capacity_config.memory_floor, gate.free_memory)
    return None


def reservations(world: World, now: int) -> list[tuple[Node, Unit | None]]:
    """The reservations in force, longest wait first, each as a node and what it reserves.

    A node whose unit is busy reserves that unit. Any other reserves the whole machine, which is
    given as None and ends the list, since no later node may run before it.
    """
    found: list[tuple[Node, Unit | None]] = []
    for node in world.load.reservers:
        if own_reason(world, node, now) or _behind_abandoned(world, node):
            continue
        needed = needed_unit(world, node)
        reserved_by_earlier = needed and any(
            unit and units.overlap(unit, needed) for _, unit in found
        )
        if not reserved_by_earlier and not _unit_busy(world, node):
            return [*found, (node, None)]
        found.append((node, node.unit))
    return found


def _behind_abandoned(world: World, node: Node) -> bool:
    """Holding others back would not free a unit whose worker can't be stopped."""
    holders = world.load.leases.overlapping(node.unit) if node.unit else ()
    return any(holder.attempts[-1].abandoned for holder in holders)


def _behind_reservation(world: World, node: Node, now: int) -> Waiting | None:
    for reserver, unit in reservations(world, now):
        if reserver is node:
            break
        if unit is None or ((needed := needed_unit(world, node)) and units.overlap(unit, needed)):
            return {"reason": "aging", "reserved_by": reserver.id}
    return None


def capacity_reason(world: World, weight: float) -> Waiting | None:
    """Why a node of this weight doesn't fit now: too few cores or no free slot. None if it fits."""
    load, engine = world.load, world.engine
    if not load.workers:
        return None  # so a node heavier than the machine runs, alone
    if load.weight + weight > engine.capacity + 1e-9:
        return _capacity("cpu", weight, max(0, round(engine.capacity - load.weight, 6)))
    if load.workers >= engine.capacity_config.max_concurrent:
        return {"reason": "slot", "limit": engine.capacity_config.max_concurrent}
    return None


def _capacity(resource: str, needed: float, available: float | None) -> Waiting:
    return {"reason": "capacity", "resource": resource, "needed": needed, "available": available}


_CODES: dict[str, Code] = {
    "unit": "unit-busy",
    "capacity": "capacity-busy",
    "slot": "capacity-busy",
    "aging": "capacity-busy",
}


def dispatch(
    world: World, node: Node, now: int, waited: dict[str, int] | None = None
) -> list[e.Event]:
    """Bind a node to its next worker: a woken conversation, a fresh one, or a review."""
    if node.status not in QUEUED:
        raise Refusal("not-dispatchable", f"Node {node.id} is {node.status}, not queued.")
    if waiting := waiting_for(world, node, now):
        code = _CODES.get(waiting["reason"], "not-dispatchable")
        raise Refusal(code, f"Node {node.id} can't run yet: {in_words(waiting)}.")
    review = node.proposal is not None
    fallback = fallback_for(world, node, now)
    return [
        e.Dispatched(
            node=node.id,
            attempt=len(node.attempts) + 1,
            weight=node.round_weight,
            load=world.load.weight,
            capacity=world.engine.capacity,
            waited=waited or None,
            conversation=None if review else continuation.conversation_to_wake(node, fallback),
            review=review or None,
            fallback=fallback,
        )
    ]


_WORDS = {
    "paused": "the mission is paused",
    "owner": "it waits for the owner's answer until {until}",
    "after": "it runs after {nodes}",
    "stopping": "the last worker of {node} has not ended yet",
    "cooldown": "it cools down until {until}",
    "worker": "this engine has no worker of the kind {kind}",
    "provider": "{provider} is paused ({kind}) until {until}",
    "probe": "{provider} was paused ({kind}), and {probe} is trying it first",
    "unit": "{holder} holds a unit that overlaps {unit}",
    "aging": "{reserved_by} has waited longer and goes first",
    "slot": "all {limit} worker slots are taken",
    "cpu": "it needs {needed:g} of the cores and {available:g} are free",
    "memory": "free memory is below the floor, or unknown",
}


def in_words(waiting: Waiting) -> str:
    """A waiting reason as a clause, for any display."""
    key: str = "probe" if waiting.get("probe") else waiting.get("resource") or waiting["reason"]
    return _WORDS[key].format_map(waiting | {"nodes": ", ".join(waiting.get("nodes", ()))})
