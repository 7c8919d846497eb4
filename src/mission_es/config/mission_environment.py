"""The environment in which a mission was created, which its workers and git commands get.

It holds the owner's keys, so it is kept in the private state directory and never in the log. It
outlasts the engine, because the next engine may have been started for another project.
"""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from mission_es.config.private_files import atomic_write, writing_to


@dataclass(frozen=True)
class MissionEnvironment:
    variables: Mapping[str, str]
    umask: int
    python: str
    """The interpreter that hosts the mission's functions."""

    @classmethod
    def of_this_process(cls, variables: Mapping[str, str] | None = None) -> Self:
        return cls(dict(os.environ if variables is None else variables), _umask(), sys.executable)


def _umask() -> int:
    """Read the umask, from /proc on Linux.

    Elsewhere it can only be read by setting it, which briefly affects other threads.
    """
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_bytes().partition(b"\nUmask:")[2].split()[0], 8)
    os.umask(current := os.umask(0o077))
    return current


def _path(home: Path, mission: str) -> Path:
    return home / "missions" / f"{mission}.environment.json"


def save(home: Path, mission: str, environment: MissionEnvironment) -> None:
    path = _path(home, mission)
    with writing_to(path), atomic_write(path) as draft:
        draft.write_text(json.dumps(asdict(environment)))


def supply(home: Path, mission: str, replace: bool = False) -> None:
    """Give a mission the environment of this process, unless it has one."""
    if replace or not saved_at(home, mission):
        save(home, mission, MissionEnvironment.of_this_process())


def saved_at(home: Path, mission: str) -> int | None:
    """In nanoseconds since the epoch. None if the mission has no environment kept."""
    try:
        return _path(home, mission).stat().st_mtime_ns
    except FileNotFoundError:
        return None


def load(home: Path, mission: str) -> MissionEnvironment | None:
    try:
        return MissionEnvironment(**json.loads(_path(home, mission).read_bytes()))
    except FileNotFoundError:
        return None


def discard(home: Path, mission: str) -> None:
    _path(home, mission).unlink(missing_ok=True)
