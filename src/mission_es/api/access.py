"""Who is asking, and what they may do."""

import hmac
import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from mission_es.domain.refusal import Refusal
from mission_es.embedding.engine import LOCAL_OWNER, Engine
from mission_es.gateway.problems import bearer


@dataclass(frozen=True)
class Caller:
    name: str
    """The owner of the missions that they create."""
    owner: str | None
    """Whose missions they see. None: everybody's."""
    may_write: bool = True
    is_operator: bool = False
    """Runs as the engine's own user, so may supply commands and settings."""


OPERATOR = Caller(LOCAL_OWNER, None, is_operator=True)


class Access:
    def __init__(self) -> None:
        self.operator_token = secrets.token_urlsafe(32)

    def caller(self, request: Request) -> Caller:
        if hmac.compare_digest(bearer(request).encode(), self.operator_token.encode()):
            return OPERATOR
        raise Refusal("unauthenticated", "This token is unknown, or has been revoked.")


async def _reader(request: Request) -> Caller:
    access: Access = request.app.state.access
    return access.caller(request)


async def _writer(caller: Annotated[Caller, Depends(_reader)]) -> Caller:
    if not caller.may_write:
        raise Refusal("no-authority", "This token may only read.")
    return caller


async def _operator(caller: Annotated[Caller, Depends(_reader)]) -> Caller:
    if not caller.is_operator:
        raise Refusal("no-authority", "Only the operator may do this, on the server itself.")
    return caller


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Operator = Annotated[Caller, Depends(_operator)]
TheEngine = Annotated[Engine, Depends(_engine)]
