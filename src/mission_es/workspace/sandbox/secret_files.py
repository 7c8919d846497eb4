"""The files with the owner's secrets in a directory where confined workers work in place."""

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mission_es.config import dotenv, project
from mission_es.config.private_files import atomic_write
from mission_es.domain import access
from mission_es.workspace import files, ignored
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.screening import secrets_among
from mission_es.workspace.secret_patterns import holds_login, is_key_store, is_secret_name

MAX_BYTES_READ = 64 * 1024
MAX_NAMED = 5
MIN_IDLE_S = 1
"""Rounds that follow each other sooner do not pay for a search of the directory."""


def find(directory: Path, variables: Mapping[str, str]) -> list[Path]:
    """Those that git tracks are left out, since every private copy has them too."""
    found = set(_search(directory))
    if found and project.checkout_top(directory):
        with suppress(GitError):
            tracked = Git(directory, environment=variables).paths("ls-files")
            found -= {directory / path for path in tracked}
    return sorted(found)


class SecretFiles:
    """Those of one mission. A key that appears while a worker runs is taken to be its own.

    `record` lists them across restarts, and its time is when it was written or a worker last ended.
    """

    def __init__(self, directory: Path, variables: Mapping[str, str], record: Path) -> None:
        self._directory, self._variables, self._record = directory, variables, record
        self._lock, self._workers = threading.Lock(), 0

    def before_worker(self) -> list[Path]:
        with self._lock:
            recorded, since = self._read()
            known = set(recorded)
            if not self._workers and time.time() - since > MIN_IDLE_S:
                found = find(self._directory, self._variables)
                known.update(file for file in found if file.stat().st_ctime > since)
            # A worker can't rename such a file, but it can rename a directory above it.
            if missing := {file.name for file in known if not file.is_file()}:
                known.update(file for file in _search(self._directory) if file.name in missing)
            if known != recorded or not since:
                self._record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(self._record) as draft:
                    draft.write_text(json.dumps(list(map(str, known))))
            self._workers += 1
        return sorted(known)

    def after_worker(self) -> None:
        with self._lock, suppress(FileNotFoundError):  # the mission may have been cleaned
            self._workers -= 1
            os.utime(self._record)

    def _read(self) -> tuple[set[Path], float]:
        if not self._record.exists():
            return set(), 0
        return set(map(Path, json.loads(self._record.read_bytes()))), self._record.stat().st_mtime


def not_allowed(secrets: Sequence[Path], directory: Path, allow: Sequence[str]) -> list[Path]:
    """An entry for a place above the directory says nothing of the secrets within it."""
    named = (*access.targets(allow, "read"), *access.targets(allow, "edit"))
    places = [(directory / os.path.expanduser(path)).resolve() for path in named]
    within = [place for place in places if place.is_relative_to(directory)]
    return [file for file in secrets if not any(map(file.is_relative_to, within))]


def problem_without_mounts(secrets: Sequence[Path], directory: Path) -> str | None:
    """Landlock and Seatbelt can't take back a part of a directory that may be written."""
    if not (names := [str(file.relative_to(directory)) for file in secrets if file.is_file()]):
        return None
    more = f" and {len(names) - MAX_NAMED:,} more" * (len(names) > MAX_NAMED)
    return (
        "Without bubblewrap, the sandbox can't hide secrets in the directory that a worker works "
        f"in: {', '.join(names[:MAX_NAMED])}{more}. Move them out, work on a branch of a git "
        f"repository that ignores them, or pass --allow read:{'.' if names[1:] else names[0]}."
    )


def _search(directory: Path) -> Iterator[Path]:
    for entry in project.own_files(directory):
        if is_secret_name(entry.name) or dotenv.is_dotenv(entry.name):
            file = Path(os.path.realpath(entry))
            if file.is_relative_to(directory) and _holds_secret(entry.name, file):
                yield file


def _holds_secret(name: str, file: Path) -> bool:
    """Source code and documents are named for their subject, and are what a worker works on."""
    text = files.read_text(file.parent, file.name, MAX_BYTES_READ)
    if not text or name.endswith(dotenv.EXAMPLES) or ignored.SOURCE_CODE.match(name):
        return False
    if is_key_store(name) or ignored.private_keys(os.fsencode(text)):
        return True
    if dotenv.is_dotenv(name):
        return bool(secrets_among(dotenv.parse(text)))
    return holds_login(name, text)
