"""Many streams over one. Either end opens a channel, by naming what the other is to do with it."""

import asyncio
import itertools
import json
import logging
import struct
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

CHUNK_BYTES = 64 * 1024
WINDOW_BYTES = 8 * CHUNK_BYTES
"""How far a channel's writer may get ahead of its reader, before `drain` waits."""
_HEADER = struct.Struct("!BQI")
_log = logging.getLogger(__name__)


class Channel(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def say(self, message: object) -> None:
        self.writer.write(json.dumps(message).encode() + b"\n")

    async def hear(self) -> Any:
        """The next thing that the other end says, or `ConnectionError`."""
        if not (line := await self.reader.readline()):
            raise ConnectionError("The channel is closed.")
        return json.loads(line)


Service = Callable[..., Awaitable[None]]
"""Called with a new channel and the opener's keywords. The channel is closed when it returns."""


class _Frame(IntEnum):
    OPEN = 0
    DATA = 1
    TAKEN = 2
    END_OF_FILE = 3
    CLOSE = 4


class Tunnel:
    """One end of it. Exactly one of the two ends `leads`."""

    def __init__(self, carrier: Channel, services: Mapping[str, Service], *, leads: bool) -> None:
        self._carrier, self._services = carrier, services
        self._numbers = itertools.count(leads, 2)
        self._transports: dict[int, _Transport] = {}
        self._serving: set[asyncio.Task[None]] = set()

    def open(self, service: str, /, **keywords: object) -> Channel:
        """If the tunnel is closed, so is the channel."""
        transport = _Transport(self, next(self._numbers))
        transport.send(_Frame.OPEN, json.dumps([service, keywords]).encode())
        if self._carrier.writer.is_closing():
            transport.drop()
        return transport.channel

    async def ask(self, service: str, /, **keywords: object) -> Any:
        """The one thing that a service says, or `ConnectionError`."""
        channel = self.open(service, **keywords)
        try:
            return await channel.hear()
        finally:
            channel.writer.close()

    async def run(self) -> None:
        """Until either end closes the tunnel, which closes each channel and stops its service."""
        reader = self._carrier.reader
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    frame, number, size = _HEADER.unpack(await reader.readexactly(_HEADER.size))
                    self._receive(frame, number, await reader.readexactly(size))
        finally:
            self.close()
            for task in self._serving:
                task.cancel()
            await asyncio.gather(*self._serving, return_exceptions=True)

    def close(self) -> None:
        self._carrier.writer.transport.abort()
        for transport in list(self._transports.values()):
            transport.drop()

    def _send(self, frame: _Frame, number: int, payload: bytes) -> None:
        if not self._carrier.writer.is_closing():
            self._carrier.writer.write(_HEADER.pack(frame, number, len(payload)) + payload)

    def _receive(self, frame: int, number: int, payload: bytes) -> None:
        if frame == _Frame.OPEN:
            serving = self._serve(_Transport(self, number).channel, *json.loads(payload))
            self._serving.add(task := asyncio.create_task(serving))
            task.add_done_callback(self._serving.discard)
        elif transport := self._transports.get(number):
            transport.receive(frame, payload)

    async def _serve(self, channel: Channel, service: str, keywords: dict[str, Any]) -> None:
        try:
            await self._services[service](channel, **keywords)
        except ConnectionError:
            pass
        except Exception:
            _log.exception("The service %r of a tunnel failed.", service)
        finally:
            channel.writer.close()


class _Transport(asyncio.Transport):
    """Each channel has its own window, so that one with no reader holds up no other."""

    def __init__(self, tunnel: Tunnel, number: int) -> None:
        super().__init__()
        self._tunnel, self._number = tunnel, number
        self._ahead = self._owed = 0
        """Bytes sent that the other end has not acknowledged, and the reverse."""
        self._paused = False
        reader = asyncio.StreamReader(limit=WINDOW_BYTES)
        self._protocol = asyncio.StreamReaderProtocol(reader)
        self._protocol.connection_made(self)
        writer = asyncio.StreamWriter(self, self._protocol, reader, asyncio.get_running_loop())
        self.channel = Channel(reader, writer)
        tunnel._transports[number] = self

    def send(self, frame: _Frame, payload: bytes = b"") -> None:
        if not self.is_closing():
            self._tunnel._send(frame, self._number, payload)

    def receive(self, frame: int, payload: bytes) -> None:
        if frame == _Frame.DATA:
            self._owed += len(payload)
            self._protocol.data_received(payload)
            self._acknowledge()
        elif frame == _Frame.TAKEN:
            self._advance(-int(payload))
        elif frame == _Frame.END_OF_FILE:
            self._protocol.eof_received()
        else:
            self.drop()

    def drop(self) -> None:
        if self._tunnel._transports.pop(self._number, None):
            self._protocol.connection_lost(None)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self.send(_Frame.DATA, bytes(data))
        self._advance(len(data))

    def write_eof(self) -> None:
        self.send(_Frame.END_OF_FILE)

    def close(self) -> None:
        self.send(_Frame.CLOSE)
        self.drop()

    abort = close

    def is_closing(self) -> bool:
        return self._number not in self._tunnel._transports

    def pause_reading(self) -> None:
        self._paused = True

    def resume_reading(self) -> None:
        self._paused = False
        self._acknowledge()

    def _acknowledge(self) -> None:
        if self._owed >= CHUNK_BYTES and not self._paused:
            self.send(_Frame.TAKEN, b"%d" % self._owed)
            self._owed = 0

    def _advance(self, size: int) -> None:
        was_full, self._ahead = self._ahead > WINDOW_BYTES, self._ahead + size
        if was_full != (self._ahead > WINDOW_BYTES):
            (self._protocol.resume_writing if was_full else self._protocol.pause_writing)()
