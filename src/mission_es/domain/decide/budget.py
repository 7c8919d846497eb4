"""Limits on what a mission may cost, in money, tokens and time."""

from mission_es.domain import events as e
from mission_es.domain.decide import recovery
from mission_es.domain.quantities import format_duration
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import Budget

MAX_UNMETERED_MS = 8 * 3_600_000
"""How long an agent that reports no usage may work under a limit on cost or tokens."""


def reached_limit(mission: Mission, budget: Budget | None, now: int) -> str | None:
    """A sentence that names the limit which the mission has reached, or None."""
    if budget is None:
        return None
    (cost, tokens), subject = spent(mission), "Its batch" if mission.batch else "It"
    if budget.max_cost is not None and cost >= budget.max_cost:
        return f"{subject} has cost ${cost:.2f}, and the limit is ${budget.max_cost:.2f}."
    if budget.max_tokens is not None and tokens >= budget.max_tokens:
        return f"{subject} has used {tokens:,} tokens, and the limit is {budget.max_tokens:,}."
    if budget.deadline_ms is not None and elapsed_ms(mission, now) >= budget.deadline_ms:
        return f"It has reached its time limit of {format_duration(budget.deadline_ms)}."
    return None


def reached_unmetered_limit(mission: Mission, agent: str) -> str | None:
    """As `reached_limit`, for an agent that no other limit can stop. A deadline replaces this."""
    budget = mission.budget
    if not budget or budget.deadline_ms or not (budget.max_cost or budget.max_tokens):
        return None
    worked_ms = 0
    for node in mission.nodes.values():
        for attempt in node.attempts:
            if node.worker_of(attempt).target != agent or attempt.attached:
                continue
            if attempt.usage:
                return None
            if attempt.ended_at is not None and not attempt.dispatch.review:
                worked_ms += attempt.ended_at - attempt.dispatched_at
    if worked_ms < MAX_UNMETERED_MS:
        return None
    return (
        f"The agent {agent} has worked for {format_duration(worked_ms)} and reports no usage, so "
        "it can go on only under a deadline."
    )


def limits_to_raise(mission: Mission, now: int) -> list[str]:
    """The parts of the budget that must be raised, or set, before the mission can go on."""
    reached = [
        name
        for name, limit in mission.budget or ()
        if reached_limit(mission, Budget(**{name: limit}), now)
    ]
    if mission.paused and mission.paused.cause == "budget" and not reached:
        # Resumed without a deadline, an agent that reports no usage would pause it again at once.
        agents = {n.worker.target for n in mission.nodes.values() if n.worker.kind == "agent"}
        if any(agent and reached_unmetered_limit(mission, agent) for agent in agents):
            return ["deadline_ms"]
    return reached


def cost_left(mission: Mission) -> float | None:
    limit = mission.budget and mission.budget.max_cost
    return round(max(0, limit - spent(mission)[0]), 8) if limit else None


def is_shared(node: Node) -> bool:
    """Whether other workers may be spending from the same budget just now."""
    others = (other for other in node.mission.nodes.values() if other is not node)
    return bool(node.mission.batch) or any(other.status == "running" for other in others)


def spent(mission: Mission) -> tuple[float, int]:
    """The cost and the tokens that count against its budget: its own, or all of its batch's."""
    if not mission.batch:
        return mission.cost or 0, mission.tokens or 0
    members = mission.batch.values()
    return round(sum(m.cost or 0 for m in members), 9), sum(m.tokens or 0 for m in members)


def elapsed_ms(mission: Mission, now: int) -> int:
    """The time that counts against the mission's budget."""
    end = now if mission.halted_at is None else mission.halted_at
    return max(0, end - mission.root.created_at - mission.halted_ms)


def due(mission: Mission) -> int | None:
    """When the time limit will be reached."""
    deadline_ms = mission.budget and mission.budget.deadline_ms
    if not deadline_ms or mission.halted_at is not None:
        return None
    return mission.root.created_at + mission.halted_ms + deadline_ms


def enforce(mission: Mission, now: int) -> list[e.Event]:
    """Pause the mission if it has reached a limit of its budget."""
    reason = reached_limit(mission, mission.budget, now)
    if not reason or mission.root.terminal:
        return []
    if mission.paused:  # an owner may be attached: a shell goes on, but an agent that spends stops
        running = (node for node in mission.nodes.values() if node.status == "running")
        spends = any(node.attempts[-1].usage for node in running)
        return recovery.reclaim_all(mission) if spends else []
    return recovery.pause_mission(mission, e.Paused(cause="budget", reason=reason))
