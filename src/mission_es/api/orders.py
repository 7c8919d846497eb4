"""A request for a mission. Only the operator says what runs; others choose among what is set up."""

import os
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from mission_es.api.access import Caller
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Permissions
from mission_es.settings import MissionSettings, Settings, Spending

T = TypeVar("T")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Limit(Body):
    max_cost: float | None = None
    max_tokens: int | None = None
    deadline: float | str | None = None

    def within(self, server: Spending, caller: Caller) -> dict[str, Any]:
        ceiling = Spending() if caller.is_operator else server
        return ceiling.tightened(self.model_dump(include=set(Limit.model_fields)))


class Order(Limit):
    title: str
    description: str
    context: str | None = None
    unit: str | None = None
    weight: float | None = None
    round_limit: float | str | None = None
    agent: str | None = None
    model: str | None = None
    permissions: Permissions | None = None
    command: str | None = None
    check: str | None = None
    directory: str | None = None
    # The operator's alone.
    function: str | None = None
    in_place: bool | None = None
    notify: list[str] | None = None
    environment: dict[str, str] | None = None
    settings: dict[str, Any] | None = None

    def keywords(self, caller: Caller, server: Settings) -> dict[str, Any]:
        """For `Engine.create`."""
        self.within(server, caller)
        keywords = {name: value for name, value in self if value is not None}
        if caller.is_operator:
            if self.settings is not None:
                keywords["settings"] = MissionSettings().changed(self.settings)
            return keywords
        if own := keywords.keys() & {"function", "in_place", "notify", "environment", "settings"}:
            raise Refusal("no-authority", f"Only the operator may set `{min(own)}`.")
        levels = get_args(Permissions)
        if levels.index(self.permissions or server.permissions) > levels.index(server.permissions):
            raise Refusal("no-authority", f"This server allows `{server.permissions}` at most.")
        for name, configured in (("command", server.commands), ("check", server.checks)):
            if name in keywords:
                keywords[name] = _choice(name, keywords[name], configured)
        if self.agent not in (None, server.agent):
            _choice("agent", self.agent, server.agents)
        directories = {str(path): str(path) for path in server.directories}
        wanted = self.directory or next(iter(directories), "")
        return keywords | {"directory": _choice("directory", os.path.normpath(wanted), directories)}


def _choice(kind: str, name: str | None, configured: Mapping[str, T]) -> T:
    if name not in configured:
        listed = f"choose from {', '.join(configured)}" if configured else "it has none set up"
        raise Refusal("no-authority", f"This server has no {kind} {name!r:.80}; {listed}.")
    return configured[name or ""]
