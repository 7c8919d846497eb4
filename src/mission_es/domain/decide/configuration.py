"""Changing the settings of a mission that can still run."""

from collections.abc import Mapping
from typing import Any

from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.commands import Configure
from mission_es.domain.decide import recovery
from mission_es.domain.decide.actor import actor
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.values import Budget, Limits, Value, WorkerSpec


def configure(mission: Mission, command: Configure) -> list[e.Event]:
    """`command.settings` has been validated, and has the names of `Limits` and `Budget`."""
    if mission.root.status == "done" or mission.archived:
        raise Refusal(
            "terminal",
            f"Mission {mission.id} has ended for good; follow it up with "
            f"`mission run GOAL --from {mission.id}`.",
        )
    created, given = mission.created, command.settings or {}
    profiles = {name: _with_access(p, command) for name, p in (created.profiles or {}).items()}
    limits = mission.limits.model_copy(update=_fields_of(Limits, given))
    budget = (mission.budget or Budget()).model_copy(update=_fields_of(Budget, given))
    _check_limits(mission, limits)
    event = e.Reconfigured(
        by=command.by,
        worker=_worker(created.worker, profiles, command),
        profiles=profiles or None,
        check=created.check if command.check is None else text.optional(command.check, "check"),
        limits=limits,
        budget=None if budget == Budget() else budget,
    )
    if (event.worker, event.profiles, event.check) != (
        created.worker,
        created.profiles,
        created.check,
    ):
        return _with_rounds_restarted(mission, event)
    return [event] if (event.limits, event.budget) != (mission.limits, mission.budget) else []


def _with_rounds_restarted(mission: Mission, event: e.Reconfigured) -> list[e.Event]:
    """A running worker keeps the rights that it started with, so its round is taken back."""
    if not any(node.status == "running" for node in mission.nodes.values()):
        return [event]
    if mission.paused:  # only an owner's own round runs then
        raise Refusal("not-dispatchable", "Somebody is attached to it; change that once they exit.")
    reason = f"{actor(mission, event.by).capitalize()} changed its settings."
    paused = e.Paused(cause="owner", reason=reason, by=event.by)
    return [*recovery.pause_mission(mission, paused), event, e.Resumed(by=event.by)]


def _fields_of(kind: type[Value], given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in kind.model_fields}


def _worker(now: WorkerSpec, profiles: Mapping[str, WorkerSpec], command: Configure) -> WorkerSpec:
    if now.kind != "agent":
        given = {"agent": command.agent, "model": command.model}
        given["permissions"] = command.permissions
        if not now.sandbox:
            given["allow"] = (
                "allow" if command.allow or "allow" in (command.settings or {}) else None
            )
        if name := next((name for name, value in given.items() if value), None):
            raise Refusal(
                "bad-setting", f"`{name}` is for agents, and this mission's worker is {now.label}."
            )
    worker = _with_access(now, command)
    if command.agent and command.agent != now.target:
        preset = {"target": command.agent, "provider": command.agent, "model": None}
        other = profiles.get(command.agent) or worker.model_copy(update=preset)
        # As for a child that names a profile, choosing another agent sheds no check.
        checks = tuple(dict.fromkeys((*now.checks, *other.checks)))
        worker = other.model_copy(update={"checks": checks})
    return worker.model_copy(update={"model": command.model}) if command.model else worker


def _with_access(worker: WorkerSpec, command: Configure) -> WorkerSpec:
    allow = (command.settings or {}).get("allow", worker.allow)
    changes: dict[str, Any] = {"allow": tuple(dict.fromkeys((*allow, *(command.allow or ()))))}
    if command.permissions:
        changes["permissions"] = command.permissions
        if command.permissions == "all":
            changes["sandbox"] = None
        elif worker.permissions == "all":
            changes["sandbox"] = True
    return worker.model_copy(update=changes)


def _check_limits(mission: Mission, limits: Limits) -> None:
    nodes = mission.nodes.values()
    unfinished = [node for node in nodes if not node.terminal]
    least = {
        "max_depth": max(node.depth for node in nodes),
        "max_nodes": len(nodes),
        "max_failures": 1 + max((node.failures for node in unfinished), default=0),
        "max_failed_starts": 1 + max((node.spawn_failures for node in unfinished), default=0),
    }
    for name, amount in least.items():
        if getattr(mission.limits, name) != getattr(limits, name) < amount:
            raise Refusal(
                "bad-setting", f"The mission is past that {name} already; give {amount} or more."
            )
