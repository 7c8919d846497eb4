"""What the panel must know of a mission to offer only the actions that will be accepted."""

from typing_extensions import TypedDict

from mission_es.domain.decide import budget
from mission_es.domain.state import Mission, Node
from mission_es.domain.text import truncate
from mission_es.domain.values import Permissions

MAX_DESCRIPTION = 4_000


class PlanStep(TypedDict):
    id: str
    title: str
    description: str
    after: list[str]
    steps: list["PlanStep"]
    """An owner's task list may be nested."""


class Steering(TypedDict):
    erased: bool
    cleaned: bool
    plan: list[PlanStep] | None
    """The root's children, while they wait for the owner's approval."""
    reached: list[str]
    """The parts of the budget that must be raised, or set, before it can be resumed."""
    used: dict[str, float]
    """What counts against each part of the budget. In a batch, cost and tokens are shared."""
    limits: dict[str, int]
    permissions: Permissions | None
    """Null for a worker that is no agent."""
    checks: list[str]


def steering(mission: Mission, now: int) -> Steering:
    root, (cost, tokens) = mission.root, budget.spent(mission)
    round_limit_ms = max(root.round_limit_ms or 0, mission.limits.round_limit_ms)
    return {
        "erased": mission.erasure is not None,
        "cleaned": bool(mission.cleaned),
        "plan": _steps(root) if mission.plan_waits else None,
        "reached": budget.limits_to_raise(mission, now),
        "used": {
            "max_cost": cost,
            "max_tokens": tokens,
            "deadline_ms": budget.elapsed_ms(mission, now),
        },
        "limits": mission.limits.model_dump() | {"round_limit_ms": round_limit_ms},
        "permissions": root.worker.permissions if root.worker.kind == "agent" else None,
        "checks": list(root.checks),
    }


def _steps(parent: Node) -> list[PlanStep]:
    return [
        {
            "id": child.id,
            "title": child.title,
            "description": truncate(child.description, MAX_DESCRIPTION, "open the node for all"),
            "after": [first.id for first in child.after],
            "steps": _steps(child),
        }
        for child in parent.waits_on()
    ]
