"""Tokens, login links and logins. Each is one private file, named by the hash of its secret.

Nothing is cached, so what one process revokes is refused by another at once.
"""

import json
import re
import secrets
import time
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from mission_es.config.private_files import atomic_write, writing_to
from mission_es.domain.refusal import Refusal

Kind = Literal["token", "link", "login"]
Role = Literal["owner", "reader", "observer", "operator"]
"""Own missions; own, read-only; everybody's, read-only; everybody's."""

LIFETIME_S: dict[Kind, int] = {"link": 600, "login": 30 * 86_400}
MAX_FOR_ONE_TOKEN = 50
"""Of links, and of logins. One more ends the oldest."""

_NAME = re.compile(r"\w[\w.@+-]{0,63}")


class Key(NamedTuple):
    digest: str
    kind: Kind
    owner: str
    role: Role
    created_at: float
    token: str | None = None
    """The digest of the token that a link or login ends with."""
    csrf: str | None = None
    """The digest of a login's second secret."""
    revoked: bool = False

    @property
    def id(self) -> str:
        return self.digest[:8]

    @property
    def expired(self) -> bool:
        return self.kind in LIFETIME_S and time.time() > self.created_at + LIFETIME_S[self.kind]


def new_secret() -> str:
    return f"mes_{secrets.token_hex(24)}"


def digest(secret: str) -> str:
    """Secrets are long and random, so a quick hash is enough."""
    return sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, home: Path) -> None:
        self._directory = home / "keys"

    def issue(
        self, kind: Kind, owner: str, role: Role, token: str | None = None, csrf: str | None = None
    ) -> tuple[str, Key]:
        """A new secret, which is not kept."""
        if not _NAME.fullmatch(owner):
            raise Refusal(
                "bad-input",
                f"{owner!r:.80} is no name for an owner; use up to 64 letters, digits and _.@+-",
            )
        if kind in LIFETIME_S:
            alike = [key for key in self.all() if (key.kind, key.token) == (kind, token)]
            for old in alike[: 1 - MAX_FOR_ONE_TOKEN]:
                self.discard(old)
        secret = new_secret()
        key = Key(digest(secret), kind, owner, role, time.time(), token, csrf)
        self._write(key)
        return secret, key

    def find(self, secret: str, *kinds: Kind) -> Key | None:
        key = self._read(digest(secret))
        if key is None or key.kind not in kinds or key.revoked or key.expired:
            return None
        token = self._read(key.token) if key.token else key
        return key if token and not token.revoked else None

    def all(self) -> list[Key]:
        """Oldest first. Those that have expired are cleared away."""
        found = [key for path in self._directory.glob("*.json") if (key := self._read(path.stem))]
        for key in found:
            if key.expired:
                self.discard(key)
        return sorted((key for key in found if not key.expired), key=lambda key: key.created_at)

    def revoke(self, key: Key) -> None:
        """A token stays on record, since its owner still exists."""
        if key.kind == "token":
            self._write(key._replace(revoked=True))
        else:
            self.discard(key)

    def discard(self, key: Key) -> bool:
        """True for only one of those who try."""
        try:
            self._path(key.digest).unlink()
        except FileNotFoundError:
            return False
        return True

    def _path(self, digest: str) -> Path:
        return self._directory / f"{digest}.json"

    def _read(self, digest: str) -> Key | None:
        try:
            return Key(**json.loads(self._path(digest).read_bytes()))
        except (FileNotFoundError, json.JSONDecodeError):  # a damaged file opens nothing
            return None

    def _write(self, key: Key) -> None:
        path = self._path(key.digest)
        with writing_to(path), atomic_write(path) as draft:
            draft.write_text(json.dumps(key._asdict()))
