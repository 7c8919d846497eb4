"""The environment variables of a worker's process: its mission's, and its way to the engine."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack

from mission_es.app.known_secrets import EngineSecrets, dotenv_secrets
from mission_es.config import mission_environment, mission_settings
from mission_es.config.settings import SECRET_VARIABLES, Settings
from mission_es.engine.claim import Claim
from mission_es.processes.masking import Secrets
from mission_es.workspace.git import CHECKOUT_VARIABLES
from mission_es.workspace.pull_request import CREDENTIAL_VARIABLES

NOBODY_IS_THERE = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "BROWSER"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER"), "cat"),
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "SUDO_ASKPASS", "GPG_TTY"), ""),
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
}
"""With these, no program waits for an editor, a pager or a password."""


class WorkerEnvironment:
    """It starts the workers' API when the first process needs it, so functions open no port."""

    def __init__(
        self, settings: Settings, secrets: EngineSecrets, find_claim: Callable[[str], Claim]
    ) -> None:
        self._settings, self._secrets, self._find_claim = settings, secrets, find_claim
        self._resources = AsyncExitStack()
        self._api_url: asyncio.Task[str] | None = None

    def secrets(self, mission: str, *others: str) -> Secrets:
        """Those of a mission's environment and settings. They mask the engine's too."""
        settings = mission_settings.load(self._settings.home, mission, self._settings)
        given = self._variables(mission)
        return Secrets.with_settings(settings, given, *others, also=self._secrets.mask)

    async def __call__(self, claim: Claim) -> dict[str, str]:
        in_files = await asyncio.to_thread(dotenv_secrets, claim.mission.created.directory)
        claim.setup.mask = self.secrets(claim.mission.id, claim.builtin.token, *in_files).mask
        self._api_url = self._api_url or asyncio.create_task(self._serve())
        if not self._api_url.done():
            with claim.liveness.paused():
                await asyncio.wait([self._api_url])
        withheld = SECRET_VARIABLES.union(CHECKOUT_VARIABLES if claim.mission.branch else ())
        # They are there for the engine's own push.
        if claim.mission.created.pull_request or claim.mission.pushed:
            withheld |= CREDENTIAL_VARIABLES
        return {
            name: value
            for name, value in self._variables(claim.mission.id).items()
            if name not in withheld and value != self._settings.database_url
        } | {
            **NOBODY_IS_THERE,
            "PWD": claim.setup.directory,
            "MISSION_URL": self._api_url.result(),
            "MISSION_TOKEN": claim.builtin.token,
            "MISSION_NODE": claim.node.id,
        }

    async def close(self) -> None:
        if self._api_url:
            await asyncio.wait([self._api_url])
        await self._resources.aclose()

    def _variables(self, mission: str) -> Mapping[str, str]:
        """Only an embedder's own worker runs with none kept, and it is part of this process."""
        kept = mission_environment.load(self._settings.home, mission)
        return kept.variables if kept else os.environ

    async def _serve(self) -> str:
        from mission_es.server.worker_api.routes import serving

        return await self._resources.enter_async_context(serving(self._find_claim))
