"""The workers' MCP tools, over streamable HTTP. Each request carries its claim's token."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from mission_es.domain.decide import work
from mission_es.domain.refusal import Refusal
from mission_es.domain.text import repair
from mission_es.engine.claim import Claim
from mission_es.server.worker_api import children
from mission_es.server.worker_api.problems import MAX_BODY, bearer
from mission_es.server.worker_api.routes import FindClaim
from mission_es.server.worker_api.tool_descriptions import TOOLS

Arguments = dict[str, Any]

PAGE_CHARACTERS = 20_000
STOP = "Your round is over: call no more tools, and end your turn now."


@asynccontextmanager
async def serving(find: FindClaim) -> AsyncIterator[ASGIApp]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=TOOLS)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert context.request is not None
        try:
            if params.name not in _CALLS:
                raise Refusal("not-found", f"The tools are {', '.join(_CALLS)}.")
            claim = find(bearer(context.request))
            text, refused = await _CALLS[params.name](claim, params.arguments or {}), False
        except Refusal as refusal:
            text, refused = f"Refused ({refusal.code}): {refusal.message}", True
        content = types.TextContent(type="text", text=repair(text))
        # With this, Claude ends its turn without another model call on the whole context.
        meta = {"claude/endTurn": True} if text.endswith(STOP) and not refused else None
        return types.CallToolResult(content=[content], is_error=refused, _meta=meta)

    manager = StreamableHTTPSessionManager(
        Server("mission", on_list_tools=list_tools, on_call_tool=call_tool),
        json_response=True,
        stateless=True,
        max_request_body_size=MAX_BODY,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        find(bearer(Request(scope)))
        await manager.handle_request(scope, receive, send)

    async with manager.run():
        yield app


def _text(arguments: Arguments, name: str) -> Any:
    """A tool's one text argument.

    Models also send it as a list of lines, as a JSON structure, or under another name.
    """
    value = arguments.get(name)
    if name not in arguments and len(arguments) == 1:
        [value] = arguments.values()
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=1) if value != {} else None


def _named_text(arguments: Arguments, name: str) -> Any:
    """Like `_text`, but only under its own name, for a tool that has several arguments."""
    return _text({name: arguments.get(name)}, name)


async def _note(claim: Claim, arguments: Arguments) -> str:
    await claim.note(_text(arguments, "analysis"))
    return "Noted."


async def _decompose(claim: Claim, arguments: Arguments) -> str:
    wanted = children.parse(arguments.get("children"))
    answer = await claim.decompose(wanted, _named_text(arguments, "analysis") or None)
    lines = [
        f"{group.capitalize()} {child['id']} ({child['status']}): {child['title']}"
        for group, nodes in answer.items()
        for child in nodes
    ]
    return "\n".join([*lines, f"You are woken when they have ended. {STOP}"])


async def _submit(claim: Claim, arguments: Arguments) -> str:
    await claim.submit(_text(arguments, "result"))
    return f"Submitted. {STOP}"


async def _give_up(claim: Claim, arguments: Arguments) -> str:
    await claim.give_up(_text(arguments, "reason"))
    return f"The node has failed, with your reason. {STOP}"


async def _ask(claim: Claim, arguments: Arguments) -> str:
    await claim.ask(_named_text(arguments, "question"), _named_text(arguments, "assumption"))
    return f"Asked. You are woken with the answer. {STOP}"


async def _request_access(claim: Claim, arguments: Arguments) -> str:
    entry, reason = _named_text(arguments, "entry"), _named_text(arguments, "reason")
    if await claim.builtin.request_access(entry, reason):
        return "That is allowed already."
    if claim.held:
        return "It is denied: the owner has said no, or is away. Do without it, or give up."
    return f"Asked. You are woken with the answer. {STOP}"


async def _read(claim: Claim, arguments: Arguments) -> str:
    work.authorise(claim.node, claim.number)
    offset = str(arguments.get("offset") or 0).removesuffix(".0")
    if not (offset.isdecimal() and len(offset) < 16):
        raise Refusal("bad-input", "`offset` must be a whole number, such as 20000.")
    view = claim.read(str(arguments.get("node") or arguments.get("id") or claim.node.id))
    await claim.durable()
    text = "\n\n".join(f"## {name}\n{_as_text(value)}" for name, value in view.items() if value)
    end = int(offset) + PAGE_CHARACTERS
    if end < len(text):
        more = f"[{len(text) - end:,} characters more: call read_mission again with offset {end}]"
        return f"{text[int(offset) : end]}\n{more}"
    return text[int(offset) :] or f"There is nothing past offset {len(text)}."


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


_CALLS: dict[str, Callable[[Claim, Arguments], Awaitable[str]]] = {
    "note_mission": _note,
    "decompose_mission": _decompose,
    "submit_mission": _submit,
    "give_up_mission": _give_up,
    "ask_owner": _ask,
    "request_access": _request_access,
    "read_mission": _read,
}
