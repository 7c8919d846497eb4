"""The Ray actor that holds one process tree for an engine on another machine.

It starts the tree with `ProcessTree`, as the engine does locally. The engine pulls and pushes
bytes one call at a time, so a reader that falls behind slows its writer down.

The tree lives on a lease, which each call of `sample` renews. When the lease runs out the actor
ends the tree, so an engine that loses contact knows by when its worker is gone.

This module doesn't import Ray. `ray_driver` makes an actor of the class.
"""

import asyncio
import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from mission_es.processes.processes import ProcessTree
from mission_es.processes.sweep import sweep
from mission_es.processes.tree import StartError

LEASE_S = 15.0
CHUNK_BYTES = 64 * 1024
"""Small enough to travel inside a call, and not through Ray's object store."""
STDIN, STDOUT, STDERR = range(3)
"""The numbers of the tree's own streams. Forwarded connections get the numbers after them."""
URL_VARIABLE = "MISSION_URL"
LOOPBACK = "127.0.0.1"


class RemoteSupervisor:
    def __init__(
        self, lease_s: float = LEASE_S, exit: Callable[[], object] = lambda: os._exit(0)
    ) -> None:
        """`exit` ends the actor, once its lease has run out and its tree is gone."""
        self._lease_s, self._exit = lease_s, exit
        self._lease: asyncio.TimerHandle | None = None
        self._expiry: asyncio.Task[None] | None = None
        self._starting: asyncio.Task[ProcessTree] | None = None
        self._tree: ProcessTree
        self._listener: asyncio.Server | None = None
        self._readers: dict[int, asyncio.StreamReader] = {}
        self._writers: dict[int, asyncio.StreamWriter] = {}
        self._numbers = itertools.count(STDERR + 1)
        self._accepted: asyncio.Queue[int] = asyncio.Queue()
        self._may_launch = asyncio.Event()

    # The lease.

    async def renew(self) -> None:
        self._require_lease()
        if self._lease:
            self._lease.cancel()
        self._lease = asyncio.get_running_loop().call_later(self._lease_s, self.expire)

    def expire(self) -> asyncio.Task[None]:
        """End the lease now. The task is done once the tree is gone."""
        self._expiry = self._expiry or asyncio.create_task(self._shut_down())
        return self._expiry

    def _require_lease(self) -> None:
        if self._expiry:
            raise ConnectionError("The lease has run out.")

    async def _shut_down(self) -> None:
        try:
            if self._lease:
                self._lease.cancel()
            if self._starting:
                self._starting.cancel()
                with suppress(StartError, asyncio.CancelledError):
                    await (await self._starting).end()
            if self._listener:
                self._listener.close()
            for writer in self._writers.values():
                writer.close()
        finally:
            self._exit()

    # The tree.

    async def prepare(
        self, command: list[str], cwd: str, env: dict[str, str], marker: str
    ) -> str | None:
        """Start the tree's supervisor, which a sweep can find, but not yet the command.

        Returns the `MISSION_URL` that the tree gets: a port here, whose connections the engine
        fetches with `accept`.
        """
        await self.renew()
        if URL_VARIABLE in env:
            self._listener = await asyncio.start_server(self._on_connection, LOOPBACK, 0)
            env[URL_VARIABLE] = on_listener(env[URL_VARIABLE], self._listener)
        prepared = asyncio.Event()

        async def wait_for_launch() -> None:
            prepared.set()
            await self._may_launch.wait()

        self._starting = asyncio.create_task(
            ProcessTree.start(command, cwd=cwd, env=env, marker=marker, confirm=wait_for_launch)
        )
        self._starting.add_done_callback(lambda _: prepared.set())
        await prepared.wait()
        return env.get(URL_VARIABLE)

    async def launch(self) -> int | str:
        """Run the command. Returns its pid, or a sentence that says why it could not start."""
        await self.renew()
        assert self._starting
        self._may_launch.set()
        try:
            tree = self._tree = await self._starting
        except StartError as error:
            return str(error)
        self._writers[STDIN] = tree.stdin
        self._readers |= {STDOUT: tree.stdout, STDERR: tree.stderr}
        return tree.pid

    async def sample(self) -> dict[str, Any] | None:
        await self.renew()
        usage = self._tree.sample()
        return asdict(usage) if usage else None

    async def end_commands(self) -> bool:
        return await self._tree.end_commands()

    async def end(self, patience_s: float) -> None:
        await self._tree.end(patience_s)

    async def wait(self) -> dict[str, Any]:
        ending = await self._tree.wait()
        self._require_lease()  # an ending that the lease caused must not pass for the worker's own
        return asdict(ending)

    async def sweep(self, markers: list[str]) -> int:
        """End the trees that an earlier engine left on this machine."""
        return await sweep(set(markers).__contains__)

    # Streams.

    async def read(self, stream: int) -> bytes:
        """The next bytes, or none at the end of the stream."""
        with suppress(OSError):
            if reader := self._readers.get(stream):
                return await reader.read(CHUNK_BYTES)
        return b""

    async def write(self, stream: int, chunk: bytes) -> bool:
        """False if nobody reads the stream any more."""
        with suppress(OSError):
            if (writer := self._writers.get(stream)) and not writer.is_closing():
                writer.write(chunk)
                await writer.drain()
                return True
        return False

    async def write_eof(self, stream: int) -> None:
        with suppress(OSError):
            if (writer := self._writers.get(stream)) and not writer.is_closing():
                (writer.close if stream == STDIN else writer.write_eof)()

    async def close(self, stream: int) -> None:
        self._readers.pop(stream, None)
        if writer := self._writers.pop(stream, None):
            writer.close()

    async def accept(self) -> int:
        """Wait for the tree to connect to its `MISSION_URL`, and return that stream."""
        return await self._accepted.get()

    async def connect(self, port: int) -> int | None:
        """Connect to a server on this machine's loopback. None if nothing listens there."""
        try:
            return self._add(*await asyncio.open_connection(LOOPBACK, port))
        except OSError:
            return None

    def _on_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._accepted.put_nowait(self._add(reader, writer))

    def _add(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
        stream = next(self._numbers)
        self._readers[stream], self._writers[stream] = reader, writer
        return stream


def on_listener(url: str, listener: asyncio.Server) -> str:
    """The same URL, with the address of a listener on this machine's loopback."""
    port = listener.sockets[0].getsockname()[1]
    return urlsplit(url)._replace(netloc=f"{LOOPBACK}:{port}").geturl()
