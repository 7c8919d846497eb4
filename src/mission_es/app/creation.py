"""Validating a request for a mission, and building the `Created` event from it."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.project import checkout_top
from mission_es.config.settings import MissionSettings, current_directory
from mission_es.domain import events as e
from mission_es.domain import text, units
from mission_es.domain.commands import Interface
from mission_es.domain.decide import new_node, plan
from mission_es.domain.decide.plan import PlanItem
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Mission
from mission_es.domain.values import EMBEDDED, MAX_EVIDENCE, Reviewer, WorkerSpec, Workspace

ISOLABLE_KINDS = ("agent", "command", "function")


@dataclass(slots=True)
class CreateMission:
    root: Child
    settings: MissionSettings
    owner: str
    directory: str
    environment: MissionEnvironment | None
    """None: that of this process, which is only copied if the mission needs it."""
    worker: str | None = None
    command: str | None = None
    function: str | None = None
    request_key: str | None = None
    asked: Collection[str] = ()
    """The settings that were given for this mission alone."""
    plan: Sequence[PlanItem] = ()
    each: bool = False
    """Every top item of the plan is a mission of its own."""
    approve_plan: bool = False
    pull_request: bool = False
    start: str | None = None
    """The git ref that its branch starts from, if not HEAD."""
    follows: Mission | None = None
    via: Interface = "python"

    @property
    def variables(self) -> Mapping[str, str]:
        return self.environment.variables if self.environment else os.environ


def created_event(request: CreateMission, id: str, kinds: Collection[str], home: Path) -> e.Created:
    """Build the event, or refuse a request that could never run. It may block on disk and git."""
    settings, limits = request.settings, request.settings.limits()
    worker = _worker(request, kinds)
    if settings.sandbox and worker.kind != "agent":
        worker = _confined(worker, settings)
    reviewer = _reviewer(request)
    profiles, fallback, budget = None, None, settings.budget()
    if worker.kind == "agent" or reviewer:
        from mission_es.workers.agents import presets

        agents = [reviewer.worker] if reviewer else []
        if worker.kind == "agent":
            profiles = presets.profiles(settings) or None
            fallback = presets.fallback(settings, request.variables) or None
            agents += (worker, *(profiles or {}).values(), *(fallback or ()))
        budget = presets.budget(settings, [spec.target for spec in agents])
    elif worker.kind in ("command", "function") and any(
        getattr(budget, name, None) for name in {"max_cost", "max_tokens"} & {*request.asked}
    ):
        # Only a limit given for this mission is refused. One from the general settings is meant
        # for agents, and must not bar every other worker.
        raise Refusal(
            "bad-setting",
            f"A {worker.kind} reports no cost or tokens, so that limit could not be kept; "
            "limit the time instead.",
        )
    if settings.notify:
        from mission_es.notify import url_sender

        url_sender.check(settings)
    workspace = _workspace(request, worker)
    _refuse_unused(request, worker, workspace)
    is_synced = not workspace and _gets_synced_copy(request, worker)
    is_known = bool(request.follows and request.follows.created.synced_copy)
    if is_synced and (
        problem := directory_problem(request.directory, request.variables, home, is_known)
    ):
        raise Refusal(
            "bad-input",
            f"{problem} Run it in a git repository or in a new directory, or pass --in-place if "
            "you mean that.",
        )
    if worker.sandbox or (reviewer and reviewer.worker.sandbox):
        _refuse_without_sandbox(request, worker, not (workspace or is_synced), home)
    if request.pull_request and workspace:
        from mission_es.workspace import git, pull_request

        owners_git = git.Git(workspace.repository, environment=request.variables)
        pull_request.find_remote(owners_git, workspace.branch)
    return e.Created(
        root=new_node.create(id, request.root, worker, limits, request.directory),
        owner=text.required(request.owner, "owner", text.MAX_NAME),
        directory=request.directory,
        worker=worker,
        limits=limits,
        budget=budget,
        check=text.optional(settings.check, "check"),
        workspace=workspace,
        synced_copy=is_synced or None,
        guidance=settings.guidance,
        profiles=profiles,
        fallback=fallback,
        request_key=text.optional(request.request_key, "idempotency key", text.MAX_NAME),
        follows=request.follows.id if request.follows else None,
        approve_plan=request.approve_plan or None,
        reviewer=reviewer,
        pull_request=request.pull_request or None,
        via=request.via,
    )


def _gets_synced_copy(request: CreateMission, worker: WorkerSpec) -> bool:
    """For a mission with no branch. In a repository, commands and functions work in place."""
    if not worker.sandbox or request.settings.in_place:
        return False
    return worker.kind == "agent" or not checkout_top(Path(request.directory))


def directory_problem(
    directory: str, variables: Mapping[str, str], home: Path, is_known: bool = False
) -> str | None:
    """Why workers may not have a synced copy of a directory. It blocks.

    One that `is_known` from an earlier mission may hold repositories that its workers made.
    """
    from mission_es.workspace.sandbox import shared_directories, sync_rules

    top = Path(directory).resolve()
    shared = None if is_known else shared_directories.problem(top, variables)
    return shared or sync_rules.size_problem(top, home)


def _refuse_without_sandbox(
    request: CreateMission, worker: WorkerSpec, in_place: bool, home: Path
) -> None:
    from mission_es.workspace.sandbox import support

    problem = support.problem(home)
    if in_place and not (problem or support.mounts(home).bubblewrap):
        from mission_es.workspace.sandbox import secret_files

        directory = Path(request.directory).resolve()
        found = secret_files.find(directory, request.variables)
        secrets = secret_files.not_allowed(found, directory, worker.allow)
        problem = secret_files.problem_without_mounts(secrets, directory)
    if problem:
        raise Refusal("no-worker", problem)


def _refuse_unused(request: CreateMission, worker: WorkerSpec, workspace: Workspace | None) -> None:
    """A setting given for this mission alone must have an effect. General ones need not."""
    settings, unused = request.settings, dict[str, str]()
    if worker.kind in ("command", "function"):
        names = ["model", "fallback"]
        names += [] if settings.sandbox or settings.reviewer else ["permissions", "allow"]
        unused |= dict.fromkeys(names, "is for agents, so this worker")
    if not settings.reviewer:
        unused["max_reviews"] = "is for --reviewer, so this mission"
    if not workspace:
        unused["setup"] = "prepares private copies, so a mission with no branch"
    for name in request.asked:
        if name in unused and getattr(settings, name):
            raise Refusal("bad-setting", f"`{name}` {unused[name]} would ignore it.")


def with_plan(created: e.Created, request: CreateMission, ids: Sequence[str]) -> list[e.Created]:
    """The mission with the owner's plan, or one for each top item. `ids` has one for each item."""
    new_id = iter(ids).__next__

    def planned(mission: e.Created, items: Sequence[PlanItem]) -> e.Created:
        size, limits = 1 + plan.count(items), mission.limits
        if "max_nodes" not in request.settings.model_fields_set:
            # The default is there to bound what workers add, and not the owner's own list.
            limits = limits.model_copy(update={"max_nodes": limits.max_nodes + size - 1})
            mission = mission.model_copy(update={"limits": limits})
        if size > limits.max_nodes:
            raise Refusal(
                "node-limit",
                f"The plan makes {size:,} nodes, and max_nodes is {mission.limits.max_nodes:,}; "
                "raise that with --max-nodes.",
            )
        return mission.model_copy(update={"plan": plan.nodes(mission, items, new_id) or None})

    if not request.each:
        return [planned(created, request.plan)]
    batch, missions = tuple(new_id() for _ in request.plan), list[e.Created]()
    for id, item in zip(batch, request.plan, strict=True):
        given, own = request.root, item.child
        child = replace(
            own,
            context="\n\n".join(filter(None, [given.context, own.context])),
            unit=given.unit if own.unit is None else own.unit,
            weight=own.weight or given.weight,
            round_limit=own.round_limit or given.round_limit,
        )
        worker = new_node.worker_for(child, created.worker, created.profiles)
        root = new_node.create(id, child, worker, created.limits, created.directory)
        key = None if missions else created.request_key
        changes = {"root": root, "worker": worker, "batch": batch, "request_key": key}
        missions.append(planned(created.model_copy(update=changes), item.items))
    return missions


def _reviewer(request: CreateMission) -> Reviewer | None:
    settings = request.settings
    if not settings.reviewer:
        return None
    from mission_es.workers.agents import presets

    if settings.max_depth < 2:
        raise Refusal("bad-setting", "A reviewer is a child of the root; raise max_depth to 2.")
    own = settings.model_copy(update={"agent": settings.reviewer, "model": None})
    return Reviewer(worker=presets.choose(own, request.variables), max_reviews=settings.max_reviews)


def stored_texts(created: e.Created) -> Iterator[tuple[str, str | None]]:
    """The owner's texts that the event stores unchanged, each with its name for a refusal."""
    yield "goal", created.root.title
    yield "goal", created.root.description
    yield "context", created.root.context
    for item in created.plan or ():
        yield from (
            ("plan", w) for w in (item.node.title, item.node.description, item.node.context)
        )
    yield from (
        ("unit", path) for path in units.relative(created.root.unit or (), created.directory)
    )
    yield "guidance", created.guidance
    yield "check", created.check
    yield "set-up", created.workspace.setup if created.workspace else None
    for worker in (created.worker, *(created.profiles or {}).values(), *(created.fallback or ())):
        yield "command", worker.target
        yield from (("check", check) for check in worker.checks)
        yield from (("allow-list", entry) for entry in worker.allow)


def working_directory(path: str | os.PathLike[str] | None) -> str:
    directory = current_directory() if path is None else os.fspath(path)
    if text.repair(directory) != directory or not os.path.isdir(directory):
        raise Refusal("bad-input", f"{directory!r:.200} is not a directory with a UTF-8 name.")
    return directory if path is None else os.path.realpath(directory)


def _workspace(request: CreateMission, worker: WorkerSpec) -> Workspace | None:
    """Agents are isolated wherever they can be; commands and functions, when that is asked for."""
    settings = request.settings
    asked = "in_place" in settings.model_fields_set and worker.kind in ISOLABLE_KINDS
    needs = {
        "A reviewer": settings.reviewer,
        "A pull request": request.pull_request,
        "Starting from a git ref": request.start,
    }
    need = next((name for name, given in needs.items() if given), None)
    wanted = asked or worker.kind == "agent"
    implied = settings.protect or need or request.each or request.approve_plan
    wanted |= bool(implied) and worker.kind in ISOLABLE_KINDS
    workspace = None
    if wanted and not settings.in_place:
        from mission_es.workspace import checkout

        setup = text.optional(settings.setup, "set-up")
        workspace = checkout.workspace(request.directory, setup, settings.protect, request.start)
    if workspace and request.follows and (earlier := request.follows.created.workspace):
        workspace = workspace.model_copy(update={"branch": earlier.branch or workspace.branch})
    if workspace is None and need:
        raise Refusal(
            "bad-setting",
            f"{need} needs a branch, and this mission would have none; run it in a git "
            "repository, without --in-place.",
        )
    if workspace is None and settings.protect:
        raise Refusal(
            "bad-setting",
            "`protect` needs a branch, and this mission would have none; run it in a git "
            "repository without --in-place, or leave `protect` empty.",
        )
    if workspace is None and asked and not settings.in_place:
        raise Refusal(
            "bad-setting",
            f"in_place is false, but git tracks nothing in {request.directory}; "
            "run `git init` there, or use --in-place.",
        )
    return workspace


def _worker(request: CreateMission, kinds: Collection[str]) -> WorkerSpec:
    if (
        sum(choice is not None for choice in (request.worker, request.command, request.function))
        > 1
    ):
        raise Refusal("bad-input", "Name one worker: an agent, a command or a function.")
    if request.command is not None:
        command = text.required(request.command, "command", MAX_EVIDENCE)
        if command != request.command:  # repairing its text would change the command
            raise Refusal("bad-input", "The command is not UTF-8 text; put it in a script.")
        return WorkerSpec(kind="command", target=command)
    if request.function is not None:
        from mission_es.workers.hosted import check_importable

        function = text.required(request.function, "function", 500)
        environment = request.environment or MissionEnvironment.of_this_process()
        check_importable(function, request.directory, environment)
        return WorkerSpec(kind="function", target=function)
    kind = request.worker or (EMBEDDED if EMBEDDED in kinds else "agent")
    if kind == "agent":
        from mission_es.workers.agents import presets

        return presets.choose(request.settings, request.variables)
    if kind not in kinds or kind in ("command", "function", "review"):
        raise Refusal("no-worker", f"This engine was given no worker of the kind {kind!r:.60}.")
    return WorkerSpec(kind=kind)


def _confined(worker: WorkerSpec, settings: MissionSettings) -> WorkerSpec:
    if worker.kind not in ISOLABLE_KINDS:
        raise Refusal(
            "bad-setting",
            "A worker in the engine's own process can't be confined; name it as "
            "function='module:name', or leave `sandbox` unset.",
        )
    if settings.permissions == "all":
        return worker
    return worker.model_copy(update={"sandbox": True, "allow": settings.allow})
