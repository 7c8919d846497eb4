"""An agent's own directories in its sandbox, such as `~/.claude`.

The owner's real directories must not be shared: a worker could add hooks that run when the owner
next uses the agent, or read the conversations of other projects. So each node gets directories of
its own, with copies of the settings. Its conversation stays there. Only a refreshed login is copied
back to the owner.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mission_es.config.private_files import atomic_write
from mission_es.workers.agents import jsonc
from mission_es.workers.agents.presets import Folder, Preset
from mission_es.workspace.files import read_text
from mission_es.workspace.mounts import Mount
from mission_es.workspace.placing import (
    write_afresh,
)

MAX_LOGIN_BYTES = 1024**2
_USER_SETTINGS = "settings.json"
_SETTINGS_SUFFIXES = (".json", ".jsonc", ".toml", ".env")


class AgentHome:
    """`private` is the node's directory. All methods do blocking file I/O."""

    def __init__(
        self, preset: Preset, variables: Mapping[str, str], owners_home: Path, private: Path
    ) -> None:
        self._preset, self._private, self._owners_home = preset, private, owners_home
        self._sources = {each: self._source(each, variables) for each in preset.folders}
        self._last_synced: dict[Path, bytes] = {}
        """The content of each login file when the owner's and the node's copies were last equal."""

    def provide(self) -> list[Mount]:
        mounts = [
            Mount("read", self._owners_home / name, Path(name)) for name in self._preset.reads
        ]
        for folder in self._sources:
            own = self._own(folder)
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
            mounts.append(Mount("write", own, Path(folder.path)))
            for entry in self._settings(folder):
                if entry.is_dir():
                    mounts.append(Mount("overlay", entry.resolve(), Path(folder.path, entry.name)))
                else:
                    write_afresh(own, entry.name, entry.read_bytes())
                    (own / entry.name).chmod(entry.stat().st_mode & 0o700 | 0o600)
        if self._preset.user_settings:
            self._write_user_settings(self._own(self._preset.folders[0]))
        self.share_logins()
        return mounts

    def provide_unconfined(self) -> dict[str, str]:
        """The variables with which an agent outside a sandbox gets its preset's user settings.

        They lead it to a directory that has those, and links to all else that the owner has.
        """
        if not self._preset.user_settings:
            return {}
        first, *others = self._preset.folders
        home, source = self._private / "linked-home", self._sources[first]
        (home / first.path).mkdir(mode=0o700, parents=True, exist_ok=True)
        (source / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)  # for its conversations
        links = {home / first.path / entry.name: entry for entry in source.iterdir()}
        for link, target in (links | {home / f.path: self._sources[f] for f in others}).items():
            if link.name != _USER_SETTINGS and not os.path.lexists(link):
                link.symlink_to(target)
        self._write_user_settings(home / first.path)
        return {first.moved_by.partition("/")[0]: str(home)}

    def _write_user_settings(self, directory: Path) -> None:
        owners = self._sources[self._preset.folders[0]] / _USER_SETTINGS
        content = owners.read_bytes() if owners.is_file() else b"{}"
        with suppress(ValueError):  # the agent will say what is wrong with the file
            given = jsonc.loads(content.decode("utf-8-sig"))
            content = json.dumps(_with_defaults(given, self._preset.user_settings)).encode()
        write_afresh(directory, _USER_SETTINGS, content)

    def places(self, confined: bool) -> dict[str, Path]:
        """Where each of the agent's folders is, as seen from outside any sandbox."""
        return {f.path: self._own(f) if confined else path for f, path in self._sources.items()}

    def files(self, project: str) -> dict[str, bytes]:
        """Its state file, if it has one, without what that says of the owner's other projects."""
        name = self._preset.state_file
        places = [self._owners_home, *self._sources.values()]
        for path in reversed([place / name for place in places] if name else []):
            with suppress(OSError, ValueError, AttributeError):
                state = json.loads(path.read_bytes())
                state["projects"] = {project: state.get("projects", {}).get(project, {})}
                state.pop("githubRepoPaths", None)
                return {path.name: json.dumps(state).encode()}
        return {}

    def settings_text(self, further: Sequence[Path]) -> str:
        """Its configuration, and the names of the providers that it is logged in to."""
        files = [entry for folder in self._sources for entry in self._settings(folder)]
        texts = [
            file.read_text("utf-8", "replace")
            for file in (*files, *further)
            if file.name.endswith(_SETTINGS_SUFFIXES)
            and file.is_file()
            and ".cache" not in file.parts
        ]
        return "\n".join(
            [*texts, *(json.dumps(_keys(login)) for login in self._last_synced.values())]
        )

    def share_logins(self) -> None:
        """Copy each login file from the side that changed it, the owner's or the node's.

        Refreshing a token invalidates the old one, so the other side would be logged out.
        """
        for folder, source in self._sources.items():
            for name in folder.logins:
                with suppress(FileNotFoundError):
                    self._share(source / name, self._own(folder))

    def close(self) -> None:
        self.share_logins()
        for folder in self._sources:
            for name in folder.logins:
                with suppress(OSError):
                    (self._own(folder) / name).unlink()

    def _share(self, login: Path, own: Path) -> None:
        owners, last_synced = login.read_bytes(), self._last_synced.get(login)
        if owners != last_synced:
            write_afresh(own, login.name, owners)
            self._last_synced[login] = owners
            return
        refreshed = os.fsencode(read_text(own, login.name, MAX_LOGIN_BYTES))
        # A new entry could make the owner's agent fetch settings from anywhere.
        if refreshed and refreshed != owners and _is_same_login(owners, refreshed):
            with atomic_write(login.resolve()) as draft:
                draft.write_bytes(refreshed)
            self._last_synced[login] = refreshed

    def _source(self, folder: Folder, variables: Mapping[str, str]) -> Path:
        name, _, below = folder.moved_by.partition("/")
        moved = variables.get(name)
        return Path(moved, below) if moved else self._owners_home / folder.path

    def _own(self, folder: Folder) -> Path:
        return self._private / folder.path.replace("/", "-").lstrip(".")

    def _settings(self, folder: Folder) -> Iterator[Path]:
        for pattern in folder.settings:
            for entry in self._sources[folder].glob(pattern):
                if os.access(entry, os.R_OK) and (entry.is_dir() or entry.is_file()):
                    yield entry


def _with_defaults(given: Any, defaults: Any) -> Any:
    """Objects are merged and lists joined. Of any other two values, the given one stands."""
    if isinstance(given, dict) and isinstance(defaults, Mapping):
        merged = {key: _with_defaults(value, defaults.get(key)) for key, value in given.items()}
        return {**defaults, **merged}
    return [*given, *defaults] if isinstance(given, list) and isinstance(defaults, list) else given


def _keys(login: bytes) -> list[str]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(login), dict):
            return sorted(parsed)
    return []


def _is_same_login(before: bytes, after: bytes) -> bool:
    """A refresh may add a field, such as its time, but not another account."""
    added = {*_keys(after)} - {*_keys(before)}
    nested = any(isinstance(json.loads(after)[name], dict) for name in added)
    return bool({*_keys(after)} & {*_keys(before)}) and not nested
