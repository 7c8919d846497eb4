"""What all the nodes of an isolated mission share while one engine runs it."""

import os
import threading
from functools import cached_property
from pathlib import Path

from mission_es.config import mission_environment, mission_settings
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.processes.masking import Secrets
from mission_es.workspace import screening, worktree_upgrade
from mission_es.workspace.branch import private_refs
from mission_es.workspace.pool import CopyPool, directory
from mission_es.workspace.repository import Repository

_open: dict[Path, "MissionWorkspace"] = {}
_opening = threading.Lock()


class MissionWorkspace:
    def __init__(self, settings: Settings, mission: Mission) -> None:
        self.mission, self.home = mission, settings.home.resolve()
        self._take_environment(settings, mission_environment.load(self.home, mission.id))
        self.pool = CopyPool(directory(self.home, mission.id))
        self.node_refs = threading.RLock()
        """Held to move a node's ref, which its children do too when they take over its work."""
        worktree_upgrade.convert(self.home, mission, self.repository, self.pool)

    @classmethod
    def of(cls, settings: Settings, mission: Mission) -> "MissionWorkspace":
        """It blocks. A new engine folds new `Mission` objects, and so starts from the disk."""
        place = directory(settings.home, mission.id)
        with _opening:
            known = _open.get(place)
            if known is None or known.mission is not mission:
                known = _open[place] = cls(settings, mission)
            elif not known.repository.environment and (
                supplied := mission_environment.load(known.home, mission.id)
            ):
                known._take_environment(settings, supplied)
            return known

    @cached_property
    def followed_work(self) -> list[str]:
        """The commits of the mission that this one follows up, which its workers are told of."""
        if not (earlier := self.mission.created.follows):
            return []
        refs = f"{private_refs(earlier)}/nodes/"
        return self.repository.git("for-each-ref", "--format=%(objectname)", refs).split()

    def close(self) -> None:
        """Once the mission has ended. A retry opens it again."""
        if self.pool.clear():
            with _opening:
                if self.mission.root.terminal and _open.get(self.pool.place) is self:
                    del _open[self.pool.place]

    def _take_environment(self, settings: Settings, environment: MissionEnvironment | None) -> None:
        mission, workspace = self.mission, self.mission.created.workspace
        assert workspace and mission.branch
        self.repository = Repository(workspace.repository, environment)
        own = mission_settings.load(self.home, mission.id, settings)
        variables = environment.variables if environment else os.environ
        secrets = screening.dotenv_secrets(Path(mission.created.directory))
        secrets |= screening.secrets_among(variables)
        secrets |= Secrets.with_settings(own, variables).sources()
        self.screen = screening.Screen(secrets, workspace.protect or (), mission.branch)
