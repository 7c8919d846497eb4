"""The bearer tokens of claims. They are signed and not stored, so a restart invalidates them."""

import hmac
import secrets

from mission_es.domain.refusal import Refusal


class ClaimTokens:
    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def issue(self, node: str, number: int) -> str:
        claim = f"{node}.{number}"
        return f"{claim}.{hmac.digest(self._key, claim.encode(), 'sha256').hex()[:40]}"

    def verify(self, token: str) -> tuple[str, int]:
        """The node and the attempt that a token stands for."""
        node, _, rest = token.partition(".")
        number = rest.partition(".")[0]
        readable = token.isascii() and number.isdigit() and len(token) < 200
        if not readable or not hmac.compare_digest(token, self.issue(node, int(number))):
            raise Refusal("not-owner", "This token holds no claim on this engine; stop here.")
        return node, int(number)
