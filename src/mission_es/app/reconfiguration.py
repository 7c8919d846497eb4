"""The checks on a live mission's new settings that need this machine."""

import os

from mission_es.config import mission_environment, mission_settings
from mission_es.config.settings import Settings
from mission_es.domain.commands import Configure
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.domain.values import Budget
from mission_es.workers.agents import presets
from mission_es.workspace.sandbox import support


def check(command: Configure, mission: Mission, settings: Settings) -> None:
    worker, given = mission.created.worker, command.settings or {}
    if worker.kind != "agent":
        limits_usage = given.get("max_cost") or given.get("max_tokens")
        if limits_usage and worker.kind in ("command", "function") and not mission.created.reviewer:
            raise Refusal(
                "bad-setting", f"A {worker.kind} reports no cost or tokens; limit the time instead."
            )
        return
    own = mission_settings.load(settings.home, mission.id, settings)
    if command.agent:
        kept = mission_environment.load(settings.home, mission.id)
        presets.find(command.agent, own, kept.variables if kept else os.environ)
    cost_is_new = given.get("max_cost") is not None
    if command.agent or cost_is_new:
        name = command.agent or worker.target
        wanted = own.changed({"max_cost": given.get("max_cost")})
        needed = presets.budget(wanted, [name]) or Budget()
        limits = (mission.budget or Budget()).model_dump() | dict(given)
        if limits["max_cost"] and needed.max_tokens and not limits["max_tokens"]:
            raise Refusal(
                "bad-setting",
                f"The agent {name} may report no cost, which would leave the mission without a "
                "limit; give --max-tokens too.",
            )
    confines = worker.permissions == "all" and command.permissions not in (None, "all")
    if confines and (problem := support.problem(settings.home)):
        raise Refusal("no-worker", problem)
