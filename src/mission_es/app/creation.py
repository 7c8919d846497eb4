"""Validating a request for a mission, and building the `Created` event from it."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import MissionSettings, current_directory
from mission_es.domain import events as e
from mission_es.domain import text
from mission_es.domain.decide import new_node
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.values import EMBEDDED, MAX_EVIDENCE, WorkerSpec, Workspace

_ISOLABLE = ("agent", "command", "function")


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

    @property
    def variables(self) -> Mapping[str, str]:
        return self.environment.variables if self.environment else os.environ


def created_event(request: CreateMission, id: str, kinds: Collection[str], home: Path) -> e.Created:
    """Build the event, or refuse a request that could never run. It may block on disk and git."""
    settings, limits = request.settings, request.settings.limits()
    worker = _worker(request, kinds)
    if settings.sandbox and worker.kind != "agent":
        worker = _confined(worker, settings)
    if worker.sandbox:
        from mission_es.workspace.sandbox import support

        if problem := support.problem(home):
            raise Refusal("no-worker", problem)
    profiles, fallback, budget = None, None, settings.budget()
    if worker.kind == "agent":
        from mission_es.workers.agents import presets

        profiles = presets.profiles(settings) or None
        fallback = presets.fallback(settings, request.variables) or None
        agents = (worker, *(profiles or {}).values(), *(fallback or ()))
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
    return e.Created(
        root=new_node.create(id, request.root, worker, limits, request.directory),
        owner=text.required(request.owner, "owner", text.MAX_NAME),
        directory=request.directory,
        worker=worker,
        limits=limits,
        budget=budget,
        check=text.optional(settings.check, "check"),
        workspace=_workspace(request, worker),
        guidance=settings.guidance,
        profiles=profiles,
        fallback=fallback,
        request_key=text.optional(request.request_key, "idempotency key", text.MAX_NAME),
    )


def stored_texts(created: e.Created) -> Iterator[tuple[str, str | None]]:
    """The owner's texts that the event stores unchanged, each with its name for a refusal."""
    yield "goal", created.root.title
    yield "goal", created.root.description
    yield "context", created.root.context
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
    asked = "in_place" in settings.model_fields_set and worker.kind in _ISOLABLE
    wanted = asked or worker.kind == "agent" or (settings.protect and worker.kind in _ISOLABLE)
    workspace = None
    if wanted and not settings.in_place:
        from mission_es.workspace import checkout

        setup = text.optional(settings.setup, "set-up")
        workspace = checkout.workspace(request.directory, setup, settings.protect)
    if workspace is None and settings.protect:
        raise Refusal(
            "bad-setting",
            "`protect` can only be kept for work in private copies, and this mission would work "
            "in place; run it in a git repository without --in-place, or leave `protect` empty.",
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
    if worker.kind not in _ISOLABLE:
        raise Refusal(
            "bad-setting",
            "A worker in the engine's own process can't be confined; name it as "
            "function='module:name', or leave `sandbox` unset.",
        )
    if settings.permissions == "all":
        return worker
    return worker.model_copy(update={"sandbox": True, "allow": settings.allow})
