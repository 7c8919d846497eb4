"""The owner's secret files and sockets in the directory of a mission that has no branch."""

import errno
import json
import math
import os
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mission_es.config import dotenv, project
from mission_es.config.private_files import atomic_write
from mission_es.domain import access
from mission_es.workspace import files, ignored
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.globs import any_of
from mission_es.workspace.screening import secrets_among
from mission_es.workspace.secret_patterns import (
    holds_login,
    is_key_store,
    is_secret_name,
    issued_tokens,
)

MAX_BYTES_READ = 64 * 1024
MAX_NAMED = 5
SEARCH_EVERY_S = 1
"""Rounds that follow each other sooner do not pay for a search of the directory."""
MAX_SHARE_SEARCHING = 0.05
"""Of the time for which workers run. So a very large directory is searched less often."""


_MAY_HOLD_ONE = any_of(
    "*token* *api*key* *key.json *key.txt *.tfvars *.tfvars.json *kubeconfig* local.settings.json "
    "pip.conf pip.ini uv.toml .condarc .yarnrc .yarnrc.yml bunfig.toml .gemrc gradle.properties "
    f"*adminsdk*.json *-{'[0-9a-f]' * 12}.json"  # as Google names a service account's key
)
"""Beside the names that suffice to keep a file out of a private copy."""
_STORES = any_of("secrets .secrets credentials .credentials .ssh .aws .kube .docker")
"""Directories in which a file of any name may hold one."""
_LISTS = any_of(
    "secrets secrets.* .secrets* *[._-]secrets.* credentials credentials.* .credentials* "
    "passwords.* .npmrc .pypirc auth.json local_settings.py settings_local.py wp-config.php"
)
"""Files whose purpose is to hold secrets."""
_BACKUP_MARKS = re.compile(r"^#|[#~]$|(?<=.)\.(bak|backup|old|orig|save|tmp)$", re.IGNORECASE)
"""What editors and people add to the name of a file's copy."""
_DOCUMENTS = (".md", ".rst", ".html")


def find(directory: Path, variables: Mapping[str, str]) -> list[Path]:
    """Those that git tracks are left out, since every private copy has them too."""
    found = set(_search(directory))
    # A submodule, or a checkout within a plain directory, tracks files of its own.
    for top in filter(None, {project.checkout_top(file.parent) for file in found}):
        with suppress(GitError):
            found -= {top / path for path in Git(top, environment=variables).paths("ls-files")}
    return sorted(found)


class SecretFiles:
    """Those of one mission.

    Nothing tells who made a file while a worker ran. It is taken to be the worker's own, unless it
    has a token that a service issued, which the worker could not have got. `record` lists them
    across restarts. Its time is when it was written or a worker last ended.
    """

    def __init__(self, variables: Mapping[str, str], record: Path) -> None:
        self._variables, self._record = variables, record
        self._lock, self._workers = threading.Lock(), 0
        self._searched_at, self._search_s = -math.inf, 0.0

    def known(self, directory: Path) -> list[Path]:
        with self._lock:
            recorded, since = self._read()
            known = {*recorded, *self._new(directory, since), *_moved(directory, recorded)}
            inodes = {file: _inode(file) for file in known}
            if inodes != recorded or not since:
                self._record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(self._record) as draft:
                    draft.write_text(json.dumps({str(file): inodes[file] for file in inodes}))
        return sorted(known)

    @contextmanager
    def worker_running(self) -> Iterator[None]:
        with self._lock:
            self._workers += 1
        try:
            yield
        finally:
            with self._lock, suppress(FileNotFoundError):  # the mission may have been cleaned
                self._workers -= 1
                os.utime(self._record)

    def _new(self, directory: Path, since: float) -> Iterator[Path]:
        began = time.monotonic()
        rest_s = self._search_s / MAX_SHARE_SEARCHING if self._workers else 0
        if began - self._searched_at < max(rest_s, SEARCH_EVERY_S):
            return
        for file in find(directory, self._variables):
            with suppress(FileNotFoundError):
                is_owners = not self._workers and file.stat().st_ctime > since
                if is_owners or issued_tokens(os.fsencode(_beginning(file))):
                    yield file
        self._searched_at = time.monotonic()
        self._search_s = self._searched_at - began

    def _read(self) -> tuple[dict[Path, int | None], float]:
        if not self._record.exists():
            return {}, 0
        inodes = json.loads(self._record.read_bytes())
        return {Path(path): inodes[path] for path in inodes}, self._record.stat().st_mtime


def not_allowed(secrets: Sequence[Path], directory: Path, allow: Sequence[str]) -> list[Path]:
    """An entry for a place above the directory says nothing of the secrets within it."""
    named = (*access.targets(allow, "read"), *access.targets(allow, "edit"))
    places = [(directory / os.path.expanduser(path)).resolve() for path in named]
    counted = [place for place in places if place not in directory.parents]
    return [file for file in secrets if not any(map(file.is_relative_to, counted))]


def problem_without_mounts(secrets: Sequence[Path], directory: Path) -> str | None:
    """Landlock and Seatbelt can't take back a part of a directory that may be written."""
    within = (file for file in secrets if file.is_relative_to(directory) and file.is_file())
    if not (names := [str(file.relative_to(directory)) for file in within]):
        return None
    more = f" and {len(names) - MAX_NAMED:,} more" * (len(names) > MAX_NAMED)
    return (
        "Without bubblewrap, the sandbox can't hide secrets in the directory that a worker works "
        f"in: {', '.join(names[:MAX_NAMED])}{more}. Move them out, work on a branch of a git "
        f"repository that ignores them, or pass --allow read:{'.' if names[1:] else names[0]}."
    )


def _moved(directory: Path, inodes: Mapping[Path, int | None]) -> Iterator[Path]:
    """A worker can't rename such a file, but it can rename a directory above it."""
    if names := {file.name for file, inode in inodes.items() if _inode(file) != inode}:
        for file in (Path(each) for each in project.own_files(directory) if each.name in names):
            is_same = _inode(file) in inodes.values() and not file.is_symlink()
            if is_same or is_secret(file, _beginning(file)):
                yield file


def _inode(file: Path) -> int | None:
    with suppress(OSError):
        return file.stat().st_ino
    return None


def _search(directory: Path) -> Iterator[Path]:
    for entry in project.own_files(directory):
        if not (entry.is_symlink() or entry.is_file()) and _is_listened_on(Path(entry)):
            yield Path(entry)
        elif may_be(entry.path):
            file = Path(os.path.realpath(entry))
            if file.is_relative_to(directory) and is_secret(entry.path, _beginning(file)):
                yield file


def _is_listened_on(file: Path) -> bool:
    """A socket that an earlier run of the tests left behind must stay free to be replaced."""
    # Being of another type, this is turned away before the server hears of it.
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe, suppress(OSError):
        if probe.connect_ex(str(file)) == errno.ECONNREFUSED:
            return False
    return file.is_socket()


def _is_list(name: str) -> bool:
    return dotenv.is_dotenv(name) or bool(_LISTS.match(name))


def _beginning(file: Path) -> str:
    return files.read_text(file.parent, file.name, MAX_BYTES_READ)


def _is_in_store(path: str | Path) -> bool:
    return bool(_STORES.match(os.path.basename(os.path.dirname(path))))


def _original_name(path: str | Path) -> str:
    return _BACKUP_MARKS.sub("", os.path.basename(path))


def may_be(path: str | Path) -> bool:
    """Whether a file's name is reason to look into it."""
    name = _original_name(path)
    return bool(
        _is_in_store(path) or is_secret_name(name) or _is_list(name) or _MAY_HOLD_ONE.match(name)
    )


def is_secret(path: str | Path, text: str) -> bool:
    """Source code and documents are named for their subject, and are what a worker works on."""
    name = _original_name(path)
    if not text or any(f"{suffix}." in f"{name}." for suffix in dotenv.EXAMPLES):
        return False
    is_list = _is_list(name)
    if ignored.SOURCE_CODE.match(name):
        return is_list and name.count(".") == 1 and holds_login(text, is_list, is_code=True)
    if is_key_store(name) or ignored.private_keys(os.fsencode(text)):
        return True
    if dotenv.is_dotenv(name) and secrets_among(dotenv.parse(text)):
        return True
    return not name.endswith(_DOCUMENTS) and holds_login(text, is_list or _is_in_store(path))
