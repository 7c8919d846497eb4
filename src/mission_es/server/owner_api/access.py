"""Who is asking, and what they may do."""

import hmac
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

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
    """The owner of the missions that they create."""
    role: Role
    key: Key | None = None

    @property
    def owner(self) -> str | None:
        """Whose missions they see. None: everybody's."""
        return None if self.role in ("observer", "operator") else self.name

    @property
    def may_write(self) -> bool:
        return self.role in ("owner", "operator")

    @property
    def is_operator(self) -> bool:
        """Runs as the engine's own user, so may supply commands. A browser never does."""
        return self.role == "operator" and self.key is None


OPERATOR = Caller(LOCAL_OWNER, "operator")


class Access:
    def __init__(self, home: Path) -> None:
        self.operator_token = new_secret()
        self.keys = Keys(home)
        # Browsers share cookies between the ports of a host, so each server names its own.
        self.cookie = f"mission-{digest(ascii(home))[:8]}"

    def caller(self, request: Request) -> Caller:
        if "authorization" not in request.headers and self.cookie in request.cookies:
            return self._logged_in(request)
        token = bearer(request)
        if hmac.compare_digest(token.encode(), self.operator_token.encode()):
            return OPERATOR
        if key := self.keys.find(token, "token"):
            return Caller(key.owner, key.role, key)
        raise Refusal("unauthenticated", "This token is unknown, or has been revoked.")

    def link(self, caller: Caller, url: str) -> str:
        """The code is in the fragment, which no proxy logs and no preview of the link spends."""
        code, _ = self.keys.issue(
            "link", caller.name, caller.role, caller.key and caller.key.digest
        )
        return f"{url}/#login={code}"

    def _logged_in(self, request: Request) -> Caller:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise Refusal("no-authority", "Other sites can't use the panel's login.")
        key = self.keys.find(request.cookies[self.cookie], "login")
        if key is None:
            raise Refusal("unauthenticated", "This login has ended; `mission panel` gives a link.")
        proof = digest(request.headers.get(CSRF_HEADER, ""))
        if request.method not in SAFE_METHODS and proof != key.csrf:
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


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


async def _reader(request: Request) -> Caller:
    """The guard has asked already, but a token may be revoked while a body arrives."""
    caller: Caller = request.app.state.access.caller(request)
    if "id" in request.path_params:
        await require_visible(request.app.state.engine, request.path_params["id"], caller.owner)
    return caller


async def _writer(caller: Annotated[Caller, Depends(_reader)]) -> Caller:
    if not caller.may_write:
        raise Refusal("no-authority", "This token may only read.")
    return caller


async def _operator(caller: Annotated[Caller, Depends(_reader)]) -> Caller:
    if not caller.is_operator:
        raise Refusal("no-authority", "Only the operator may do this, on the server itself.")
    return caller


Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Operator = Annotated[Caller, Depends(_operator)]
TheEngine = Annotated[Engine, Depends(_engine)]
TheAccess = Annotated[Access, Depends(_access)]
