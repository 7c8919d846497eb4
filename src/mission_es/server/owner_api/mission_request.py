"""A request for a mission. Only the operator says what runs; others choose among what is set up."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from mission_es.app.engine import Engine
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import BudgetSettings, MissionSettings, NoLimit, Settings
from mission_es.domain import units
from mission_es.domain.commands import Interface
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Permissions
from mission_es.domain.view_types import DryRunView, MissionView
from mission_es.server.owner_api.access import Caller

_OPERATOR_ONLY_FIELDS = {
    "model",
    "function",
    "in_place",
    "notify",
    "environment",
    "settings",
    "umask",
    "python",
    "allow",
    "sandbox",
    "overrides",
    "pull_request",
}


class StrictBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class BudgetBody(StrictBody):
    max_cost: float | NoLimit | None = None
    max_tokens: int | NoLimit | None = None
    deadline: float | str | None = None

    def within(self, server: BudgetSettings, caller: Caller) -> dict[str, Any]:
        """The limits that were given. Only the operator may exceed those of the server."""
        ceiling = BudgetSettings(max_cost="none") if caller.is_operator else server
        return ceiling.tightened(self.model_dump(include=set(BudgetBody.model_fields)))


class MissionRequest(BudgetBody):
    title: str
    description: str
    context: str | None = None
    unit: str | list[str] | None = None
    weight: float | None = None
    round_limit: float | str | None = None
    agent: str | None = None
    permissions: Permissions | None = None
    command: str | None = None
    check: str | None = None
    directory: str | None = None
    start_from: str | None = None
    """An ended mission to follow up. The operator may also name a git ref."""
    plan: str | None = None
    """A Markdown task list, or the JSON of a decomposition."""
    each: bool | None = None
    """Make a mission of each top item. The answer is the first, and its `batch` names them all."""
    approve_plan: bool | None = None
    reviewer: str | None = None
    # Only the operator may set the following fields.
    model: str | None = None
    function: str | None = None
    in_place: bool | None = None
    notify: list[str] | None = None
    allow: list[str] | None = None
    """Added to the `allow` of the settings."""
    sandbox: bool | None = None
    environment: dict[str, str] | None = None
    umask: int | None = Field(default=None, ge=0, le=0o777)
    python: str | None = None
    """The interpreter that hosts a `function`."""
    settings: dict[str, Any] | None = None
    overrides: dict[str, Any] | None = None
    """Settings that also replace those of the mission in `start_from`."""
    pull_request: bool | None = None

    async def create(
        self, engine: Engine, caller: Caller, via: Interface, key: str | None
    ) -> MissionView:
        keywords = self._keywords(caller, engine.settings, via)
        mission = await engine.create(request_key=key, dry_run=False, **keywords)
        return await engine.show(mission.id, owner=caller.owner)

    async def dry_run(self, engine: Engine, caller: Caller, via: Interface) -> DryRunView:
        return await engine.create(dry_run=True, **self._keywords(caller, engine.settings, via))

    def _keywords(self, caller: Caller, server: Settings, via: Interface) -> dict[str, Any]:
        keywords = self._permitted(caller, server)
        if self.plan and (via == "mcp" or not caller.is_operator):  # the operator's may exceed it
            keywords["max_nodes"] = keywords.get("settings", server).max_nodes
        return keywords | {"owner": caller.name, "via": via}

    def _permitted(self, caller: Caller, server: Settings) -> dict[str, Any]:
        """Its fields as keywords for `Engine.create`, if the caller may ask for all this."""
        self.within(server, caller)
        keywords = {name: value for name, value in self if value is not None}
        if caller.is_operator:
            if self.settings is not None:
                keywords["settings"] = MissionSettings().changed(self.settings)
            if self.allow:
                keywords["allow"] = [*keywords.get("settings", server).allow, *self.allow]
            if given := {
                name: keywords.pop(name) for name in ("umask", "python") if name in keywords
            }:
                keywords["environment"] = replace(
                    MissionEnvironment.of_this_process(self.environment), **given
                )
            return keywords
        if own := keywords.keys() & _OPERATOR_ONLY_FIELDS:
            raise Refusal("no-authority", f"Only the operator may set `{min(own)}`.")
        allowed = choices(caller, server)
        if self.permissions not in (None, *allowed["permissions"]):
            raise Refusal("no-authority", f"This server allows `{server.permissions}` at most.")
        for kind, configured in (("command", server.commands), ("check", server.checks)):
            if kind in keywords:
                keywords[kind] = configured[_choice(kind, keywords[kind], configured)]
        if self.reviewer is not None:
            _choice("agent", self.reviewer, allowed["agents"])
        if self.agent is not None:
            _choice("agent", self.agent, allowed["agents"])
        elif (
            self.command is None
            and not (server.agent or self.start_from)
            and caller.role != "operator"
        ):
            # With no agent named, the engine would pick any agent on its PATH.
            keywords["agent"] = _choice("agent", next(iter(server.agents), ""), server.agents)
        wanted = self.directory or next(iter(allowed["directories"]), "")
        directory = _choice("directory", os.path.normpath(wanted), allowed["directories"])
        # A unit outside the directory could block missions in directories that aren't on offer.
        real = os.path.realpath(directory)
        from mission_es.app import plan_file

        units_given = [item.child.unit for item in plan_file.parse(self.plan)] if self.plan else []
        for unit in (self.unit, *units_given):
            if any(real not in units.lineage(p) for p in units.paths(units.resolve(unit, real))):
                raise Refusal("no-authority", f"The unit must lie within {directory}.")
        return keywords | {"directory": directory}


def configuration(given: dict[str, Any], caller: Caller, server: Settings) -> dict[str, Any]:
    """The arguments for `Configure`, after the checks that a request for a mission gets."""
    if caller.is_operator:
        return given
    settings, allowed = given.get("settings") or {}, choices(caller, server)
    own = [name for name in ("model", "allow") if given.get(name) is not None]
    if own := own + sorted(settings.keys() - BudgetSettings.model_fields.keys()):
        raise Refusal("no-authority", f"Only the operator may set `{own[0]:.60}`.")
    server.tightened(settings)
    if given.get("permissions") not in (None, *allowed["permissions"]):
        raise Refusal("no-authority", f"This server allows `{server.permissions}` at most.")
    if given.get("agent") is not None:
        _choice("agent", given["agent"], allowed["agents"])
    if given.get("check") is not None:
        return given | {"check": server.checks[_choice("check", given["check"], server.checks)]}
    return given


class Choices(TypedDict):
    agents: list[str]
    default_agent: str | None
    commands: list[str]
    checks: list[str]
    directories: list[str]
    permissions: list[Permissions]
    max_cost: float | None
    max_tokens: int | None
    deadline: float | None
    """In seconds."""


def choices(caller: Caller, server: Settings) -> Choices:
    """What a caller may name in a request for a mission, and the most that they may spend."""
    levels = get_args(Permissions)
    directories = [os.path.normpath(path) for path in server.directories]
    return {
        "agents": sorted({*server.agents, *filter(None, [server.agent])}),
        "default_agent": server.agent,
        "commands": list(server.commands),
        "checks": list(server.checks),
        "directories": directories or ([os.getcwd()] if caller.role == "operator" else []),
        "permissions": list(levels[: levels.index(server.permissions) + 1]),
        "max_cost": server.cost_limit,
        "max_tokens": server.token_limit,
        "deadline": server.deadline,
    }


def _choice(kind: str, name: str, configured: Collection[str]) -> str:
    if not configured:
        raise Refusal("no-authority", f"This server's operator has set up no {kind} to choose.")
    if name not in configured:
        listed = ", ".join(configured)
        raise Refusal(
            "no-authority", f"This server has no {kind} {name!r:.80}; choose from {listed}."
        )
    return name
