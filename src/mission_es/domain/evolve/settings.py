"""The fold's steps for the events that change which workers and limits a mission has."""

from mission_es.domain import events as e
from mission_es.domain.evolve.steps import Touched, on, update_trouble
from mission_es.domain.state import Mission


def assign_workers(mission: Mission, former_target: str) -> Touched:
    """Give each node that can still run its worker under the mission's present settings."""
    created = mission.created
    main = created.worker
    if mission.plan_unapproved and main.kind == "agent":
        allow = tuple(entry for entry in main.allow if entry.startswith(("read:", "fetch:")))
        main = main.model_copy(update={"permissions": "read-only", "allow": allow})
    touched = [node for node in mission.nodes.values() if node.status != "done"]
    for node in touched:
        before = node.worker
        if node.is_reviewer:
            node.worker = mission.reviewer
            continue
        worker = main
        if before.target != former_target:  # the node, or one above it, named a profile
            worker = (created.profiles or {}).get(before.target, before)
        checks = tuple(dict.fromkeys((*before.checks, *worker.checks)))
        if (checks, main.permissions) != (worker.checks, worker.permissions):
            worker = worker.model_copy(update={"checks": checks, "permissions": main.permissions})
        node.worker = worker
        if worker.target != before.target:
            node.resumable = None  # one agent can't wake another's conversation
    return touched


@on(e.Reconfigured)
def _reconfigured(mission: Mission, event: e.Reconfigured, record: e.Record) -> Touched:
    before, checks = mission.created, mission.root.checks
    names = ("worker", "profiles", "check", "limits", "budget")
    mission.created = before.model_copy(update={name: getattr(event, name) for name in names})
    mission.limits, mission.budget = event.limits, event.budget
    if event.check != before.check:
        mission.trial = None
    mission.blocked = tuple(entry for entry in mission.blocked if entry not in event.worker.allow)
    touched = assign_workers(mission, before.worker.target)
    if mission.root.checks != checks:
        mission.rounds_before_new_check = len(mission.root.attempts)
    for node in touched:
        update_trouble(node, record)
    return touched


@on(e.PlanApproved)
def _plan_approved(mission: Mission, event: e.PlanApproved, record: e.Record) -> Touched:
    mission.plan_unapproved = False
    return assign_workers(mission, mission.created.worker.target)
