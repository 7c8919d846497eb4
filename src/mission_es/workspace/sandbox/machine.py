"""What the processes of one mission need of this machine. It is looked up once, not each round."""

import os
import re
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mission_es.config import mission_environment, mission_settings
from mission_es.config.mission_environment import MissionEnvironment
from mission_es.config.project import checkout_top
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.workspace.dependencies.inventory import Dependencies
from mission_es.workspace.git import Git, GitError, identity
from mission_es.workspace.mounts import Mount, MountSupport
from mission_es.workspace.sandbox import support, toolchains
from mission_es.workspace.sandbox.secret_files import SecretFiles
from mission_es.workspace.secret_patterns import is_secret_name

_MAX_REMEMBERED = 256
_CONTAINER_FILES = ("Dockerfile", "compose.y*ml", "docker-compose*.y*ml")


class MissionMachine:
    """Its properties block the first time."""

    def __init__(self, settings: Settings, mission: Mission) -> None:
        self._home, self.created = settings.home, mission.created
        self._checks = mission.root.checks
        kept = mission_environment.load(settings.home, mission.id)
        self.environment = kept or MissionEnvironment.of_this_process()
        self.variables = self.environment.variables
        self.pass_env = mission_settings.load(settings.home, mission.id, settings).pass_env
        self.owners_home = Path(self.variables.get("HOME") or Path.home()).resolve()
        record = settings.home / "missions" / mission.id / "secret-files.json"
        self.secret_files = SecretFiles(self.variables, record)

    @cached_property
    def support(self) -> MountSupport:
        if not self.created.worker.sandbox and self._uses_containers():
            # The daemon would mount the project's path from outside, which is the owner's checkout.
            return MountSupport()
        return support.mounts(self._home)

    @cached_property
    def dependencies(self) -> Dependencies:
        workspace = self.created.workspace
        assert workspace
        git = Git(workspace.repository, environment=self.variables)
        check = "" if workspace.setup else "\n".join(self._checks)
        return Dependencies(git, workspace.base, self.created.directory, self.variables, check)

    def refresh_dependencies(self) -> None:
        """Before a copy gets the owner's files, since the owner may work on during a mission."""
        if self.dependencies.is_outdated():
            vars(self).pop("dependencies", None)

    @cached_property
    def repository(self) -> Path:
        """The top of the owner's checkout, or else the mission's directory."""
        directory = Path(self.created.directory)
        return checkout_top(directory) or directory

    @cached_property
    def copied(self) -> list[Path]:
        """The owner's directory that workers get a copy of, unless they work in place."""
        if self.created.synced_copy:
            return [Path(self.created.directory).resolve()]
        return [self.repository] if self.created.workspace else []

    @cached_property
    def toolchains(self) -> list[Path]:
        return toolchains.readable(self.variables, self.owners_home)

    @cached_property
    def pnpm_store(self) -> Path | None:
        directory = Path(self.created.directory)
        return toolchains.pnpm_store([directory, self.repository])

    @cached_property
    def off_limits(self) -> list[Path]:
        needed = [*self.toolchains, Path(self.created.directory)]
        return [
            self._home.resolve(),
            self.owners_home,
            *self.copied,
            *toolchains.off_limits(needed),
        ]

    @cached_property
    def around_directory(self) -> list[Mount]:
        """In place: the rest of the directory's repository, which git and builds need to read."""
        directory, top = Path(self.created.directory), self.repository
        if top == directory and not (top / ".git").is_file():
            return []
        with suppress(GitError):
            git = Git(directory, environment=self.variables)
            # A repository of dotfiles is the home directory, which stays out of reach.
            if git("ls-files") and not self.owners_home.is_relative_to(top):
                common = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"))
                shown = [Mount("read", each, each) for each in {top, common} - {directory}]
                ignored = git.at(top).paths("ls-files", "-oi", "--exclude-standard", "--directory")
                secrets = (top / path for path in ignored if is_secret_name(Path(path).name))
                outside = (each for each in secrets if not each.is_relative_to(directory))
                return shown + [
                    Mount("hide", each, each) for each in outside if not each.is_symlink()
                ]
        return []

    @cached_property
    def git_identity(self) -> dict[str, str]:
        """The owner's name and address, which is all of their git settings that a sandbox gets."""
        with suppress(GitError):  # git is not installed
            return identity(Git(self.created.directory, environment=self.variables).config())
        return identity({})

    def _uses_containers(self) -> bool:
        created, path = self.created, self.variables.get("PATH", os.defpath)
        if not (shutil.which("docker", path=path) and created.workspace):
            return False
        commands = (created.check, created.workspace.setup, created.worker.target)
        top = Path(created.workspace.repository)
        return any(re.search(r"\bdocker\b", command or "") for command in commands) or any(
            next(top.glob(pattern), None) for pattern in _CONTAINER_FILES
        )


_recent: dict[object, MissionMachine] = {}


def machine_for(settings: Settings, mission: Mission) -> MissionMachine:
    """It is looked up anew after a pause or a retry, when the owner may have installed things."""
    saved_at = mission_environment.saved_at(settings.home, mission.id)
    key = settings.home, mission.id, mission.halted_ms, saved_at, id(mission.created)
    machine = _recent.pop(key) if key in _recent else MissionMachine(settings, mission)
    _recent[key] = machine
    if len(_recent) > _MAX_REMEMBERED:
        del _recent[next(iter(_recent))]
    return machine
