"""What the routes take from a request, as FastAPI dependencies: the caller and the engine."""

from typing import Annotated

from fastapi import Depends, Request

from mission_es.app.engine import Engine
from mission_es.domain.commands import INTERFACE_HEADER, Interface
from mission_es.domain.refusal import Refusal
from mission_es.server.owner_api.access import Access, Caller, require_visible


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


async def _reader(request: Request) -> Caller:
    """Authenticate again after `Guard`, since a token may be revoked while the body arrives."""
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


async def _interface(request: Request) -> Interface:
    """A login cookie is the panel's. The other interfaces are taken at their word."""
    if "authorization" not in request.headers:
        return "panel"
    claimed = request.headers.get(INTERFACE_HEADER)
    return "cli" if claimed == "cli" else "mcp" if claimed == "mcp" else "http"


Via = Annotated[Interface, Depends(_interface)]
Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Operator = Annotated[Caller, Depends(_operator)]
TheEngine = Annotated[Engine, Depends(_engine)]
TheAccess = Annotated[Access, Depends(_access)]
