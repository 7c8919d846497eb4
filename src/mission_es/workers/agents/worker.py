"""A coding agent as a worker."""

from mission_es.config import mission_settings
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workers.agents import presets
from mission_es.workers.agents.launch import Launch
from mission_es.workers.agents.permissions import Policy
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.round import Round


class AgentWorker(SupervisedWorker):
    linger_s = 15.0
    """Its model has the last word after the tool call that ends the round."""

    async def run(self, claim: Claim) -> None:
        claim.liveness.set_awaits_model(True)  # a slow start is no stall either
        spec = claim.node.worker
        settings = mission_settings.load(self.settings.home, claim.mission.id, self.settings)
        environment = await claim.environment()
        try:
            agent = presets.find(spec.target, settings, environment)
        except Refusal as refusal:
            raise Setback("spawn-failed", Evidence(error=refusal.message)) from None
        launch = Launch(agent, environment, self.settings.home, spec.model)
        allow = (*settings.allow, *agent.profile.allow)
        policy = Policy(
            spec.permissions or "edit", claim.setup.directory, allow, agent.preset.tools_server
        )
        secrets = launch.secrets(also=claim.setup.mask)
        claim.setup.mask = secrets.mask
        with self.transcript(claim, secrets) as transcript:
            recorder = AgentRecorder(transcript, secrets)
            async with await self.start(claim, launch.command, launch.env) as tree:
                await Round(claim, launch, policy, tree, recorder).run(str(transcript.path))
