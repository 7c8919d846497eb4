"""The engine's handle on one `RemoteSupervisor` actor, and the copying of bytes to and from it."""

import asyncio
import itertools
from contextlib import suppress
from typing import Any

from mission_es.processes.ray.remote_supervisor import CHUNK_BYTES
from mission_es.processes.ray.rpc import RpcClient

_keys = itertools.count()


class Actor:
    def __init__(self, driver: RpcClient) -> None:
        self._driver, self._key = driver, next(_keys)
        self._failed = False

    async def create(self, cpus: float, machine: str | None) -> dict[str, str]:
        """Wait until Ray has placed it. `RayDriver.create` describes the answer."""
        answer: dict[str, str] = await self._driver.call("create", self._key, cpus, machine)
        return answer

    async def call(self, method: str, *arguments: object) -> Any:
        """Call a method of `RemoteSupervisor`. Any failure is a `ConnectionError`.

        After one failure every call fails, since bytes may have been lost with it.
        """
        if self._failed:
            raise ConnectionError("An earlier call to the actor failed.")
        try:
            return await self._driver.call("call", self._key, method, *arguments)
        except ConnectionError:
            self._failed = True
            raise

    def kill(self) -> None:
        """Free its CPUs, or withdraw the request for them. A tree that it still has is ended."""
        self._driver.send("kill", self._key)

    async def upload(self, reader: asyncio.StreamReader, stream: int) -> bool:
        """Copy into one of the actor's streams, and return whether it took everything."""
        with suppress(OSError):
            while chunk := await reader.read(CHUNK_BYTES):
                if not await self.call("write", stream, chunk):
                    return False
            await self.call("write_eof", stream)
            return True
        return False

    async def forward(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, stream: int
    ) -> None:
        """Join a connection on this machine to one of the actor's, until both ways have ended."""

        async def upload() -> None:
            if not await self.upload(reader, stream):
                await self.call("close", stream)

        uploading = asyncio.create_task(upload())
        try:
            with suppress(OSError):
                while (chunk := await self.call("read", stream)) and not writer.is_closing():
                    writer.write(chunk)
                    await writer.drain()
                if not writer.is_closing():
                    writer.write_eof()
                    await uploading
        finally:
            writer.close()
            self._driver.send("call", self._key, "close", stream)
            uploading.cancel()
            await asyncio.gather(uploading, return_exceptions=True)
