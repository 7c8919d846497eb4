"""Turning a requested piece of work into a new node: checked, repaired and clamped."""

import math
from collections.abc import Mapping

from mission_es.domain import quantities, text, units
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.values import Limits, NewNode, Unit, WorkerSpec

MAX_WEIGHT = 64
AGENT_WEIGHT = 0.25
"""A coding agent mostly waits on its model."""


def title_and_description(child: Child) -> tuple[str, str]:
    return (
        text.required(child.title, "title", text.MAX_TITLE),
        text.required(child.description, "description"),
    )


def create(
    id: str,
    child: Child,
    worker: WorkerSpec,
    limits: Limits,
    directory: str,
    *,
    parent_unit: Unit | None = None,
    after: tuple[str, ...] = (),
    own_worker: bool = False,
) -> NewNode:
    title, description = title_and_description(child)
    return NewNode(
        id=id,
        title=title,
        description=description,
        context=text.optional(child.context, "context"),
        unit=parent_unit if child.unit is None else units.resolve(child.unit, directory),
        weight=_weight(child.weight, worker),
        round_limit_ms=_round_limit_ms(child.round_limit, limits),
        after=after,
        worker=worker if own_worker else None,
    )


def worker_for(
    child: Child, worker: WorkerSpec, profiles: Mapping[str, WorkerSpec] | None
) -> WorkerSpec:
    """The parent's `worker`, or the profile that the child names."""
    profiles = profiles or {}
    if child.profile:
        if child.profile not in profiles:
            raise Refusal(
                "no-worker",
                f"There is no profile {child.profile!r:.60}; leave it out, or choose from: "
                f"{', '.join(profiles) or 'none'}.",
            )
        # Naming a profile neither widens permissions nor sheds a check.
        profile = profiles[child.profile]
        checks = tuple(dict.fromkeys((*worker.checks, *profile.checks)))
        worker = profile.model_copy(update={"permissions": worker.permissions, "checks": checks})
    return worker


def _weight(declared: object, worker: WorkerSpec) -> float:
    if declared is None:
        return AGENT_WEIGHT if worker.kind == "agent" else 1
    if not isinstance(declared, int | float) or declared != declared:
        raise Refusal("bad-input", f"The weight must be a number of cores, not {declared!r:.60}.")
    # In quarters, which add up exactly and keep the number of distinct weights small.
    return math.ceil(4 * min(max(declared, 1), MAX_WEIGHT)) / 4


def _round_limit_ms(declared: object, limits: Limits) -> int | None:
    if declared is None:
        return None
    if isinstance(declared, int | float) and not isinstance(declared, bool):
        declared = min(max(declared, 0), limits.longest_round_ms / 1000)
    try:
        declared_ms = quantities.milliseconds(declared)
    except ValueError as error:
        raise Refusal("bad-input", f"The round limit {error}.") from None
    return max(min(declared_ms, limits.longest_round_ms), limits.round_limit_ms)
