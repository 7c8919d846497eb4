"""The files of the owner's own directory that a confined worker may not write.

Git, an agent or the engine would run what they say, outside any sandbox, when the owner next
uses the project. All of `.git` is read-only, since git replaces its files by renaming, and a mount
on one of them would be gone as soon as the owner changed a setting.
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


class ProtectedFiles:
    """Those that exist are mounted read-only. Settings that appear are renamed afterwards."""

    def __init__(self, directory: Path) -> None:
        self._git = directory / ".git"
        self._before = {directory / name: _identity(directory / name) for name in SETTINGS}

    def mounts(self) -> Iterator[Mount]:
        for place in (self._git, *self._before):
            if place.exists() and not place.is_symlink():
                yield Mount("read", place, place)

    def disarm_new(self) -> list[Path]:
        """Rename what has appeared, or has taken the place of a link, and return where it was."""
        new = [place for place, was in self._before.items() if _identity(place) not in (was, None)]
        for place in new:
            place.rename(place.with_name(f"{place.name}.set-aside-{secrets.token_hex(3)}"))
        return new


def _identity(place: Path) -> str | None:
    """A link's target, "" for anything else, and None for nothing."""
    if place.is_symlink():
        return os.readlink(place)
    return "" if place.exists() else None
