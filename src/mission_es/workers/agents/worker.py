"""A coding agent as a worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path

from mission_es.config import mission_settings
from mission_es.domain import events as e
from mission_es.domain.decide import budget
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workers.agents import presets
from mission_es.workers.agents.agent_home import AgentHome
from mission_es.workers.agents.claude_usage import Rates
from mission_es.workers.agents.launch import Launch
from mission_es.workers.agents.permissions import Policy, SandboxPolicy
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.round import Round
from mission_es.workspace.sandbox.confinement import Needs
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sandbox import Sandbox, node_directory, sandbox_for
from mission_es.workspace.threads import run_uncancellable

SHARE_LOGINS_S = 1
RATES_FILE = "agents/claude-rates.json"


class AgentWorker(SupervisedWorker):
    linger_s = 15.0
    """Without a gate, its model has the last word after the tool call that ends the round."""

    @cached_property
    def _rates(self) -> Rates:
        """One for all rounds, so that a running round uses what another has learned just now."""
        return Rates(self.settings.home / RATES_FILE)

    async def run(self, claim: Claim) -> None:
        claim.liveness.set_awaits_model(True)  # a slow start is no stall either
        spec = claim.node.worker_of(claim.attempt)
        settings = mission_settings.load(self.settings.home, claim.mission.id, self.settings)
        environment = await claim.environment()
        try:
            agent = presets.find(spec.target, settings, environment)
        except Refusal as refusal:
            raise Setback("spawn-failed", Evidence(error=refusal.message)) from None
        if not agent.preset.command and (
            reason := budget.reached_unmetered_limit(claim.mission, agent.name)
        ):
            claim.builtin.pause_mission(e.Paused(cause="budget", reason=reason))
            return
        launch = Launch(agent, environment, self.settings.home, spec.model)
        secrets = launch.secrets(also=claim.setup.mask)
        claim.setup.mask = secrets.mask
        owners_home = machine_for(self.settings, claim.mission).owners_home
        private = node_directory(self.settings, claim)
        home = AgentHome(agent.preset, launch.env, owners_home, private)
        owners_directory = Path(claim.mission.created.directory)

        def needs(sandbox: Sandbox) -> Needs:
            return launch.needs(home, owners_directory, sandbox.directory)

        async with (
            sandbox_for(self.settings, claim, needs) as sandbox,
            sharing_logins(home, sandbox),
        ):
            if not sandbox.confined and agent.preset.user_settings:
                launch.env |= await run_uncancellable(home.provide_unconfined)
            policy = _policy(claim, sandbox, agent.preset.tools_server)
            with self.transcript(claim, secrets) as transcript:
                recorder = AgentRecorder(transcript, secrets)
                command, variables = sandbox.wrap(launch.command, launch.env)
                async with await self.start(claim, command, variables) as tree:
                    rates, folders = self._rates, home.places(sandbox.confined)
                    round = Round(claim, launch, policy, sandbox, tree, recorder, rates, folders)
                    try:
                        await round.run(str(transcript.path))
                    finally:
                        await run_uncancellable(rates.save)


def _policy(claim: Claim, sandbox: Sandbox, tools_server: str) -> Policy:
    spec, mission = claim.node.worker_of(claim.attempt), claim.mission
    allow, level = (*spec.allow, *mission.access), spec.permissions or "edit"
    if sandbox.confined and level == "edit":
        return SandboxPolicy(sandbox, allow, tools_server)
    # The policy judges paths from outside, where a copy is not at the project's path.
    return Policy(
        level,
        claim.setup.directory,
        allow,
        tools_server,
        seen_as=sandbox.directory,
        checks=[*claim.node.checks, *mission.root.checks],
        is_private=claim.setup.copy is not None,
    )


@asynccontextmanager
async def sharing_logins(home: AgentHome, sandbox: Sandbox) -> AsyncIterator[None]:
    """Keep the agent's login and the owner's the same while a confined agent runs."""
    if not sandbox.confined:
        yield
        return

    async def share() -> None:
        while True:
            await asyncio.sleep(SHARE_LOGINS_S)
            await run_uncancellable(home.share_logins)

    sharing = asyncio.create_task(share())
    try:
        yield
    finally:
        sharing.cancel()
        await asyncio.gather(sharing, return_exceptions=True)
        await run_uncancellable(home.close)
