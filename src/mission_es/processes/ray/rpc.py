"""Calls from the engine to its Ray driver, over the socket pair that joins the two processes.

A message is a length and a `marshal` dump, so arguments and results are plain Python values. Both
ends are the same Python, and no other process has the socket.
"""

import asyncio
import itertools
import logging
import marshal
import struct
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

Handlers = Mapping[str, Callable[..., Awaitable[object]]]

_LENGTH = struct.Struct("!I")
_log = logging.getLogger(__name__)


class Disconnected(ConnectionError):
    """The other process is gone, as opposed to a call that failed there."""


class RpcClient:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer, self._numbers = writer, itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._reading = asyncio.create_task(self._read_replies(reader))

    async def call(self, method: str, *arguments: object) -> Any:
        """The handler's result, or `ConnectionError`. Cancelling this only drops the reply."""
        if self._writer.is_closing():
            raise Disconnected
        number = self.send(method, *arguments)
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            return await reply
        finally:
            del self._waiting[number]

    def send(self, method: str, *arguments: object) -> int:
        """Make a call without waiting for it, and return its number."""
        number = next(self._numbers)
        _write(self._writer, (number, method, arguments))
        return number

    def close(self) -> None:
        self._writer.transport.abort()

    async def _read_replies(self, reader: asyncio.StreamReader) -> None:
        try:
            async for number, error, result in _messages(reader):
                if (reply := self._waiting.get(number)) and not reply.done():
                    if error is None:
                        reply.set_result(result)
                    else:
                        reply.set_exception(ConnectionError(error))
        finally:
            self.close()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(Disconnected())


async def serve(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handlers: Handlers
) -> None:
    """Run each call as a task of its own, begun in the order sent, until the client is gone."""

    async def answer(number: int, method: str, arguments: tuple[object, ...]) -> None:
        try:
            _write(writer, (number, None, await handlers[method](*arguments)))
        except Exception as error:
            if not isinstance(error, ConnectionError):
                _log.exception("The call %r failed.", method)
            _write(writer, (number, str(error), None))

    tasks: set[asyncio.Task[None]] = set()
    try:
        async for request in _messages(reader):
            tasks.add(task := asyncio.create_task(answer(*request)))
            task.add_done_callback(tasks.discard)
    finally:
        writer.close()
        for task in tasks:
            task.cancel()


def _write(writer: asyncio.StreamWriter, message: tuple[Any, ...]) -> None:
    """The buffer needs no bound: each stream of bytes has one call under way at a time."""
    if not writer.is_closing():
        body = marshal.dumps(message)
        writer.write(_LENGTH.pack(len(body)) + body)


async def _messages(reader: asyncio.StreamReader) -> AsyncIterator[tuple[Any, ...]]:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
            yield marshal.loads(await reader.readexactly(length))
