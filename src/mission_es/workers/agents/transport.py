"""JSON-RPC messages over an agent's pipes, in bounded memory however long a line is."""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

MAX_MESSAGE_BYTES = 2 << 20
MAX_STRING_BYTES = 128 << 10
LEFT_OUT = "bytes left out]"
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def get_in(value: Any, *keys: str) -> Any:
    """`value[key1][key2]...`, or None if a level is missing or is not an object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class AgentTransport:
    """Lines that are not JSON-RPC messages go to `on_other_output`."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_other_output: Callable[[str], None],
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._on_other_output = on_other_output

    async def send(self, message: Json) -> None:
        if self._writer.is_closing():
            raise ConnectionError("The agent's input is closed.")
        self._writer.write(json.dumps(message).encode() + b"\n")
        await self._writer.drain()

    async def receive(self) -> Json | None:
        while line := await self._read_line():
            text = line.decode(errors="replace")
            try:
                message = json.loads(text)
            except (ValueError, RecursionError):
                message = None
            if isinstance(message, dict) and "jsonrpc" in message:
                return message
            self._on_other_output(text)
            # Reading buffered lines never yields, so a flood of them would block the event loop.
            await asyncio.sleep(0)
        return None

    async def _read_line(self) -> bytes:
        long_line = None
        while True:
            try:
                last = await self._reader.readuntil(b"\n")
            except asyncio.IncompleteReadError as end:
                last = end.partial
            except asyncio.LimitOverrunError as overrun:
                long_line = long_line or _TruncatedJsonLine()
                long_line.feed(await self._reader.readexactly(overrun.consumed))
                continue
            if long_line is None:
                return last
            long_line.feed(last)
            return bytes(long_line.kept)


class _TruncatedJsonLine:
    """Collects a line of JSON, and replaces each very long string with a note of its size.

    The line stays valid JSON, so a request or an answer that holds a huge file is not lost.
    """

    def __init__(self) -> None:
        self.kept = bytearray()
        self._string_start: int | None = None
        self._string_bytes = 0
        self._backslash = b""

    def feed(self, chunk: bytes) -> None:
        data, self._backslash, at = self._backslash + chunk, b"", 0
        while at < len(data) and len(self.kept) <= MAX_MESSAGE_BYTES:
            if self._string_start is None:
                at = self._keep_structure(data, at)
            else:
                at = self._keep_string(data, at)

    def _keep_structure(self, data: bytes, at: int) -> int:
        after_quote = data.find(b'"', at) + 1
        self.kept += data[at : after_quote or None]
        if after_quote:
            self._string_start, self._string_bytes = len(self.kept), 0
        return after_quote or len(data)

    def _keep_string(self, data: bytes, at: int) -> int:
        body = _STRING_BODY.match(data, at)
        assert body is not None
        self._string_bytes += len(body[0])
        if self._string_bytes <= MAX_STRING_BYTES:
            self.kept += body[0]
        if not data.startswith(b'"', body.end()):
            self._backslash = data[body.end() :]
            return len(data)
        if self._string_bytes > MAX_STRING_BYTES:
            self.kept[self._string_start :] = f"[{self._string_bytes:,} {LEFT_OUT}".encode()
        self.kept += b'"'
        self._string_start = None
        return body.end() + 1
