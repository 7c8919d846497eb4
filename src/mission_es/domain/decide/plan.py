"""A mission's plan: the owner's own list as its first nodes, and the approval of a worker's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import new_node
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Mission, Node
from mission_es.domain.values import NewNode, PlannedNode, WorkerSpec

NO_PLAN = "none"
"""In place of a plan's identity: the caller saw no plan waiting."""


@dataclass(slots=True)
class PlanItem:
    """One item of the owner's list."""

    child: Child
    items: list["PlanItem"] = field(default_factory=list)
    after: Sequence[int] = ()
    """The siblings that must be done first, by their place in the list. Titles may repeat."""


def count(items: Sequence[PlanItem]) -> int:
    return sum(1 + count(item.items) for item in items)


def nodes(
    created: e.Created, items: Sequence[PlanItem], new_id: Callable[[], str]
) -> tuple[PlannedNode, ...]:
    """The nodes below a new mission's root, each parent before its children."""
    limits = created.limits

    def below(
        parent: NewNode, inherited: WorkerSpec, items: Sequence[PlanItem], depth: int
    ) -> Iterator[PlannedNode]:
        if items and depth > limits.max_depth:
            raise Refusal(
                "depth-exceeded",
                f'"{text.one_line(items[0].child.title, 80)}" is nested deeper than max_depth, '
                f"which is {limits.max_depth}; flatten the plan, or raise that setting.",
            )
        ids = [new_id() for _ in items]
        for id, item in zip(ids, items, strict=True):
            worker = new_node.worker_for(item.child, inherited, created.profiles)
            node = new_node.create(
                id,
                item.child,
                worker,
                limits,
                created.directory,
                parent_unit=parent.unit,
                # What a group runs after holds back its first items, and through them the rest.
                after=tuple(ids[index] for index in item.after) or parent.after,
                own_worker=worker is not inherited,
            )
            yield PlannedNode(parent=parent.id, node=node)
            yield from below(node, worker, item.items, depth + 1)

    return tuple(below(created.root, created.worker, items, 2))


def awaiting_approval(mission_id: str) -> e.Paused:
    reason = (
        f"Its plan waits for you: read it with `mission wait {mission_id}`, then "
        f"`mission approve {mission_id}`, or send it back with `mission adjust {mission_id} TEXT`."
    )
    return e.Paused(cause="plan", reason=reason)


def approve(mission: Mission, by: str, named: str | None = None) -> list[e.Event]:
    if not mission.plan_waits:
        how = "has no plan yet" if mission.plan_unapproved else "has no plan that waits for you"
        raise Refusal("nothing-to-answer", f"Mission {mission.id} {how}.")
    require_unchanged(mission.root, named)
    return [e.PlanApproved(by=by), e.Resumed(by=by)]


def require_unchanged(node: Node, named: str | None, cancels_below: bool = False) -> None:
    """Refuse a command that was meant for another plan than the one that it would act on.

    That is the plan that waits for approval, or with `cancels_below` the node's latest split.
    """
    if named is None:
        return
    mission, seen = node.mission, named.strip().lower()
    if mission.plan_waits and not node.parents:
        if seen != identity(mission):
            cause = "A plan now waits" if seen == NO_PLAN else "That plan no longer waits"
            raise changed(f"{cause} for you", mission)
    elif seen != NO_PLAN and not (cancels_below and _is_of_latest_split(seen, node)):
        cause = "is not the node's latest" if cancels_below else "no longer waits for you"
        raise Refusal("plan-changed", f"That plan {cause}; see `mission show {mission.id}`.")


def _is_of_latest_split(step: str, node: Node) -> bool:
    return any(
        child.id == step and child.created_by is node.children[-1].created_by
        for child in node.children
    )


def identity(mission: Mission) -> str:
    """A waiting plan is known by its first step, since every plan has nodes of its own."""
    return next(iter(mission.root.waits_on())).id


def sent_back(mission: Mission) -> e.Failed | None:
    """The latest cancelling of an earlier plan's step, which says who sent that plan back."""
    failures = (child.failure for child in reversed(mission.root.children))
    return next((each for each in failures if isinstance(each, e.Failed) and each.by), None)


def changed(cause: str, mission: Mission) -> Refusal:
    return Refusal(
        "plan-changed",
        f"{cause}. Read the present one with `mission wait {mission.id}`, then "
        f"`mission approve {mission.id} --plan {identity(mission)}`.",
    )
