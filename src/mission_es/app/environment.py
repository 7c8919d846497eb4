"""The environment of a worker's process. It is kept in memory, and never written anywhere."""

import asyncio
import os
from collections.abc import Callable, Container, Mapping
from contextlib import AsyncExitStack

from mission_es.config import mission_settings
from mission_es.config.settings import SECRET_VARIABLES, Settings
from mission_es.engine.claim import Claim
from mission_es.processes.masking import Secrets
from mission_es.workspace.git import CHECKOUT_VARIABLES

KEPT_FOR_RETRIES = 200
"""How many environments of settled missions are kept."""


class WorkerEnvironment:
    """Opens the gateway when the first worker needs it, so that embedded functions open no port."""

    def __init__(
        self, settings: Settings, secrets: Secrets, find_claim: Callable[[str], Claim]
    ) -> None:
        self._settings, self._secrets, self._find_claim = settings, secrets, find_claim
        self._environments: dict[str, Mapping[str, str]] = {}
        self._resources = AsyncExitStack()
        self._gateway: asyncio.Task[str] | None = None

    def remember(self, mission: str, environment: Mapping[str, str], live: Container[str]) -> None:
        environments = self._environments
        environments[mission] = dict(environment)
        if len(environments) % KEPT_FOR_RETRIES == 0:
            for settled in [id for id in environments if id not in live][:-KEPT_FOR_RETRIES]:
                del environments[settled]

    def secrets(self, mission: str, *others: str) -> Secrets:
        """Those of a mission's environment and settings. They mask the engine's too."""
        settings = mission_settings.load(self._settings.home, mission, self._settings)
        given = self._environments.get(mission, os.environ)
        return Secrets.with_settings(settings, given, *others, also=self._secrets.mask)

    async def __call__(self, claim: Claim) -> dict[str, str]:
        given = self._environments.get(claim.mission.id, os.environ)
        claim.setup.mask = self.secrets(claim.mission.id, claim.builtin.token).mask
        self._gateway = self._gateway or asyncio.create_task(self._open())
        if not self._gateway.done():
            with claim.liveness.paused():
                await asyncio.wait([self._gateway])
        withheld = SECRET_VARIABLES.union(CHECKOUT_VARIABLES if claim.mission.branch else ())
        return {
            name: value
            for name, value in given.items()
            if name not in withheld and value != self._settings.database_url
        } | {
            "PWD": claim.setup.directory,
            "MISSION_URL": self._gateway.result(),
            "MISSION_TOKEN": claim.builtin.token,
            "MISSION_NODE": claim.node.id,
        }

    async def close(self) -> None:
        if self._gateway:
            await asyncio.wait([self._gateway])
        await self._resources.aclose()

    async def _open(self) -> str:
        from mission_es.server.worker_api.routes import serving

        return await self._resources.enter_async_context(serving(self._find_claim))
