"""Finding what must not reach the branch: secrets, dependency trees and protected paths.

What it reports names a file and the kind of secret, and never a value.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mission_es.config import dotenv
from mission_es.processes.masking import OWNER_TOKEN, Secrets, spelled_in
from mission_es.workspace import decoding, ignored, trees
from mission_es.workspace.merging import CONFLICTS
from mission_es.workspace.repository import Repository
from mission_es.workspace.secret_patterns import is_secret, issued_tokens

_OWNER_TOKEN = re.compile(OWNER_TOKEN.pattern.encode())
MIN_UNNAMED_SECRET = 16
_GIT_CRYPT = b"\0GITCRYPT\0"


class Screen:
    def __init__(self, secrets: Mapping[str, str], protected: Sequence[str], branch: str) -> None:
        """`secrets` has the source of each, by its value."""
        self._secrets = {
            os.fsencode(value): f"a secret from {source}" for value, source in secrets.items()
        }
        self._protected = protected
        self._marker = re.compile(rb"^[<>]{7,} %b/" % branch.encode(), re.MULTILINE)

    def in_work(
        self, repository: Repository, before: str, tree: str, changes: list[trees.Change]
    ) -> dict[str, str]:
        """What is wrong with each file that the tree may not change as it does."""
        git, found = repository.git, {}
        blobs = {c.path: c.new.id for c in changes if c.new and c.new.type == "blob"}
        secrets = self._new_secrets(repository, before, _contents(repository, blobs.values()))
        secrets |= self._new_secrets(repository, before, ((p, os.fsencode(p)) for p in blobs))
        for path, id in blobs.items():
            if what := secrets.get(id) or secrets.get(path):
                found[path] = f"holds {what}"
        if changes and self._protected:
            forms = ("{}", "{}/*", ":(glob){}")  # a star may match slashes, and `**/` nothing
            pathspecs = (form.format(pattern) for pattern in self._protected for form in forms)
            for change in trees.changes(git, before, tree, *pathspecs):
                found.setdefault(change.path, "is protected")
        return found

    def in_history(
        self, repository: Repository, tip: str, heads: Sequence[str], tree: str
    ) -> dict[str, str] | None:
        """None if the commits may join the branch. Otherwise any secrets in them, by file.

        `tree` is the result that they lead to, which has been screened already.
        """
        git = repository.git
        lines = git("rev-list", "--objects", *heads, f"^{tip}").split("\n")
        names = {id: name for id, _, name in (line.partition(" ") for line in lines if line)}
        installed = ignored.installed_directories(names.values())
        installed.update(name for name in names.values() if name.endswith(ignored.CACHE_TAG))
        unwanted = any(not trees.entry_at(git, tree, path) for path in installed)
        unwanted |= CONFLICTS in names.values()
        filtered = trees.filters(git, filter(None, names.values())) if repository.filters else {}

        def screened() -> Iterator[tuple[str, bytes]]:
            nonlocal unwanted
            previous = None
            for id, chunk in _contents(repository, names):
                # The worker's git lacks filters other than these, so it committed unfiltered text.
                is_filtered = id == previous or chunk.startswith((trees.LFS_POINTER, _GIT_CRYPT))
                unwanted |= filtered.get(names[id]) in repository.filters and not is_filtered
                unwanted |= bool(self._marker.search(chunk))
                previous = id
                yield id, chunk

        secrets = self._new_secrets(repository, tip, screened())
        found = {names[id] or "a commit": f"holds {what}" for id, what in secrets.items()}
        return found if found or unwanted else None

    def masked(self, text: str) -> str:
        content = os.fsencode(text)
        for secret in sorted(dict(self._secrets_in(content)), key=len, reverse=True):
            content = content.replace(secret, b"[secret]")
        return os.fsdecode(content)

    def _new_secrets(
        self, repository: Repository, before: str, chunks: Iterable[tuple[str, bytes]]
    ) -> dict[str, str]:
        """One that the project has committed already, such as a key for its tests, is no leak."""
        seen = {(key, *secret) for key, chunk in chunks for secret in self._secrets_in(chunk)}
        search = ("grep", "--quiet", "--text", "--fixed-strings", "-f", "-", before)
        new = {
            value
            for value in {value for _, value, _ in seen}
            if b"\n" in value or repository.git.ask(*search, feed=os.fsdecode(value)) is None
        }
        return {key: what for key, value, what in sorted(seen) if value in new}

    def _secrets_in(self, content: bytes) -> Iterator[tuple[bytes, str]]:
        """Each as the content spells it, or some of it, with what it is."""
        text = os.fsdecode(content)
        for value, what in self._secrets.items():
            yield from ((os.fsencode(each), what) for each in spelled_in(text, os.fsdecode(value)))
        yield from ((line, "a private key") for line in ignored.private_keys(content))
        for reading in decoding.decoded(content):
            keys = dict.fromkeys(ignored.private_keys(reading.text), "a private key")
            for value, what in (*self._known_in(reading.text), *keys.items()):
                yield reading.excerpt(value, content), what
        # Known secrets only, since packages come as archives, and many have keys for their tests.
        for member in decoding.unpacked(content):
            yield from self._known_in(member)
        yield from ((token, "an access token") for token in issued_tokens(content))
        yield from ((token, "an owner's token") for token in _OWNER_TOKEN.findall(content))

    def _known_in(self, text: bytes) -> Iterator[tuple[bytes, str]]:
        return ((value, what) for value, what in self._secrets.items() if value in text)


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    """The name of each secret variable, by its value."""
    long = {value: name for name, value in variables.items() if len(value) >= MIN_UNNAMED_SECRET}
    likely = {value: name for value, name in long.items() if is_secret(name, value)}
    return likely | Secrets(variables).sources()


def dotenv_secrets(directory: Path) -> dict[str, str]:
    """The secrets in the owner's `.env` files, by value. `.worktreeinclude` can pass them on."""
    return {
        value: f"{name} in {file}"
        for file, variables in dotenv.files_for(directory, search=True)
        for value, name in secrets_among(variables).items()
    }


def _contents(repository: Repository, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """With the files that LFS pointers stand for, since a push sends those too."""
    for id, chunk in trees.contents(repository.git, ids):
        yield id, chunk
        pointer = chunk.startswith(trees.LFS_POINTER) and re.search(
            rb"oid sha256:([0-9a-f]{64})", chunk
        )
        name = pointer[1].decode() if pointer else ""
        if name and (stored := repository.lfs_objects / name[:2] / name[2:4] / name).is_file():
            with stored.open("rb") as file:
                while more := file.read(trees.CHUNK_BYTES):
                    yield id, (chunk := chunk[-trees.OVERLAP_BYTES :] + more)
