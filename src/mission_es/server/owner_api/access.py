"""Authentication and authorisation: who the caller is, and what they may see."""

import hmac
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request

from mission_es.app.engine import Engine
from mission_es.domain.commands import LOCAL_OWNER
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line
from mission_es.domain.visibility import may_see
from mission_es.queries.access import may_see_id
from mission_es.server.owner_api.keys import Key, Keys, Role, digest, new_secret
from mission_es.server.worker_api.problems import bearer

CSRF_HEADER = "X-CSRF-Token"
SAFE_METHODS = ("GET", "HEAD")


@dataclass(frozen=True)
class Caller:
    name: str
    """The name under which the missions that the caller creates are owned."""
    role: Role
    key: Key | None = None

    @property
    def owner(self) -> str | None:
        """The owner whose missions the caller may see, or None if they may see everybody's."""
        return None if self.role in ("observer", "operator") else self.name

    @property
    def may_write(self) -> bool:
        return self.role in ("owner", "operator")

    @property
    def is_operator(self) -> bool:
        """Whether the caller holds the engine's own token, and so may supply shell commands.

        Only the engine's own user can read that token. The operator's login in a browser has the
        role `operator`, but not this right.
        """
        return self.role == "operator" and self.key is None


OPERATOR = Caller(LOCAL_OWNER, "operator")


class Access:
    """Turns a request's bearer token or login cookie into a `Caller`."""

    def __init__(self, home: Path) -> None:
        self.operator_token = new_secret()
        self.keys = Keys(home)
        # Browsers share cookies between the ports of a host, so each server names its own.
        self.cookie = f"mission-{digest(ascii(home))[:8]}"

    def caller(self, request: Request) -> Caller:
        if "authorization" not in request.headers and self.cookie in request.cookies:
            return self._caller_from_cookie(request)
        token = bearer(request)
        if hmac.compare_digest(token.encode(), self.operator_token.encode()):
            return OPERATOR
        if key := self.keys.find(token, "token"):
            return Caller(key.owner, key.role, key)
        raise Refusal("unauthenticated", "This token is unknown, or has been revoked.")

    def link(self, caller: Caller, url: str) -> str:
        """Issue a one-time login link.

        Its code is in the URL's fragment, so no proxy logs it and no link preview uses it up.
        """
        code, _ = self.keys.issue(
            "link", caller.name, caller.role, caller.key and caller.key.digest
        )
        return f"{url}/#login={code}"

    def _caller_from_cookie(self, request: Request) -> Caller:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise Refusal("no-authority", "Other sites can't use the panel's login.")
        key = self.keys.find(request.cookies[self.cookie], "login")
        if key is None:
            raise Refusal("unauthenticated", "This login has ended; `mission panel` gives a link.")
        # Browsers send the cookie to every port of this host, where a worker may be listening. So
        # the token is a second secret, which the cookie must never be enough to obtain.
        csrf_digest = digest(request.headers.get(CSRF_HEADER, ""))
        if request.method not in SAFE_METHODS and csrf_digest != key.csrf:
            raise Refusal("unauthenticated", f"A change needs the login's {CSRF_HEADER}.")
        return Caller(key.owner, key.role, key)


async def require_visible(engine: Engine, id: str, viewer: str | None) -> None:
    """Refuse another owner's id with the very answer that an unknown id gets."""
    node = engine.runtime.world.nodes.get(id)
    if viewer is None or (node and may_see(viewer, node.mission.owner)):
        return
    if not await engine.query(lambda queries: may_see_id(queries, id, viewer)):
        raise Refusal(
            "not-found", f"No mission or node has the id {one_line(id, 40)}; see `mission list`."
        )
