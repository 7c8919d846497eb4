"""Checking an export before it is imported, and listing what it would run if resumed."""

from collections.abc import Iterator

from typing_extensions import TypedDict

from mission_es.audit.export.incident import Incident
from mission_es.domain import invariants
from mission_es.domain.events import Created, Record, WorkSaved
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.world import World

MAX_TOKENS = 2**53


def checked_records(incident: Incident) -> list[Record]:
    """The mission's stream, if an engine could have written it."""
    mission = World(incident.records).missions[incident.mission]
    problem = next(invariants.of_mission(mission), None)
    if (mission.tokens or 0) > MAX_TOKENS:
        problem = "it has used more tokens than can be counted"
    if any(node.weight <= 0 for node in mission.nodes.values()):
        problem = "a node has no weight"
    if any(name.startswith("-") for name in _git_names(incident.records)):
        problem = "git would take one of its commits or refs for an option"
    if problem:
        raise Refusal("bad-input", f"No engine could have written this export: {problem}.")
    return incident.records


def _git_names(stream: list[Record]) -> Iterator[str]:
    for event in (record.event for record in stream):
        if isinstance(event, Created) and event.workspace:
            yield from (event.workspace.base, event.workspace.repository)
        elif isinstance(event, WorkSaved):
            yield from (event.ref, event.commit)


class WouldRun(TypedDict):
    directory: str
    commands: list[str]


def would_run(mission: Mission) -> WouldRun:
    """The directory and commands that a resume or retry would use. Anybody may have chosen them."""
    created = mission.created
    open_nodes = [node for node in mission.nodes.values() if node.status != "done"]
    workers = [node.worker for node in open_nodes]
    if mission.root.status != "done":
        workers += (*(created.profiles or {}).values(), *(created.fallback or ()))
        workers += [created.reviewer.worker] if created.reviewer else []
    commands = [
        f"{worker.kind} {worker.target}".strip()
        + (f", with the permissions {worker.permissions}" if worker.permissions else "")
        for worker in workers
    ]
    commands += (f"check {check}" for node in open_nodes for check in node.checks)
    commands += (f"check {check}" for worker in workers for check in worker.checks)
    if open_nodes and created.workspace and created.workspace.setup:
        commands.append(f"setup {created.workspace.setup}")
    if open_nodes and created.pull_request:
        commands.append("push its branch, and open a pull request")
    if open_nodes:
        allowed = (entry for worker in workers for entry in worker.allow)
        commands += (f"allow {entry}" for entry in (*allowed, *sorted(mission.access)))
        commands += (f"allowed without asking: {action}" for action in sorted(mission.granted))
    return {"directory": created.directory, "commands": list(dict.fromkeys(commands))}
