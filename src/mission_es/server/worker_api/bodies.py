"""Request bodies, refused before they are parsed if they are too large or too deeply nested."""

from itertools import accumulate

from starlette.requests import Request
from starlette.types import Message, Receive

from mission_es.domain.refusal import Refusal

MAX_DEPTH = 32

_DEPTH_CHANGE = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _DEPTH_CHANGE)


def limited(request: Request, limit: int) -> Receive:
    """The request's body as it arrives, up to a limit."""
    too_large = Refusal("too-large", f"The body is larger than the limit of {limit >> 20:,} MiB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise too_large
        return message

    return receive


async def checked_json(request: Request, max_bytes: int, max_values: int) -> Receive:
    """Read the whole body, check its size and shape, and return a `receive` that replays it."""
    body = await Request(request.scope, limited(request, max_bytes)).body()
    check_shape(body, max_values)
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def check_shape(body: bytes, max_values: int) -> None:
    """Refuse JSON whose parsing would block the event loop, without parsing it.

    Splitting at the unescaped quotes separates the strings from the structure, in which brackets
    give the depth and commas the number of values.
    """
    if b"\0" in body:
        raise Refusal("bad-input", "The body is not JSON in UTF-8.")
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * max_values)
    structure = b"".join(pieces[::2])
    brackets = structure.translate(None, _NOT_BRACKETS)
    if (
        max(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets[:max_values])), default=0)
        > MAX_DEPTH
    ):
        raise Refusal("too-large", f"The body is nested more than {MAX_DEPTH} deep.")
    if max(len(pieces) // 2, structure.count(b","), len(brackets)) >= max_values:
        raise Refusal("too-large", f"The body has more than {max_values:,} values.")
