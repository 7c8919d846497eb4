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
"""An owner sees and steers their own missions, and a reader only sees them. An observer sees
everybody's missions, and the operator also steers them."""

LIFETIME_S: dict[Kind, int] = {"link": 600, "login": 30 * 86_400}
MAX_FOR_ONE_TOKEN = 50
"""How many links, and how many logins, one token may have. Issuing more deletes the oldest."""

_NAME = re.compile(r"\w[\w.@+-]{0,63}")


class Key(NamedTuple):
    digest: str
    kind: Kind
    owner: str
    role: Role
    created_at: float
    token: str | None = None
    """For a link or a login: the digest of the token that it came from, and is revoked with."""
    csrf: str | None = None
    """The digest of a login's CSRF token."""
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
        """Create a key, and return its secret with it. Only the secret's hash is stored."""
        if not _NAME.fullmatch(owner):
            raise Refusal(
                "bad-input",
                f"{owner!r:.80} is no name for an owner; use up to 64 letters, digits and _.@+-",
            )
        if kind in LIFETIME_S:
            siblings = [key for key in self.all() if (key.kind, key.token) == (kind, token)]
            for old in siblings[: 1 - MAX_FOR_ONE_TOKEN]:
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
        """All keys, oldest first. Expired ones are deleted on the way."""
        found = [key for path in self._directory.glob("*.json") if (key := self._read(path.stem))]
        for key in found:
            if key.expired:
                self.discard(key)
        return sorted((key for key in found if not key.expired), key=lambda key: key.created_at)

    def revoke(self, key: Key) -> None:
        """Make a key unusable. A token's file stays, since it records that its owner exists."""
        if key.kind == "token":
            self._write(key._replace(revoked=True))
        else:
            self.discard(key)

    def discard(self, key: Key) -> bool:
        """Delete a key. Of several concurrent callers only one gets True, so a link works once."""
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
        except (FileNotFoundError, json.JSONDecodeError):  # a damaged file grants no access
            return None

    def _write(self, key: Key) -> None:
        path = self._path(key.digest)
        with writing_to(path), atomic_write(path) as draft:
            draft.write_text(json.dumps(key._asdict()))
