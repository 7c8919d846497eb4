"""A port on one machine's loopback that stands for a port on the other's."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from mission_es.processes.ray.tunnel import CHUNK_BYTES, Channel, Tunnel

LOOPBACK = "127.0.0.1"


async def listen(tunnel: Tunnel, url: str) -> tuple[asyncio.Server, str]:
    """A server here for a URL of the other end, whose service `connect` it uses, and its URL."""
    parts = urlsplit(url)

    async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await _join(Channel(reader, writer), tunnel.open("connect", port=parts.port))

    server = await asyncio.start_server(accept, LOOPBACK, 0)
    port = server.sockets[0].getsockname()[1]
    return server, parts._replace(netloc=f"{LOOPBACK}:{port}").geturl()


async def connect(channel: Channel, port: int) -> None:
    await _join(channel, Channel(*await asyncio.open_connection(LOOPBACK, port)))


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Until the end of the one, or until the other is closed."""
    with suppress(OSError):
        while (chunk := await reader.read(CHUNK_BYTES)) and not writer.is_closing():
            writer.write(chunk)
            await writer.drain()


async def _join(one: Channel, other: Channel) -> None:
    async def pass_on(source: Channel, target: Channel) -> None:
        await copy(source.reader, target.writer)
        with suppress(OSError):
            if source.writer.is_closing():
                target.writer.close()
            elif not target.writer.is_closing():
                target.writer.write_eof()

    try:
        await asyncio.gather(pass_on(one, other), pass_on(other, one))
    finally:
        one.writer.close()
        other.writer.close()
