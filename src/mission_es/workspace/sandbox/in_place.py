"""The files of the owner's own directory that a confined worker may not write.

Git, an agent or the engine would run what they say, outside any sandbox, when the owner next
uses the project.
"""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from mission_es.workspace.mounts import Mount

SETTINGS = (
    *("mission.toml", ".mcp.json", "opencode.json", "opencode.jsonc", ".worktreeinclude"),
    *(".claude", ".codex", ".gemini", ".opencode", ".qwen"),
)
_OF_GIT = ("hooks", "config", "config.worktree", "commondir", "info", "modules", "worktrees")


class ProtectedFiles:
    """Those that exist are mounted read-only. Those that appear are renamed afterwards."""

    def __init__(self, directory: Path) -> None:
        self._git = directory / ".git"
        places = [directory / name for name in SETTINGS]
        places += [self._git / name for name in _OF_GIT] if self._git.is_dir() else [self._git]
        self._before = {place: _identity(place) for place in places}

    def mounts(self) -> Iterator[Mount]:
        if self._git.is_dir() and not self._git.is_symlink():
            yield Mount("write", self._git, self._git)  # a mount point can't be moved aside
        for place in self._before:
            if place.exists() and place.resolve() == place:
                yield Mount("read", place, place)

    def disarm_new(self) -> list[Path]:
        """Rename what has appeared, or has taken the place of a link, and return where it was."""
        new = [place for place, was in self._before.items() if _identity(place) not in (was, None)]
        for place in new:
            place.rename(place.with_name(f"{place.name}.by-worker-{secrets.token_hex(3)}"))
        return new


def _identity(place: Path) -> str | None:
    """A link's target, "" for anything else, and None for nothing."""
    if place.is_symlink():
        return os.readlink(place)
    return "" if place.exists() else None
