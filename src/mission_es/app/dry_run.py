"""The tree that a request with a plan would start, after every check that a real one gets."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mission_es.app import creation
from mission_es.domain import events as e
from mission_es.domain.decide import plan
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import EMBEDDED
from mission_es.domain.view_types import DryRunView, PlanItemView


def preview(
    request: creation.CreateMission,
    kinds: Collection[str],
    home: Path,
    refuse_secrets: Callable[[Sequence[e.Created]], None],
) -> DryRunView:
    """It blocks, and stores nothing."""
    if not request.plan:
        raise Refusal("bad-input", "A dry run shows the tree of a plan; give one.")
    id, *ids = (f"{number:08x}" for number in range(1 + plan.count(request.plan)))
    warning = None
    try:
        created = creation.created_event(request, id, kinds, home)
    except Refusal as refusal:
        named = request.worker or request.command or request.function or request.settings.agent
        if refusal.code != "no-worker" or named or EMBEDDED in kinds:
            raise
        # A plan can be looked at before any agent is installed.
        warning = refusal.message
        created = creation.created_event(
            replace(request, command="true", asked=()), id, kinds, home
        )
    refuse_secrets(creation.with_plan(created, request, ids))
    items = _items(request.plan, in_order=not request.each)
    return {"title": created.root.title, "each": request.each, "items": items, "warning": warning}


def _items(items: Sequence[plan.PlanItem], in_order: bool = True) -> list[PlanItemView]:
    return [
        {
            "title": item.child.title,
            "description": item.child.description,
            "after": list(item.after) if in_order else [],
            "items": _items(item.items),
        }
        for item in items
    ]
