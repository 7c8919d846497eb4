"""The routes behind the panel's actions that the owner's API lacks."""

import asyncio
import os
import sysconfig
from pathlib import Path

from typing_extensions import TypedDict

from mission_es.app import creation
from mission_es.audit.explain.causes import first_failures
from mission_es.config import project
from mission_es.config.settings import MissionSettings, Settings
from mission_es.domain.commands import Retry
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Node
from mission_es.server.owner_api.access import Caller
from mission_es.server.owner_api.dependencies import Reader, TheEngine, Via, Writer
from mission_es.server.owner_api.mission_request import choices
from mission_es.server.owner_api.routing import Json, api_router

router = api_router("panel", "/v1/panel")

EXAMPLE = "mission_es.examples.survey:work"


class StartOptions(TypedDict):
    agents: list[str]
    """The agents that are installed and that the caller may use, with the default one first."""
    missing: list[str]
    """Why each other agent can't be used."""
    install: list[str]
    """The commands that install an agent."""
    round_limit_ms: int
    directory_problem: str | None
    """Why no agent may work in the server's own directory, if that is the only one on offer."""


class Started(TypedDict):
    id: str


class Retried(TypedDict):
    titles: list[str]


@router.get("/start")
async def start_options(caller: Reader, engine: TheEngine) -> Json[StartOptions]:
    """Which agents a new mission can have at this moment."""
    return Json(await asyncio.to_thread(_start_options, caller, engine.settings))


def _start_options(caller: Caller, settings: Settings) -> StartOptions:
    from mission_es.workers.agents import presets

    names = [*filter(None, [settings.agent]), *choices(caller, settings)["agents"]]
    agents, missing = [], []
    for name in dict.fromkeys(names):
        try:
            agents.append(presets.find(name, settings).name)
        except Refusal as refusal:
            missing.append(refusal.message)
    if caller.role == "operator" and not names:
        installed = (n for n in presets.PRESETS if presets.resolve(n, settings).program(os.environ))
        agents = list(installed)[:1]  # the one that the engine picks
    return {
        "agents": agents,
        "missing": missing,
        "install": [f"npm install -g {preset.package}" for preset in presets.PRESETS.values()],
        "round_limit_ms": settings.limits().round_limit_ms,
        "directory_problem": _directory_problem(settings) if caller.role == "operator" else None,
    }


def _directory_problem(settings: Settings) -> str | None:
    from mission_es.workers.agents import presets

    is_chosen = settings.directories or settings.commands or settings.in_place
    if is_chosen or project.checkout_top(Path.cwd()) or not presets.is_confined(settings):
        return None
    return creation.directory_problem(os.getcwd(), os.environ, settings.home)


@router.post("/example", status_code=201)
async def start_example(caller: Writer, engine: TheEngine, via: Via) -> Json[Started]:
    """Survey Python's standard library with the example worker, which needs no agent."""
    if caller.role != "operator":
        raise Refusal("no-authority", "Only the operator may run the example.")
    library = sysconfig.get_path("stdlib")
    goal = f"Survey {library}"
    # The server's own settings, such as its check and reviewer, are meant for real work.
    mission = await engine.create(
        goal, goal, function=EXAMPLE, directory=library, settings=MissionSettings(), via=via
    )
    return Json({"id": mission.id}, 201)


@router.post("/missions/{id}/retry")
async def retry_causes(id: str, caller: Writer, engine: TheEngine, via: Via) -> Json[Retried]:
    """Retry every first cause of a node's failure, which reopens all that failed through them."""
    node = await engine.find(id, caller.owner)

    async def retry(each: Node) -> str:
        await engine.execute(Retry(each.id, owner=caller.owner, via=via))
        return each.title

    async def retry_if_possible(cause: Node) -> str | None:
        try:
            return await retry(cause)
        except Refusal as refusal:
            # It was reopened with another cause, or it is shared with a parent that has gone on.
            if refusal.code in ("not-failed", "not-retryable"):
                return None
            raise

    # The first brings the mission into memory. The rest then share one commit, before any parent
    # can wake and read their old failures.
    first, *others = first_failures(node)
    titles = [
        await retry_if_possible(first),
        *await asyncio.gather(*map(retry_if_possible, others)),
    ]
    return Json({"titles": [title for title in titles if title] or [await retry(node)]})
