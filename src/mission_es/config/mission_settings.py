"""The settings of a mission that its workers and notices need, but that the log must not hold.

They may have keys in them, and they must not follow later edits of `mission.toml`, which a worker
could make. So each mission keeps a private copy in the state directory.
"""

import os
from pathlib import Path

from mission_es.config.private_files import open_private
from mission_es.config.settings import MissionSettings

PRIVATE = {"agents", "allow", "pass_env", "notify", "webhook_secret"}


def _path(home: Path, mission: str) -> Path:
    return home / "missions" / f"{mission}.json"


def save(home: Path, mission: str, settings: MissionSettings) -> None:
    with open_private(_path(home, mission), "w") as file:
        file.write(settings.model_dump_json(include=PRIVATE))
        file.flush()
        os.fsync(file.fileno())


def load(home: Path, mission: str, otherwise: MissionSettings) -> MissionSettings:
    """Read the mission's `PRIVATE` settings, or return `otherwise` if it has no file.

    The other fields of the answer are not the mission's: read those from its log.
    """
    try:
        return MissionSettings.model_validate_json(_path(home, mission).read_bytes())
    except FileNotFoundError:
        return otherwise


def discard(home: Path, mission: str) -> None:
    _path(home, mission).unlink(missing_ok=True)
