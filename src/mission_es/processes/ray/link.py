"""The engine's connection to the cluster, which it makes anew whenever it breaks."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from mission_es.config.private_files import open_private
from mission_es.domain.refusal import Refusal
from mission_es.engine.journal import log
from mission_es.processes.ray.tunnel import Channel, Tunnel

KNOCK_LIMIT_S = 5
JOIN_LIMIT_S = 45
REJOIN_PAUSE_S = 3
MAX_DIARY_BYTES = 1024**2


class Machine(NamedTuple):
    id: str
    """Ray's, which is new each time that Ray starts there."""
    name: str
    cpus: float


class Link:
    """Ray's own messages go to the file `diary`."""

    def __init__(self, address: str, diary: Path) -> None:
        self._address, self._diary = address, diary
        self._keeping: asyncio.Task[None] | None = None
        self.tunnel: Tunnel | None = None
        """To the liaison, while it is connected."""
        self.machines: list[Machine] = []
        self.on_change: Callable[[], None] = lambda: None

    async def open(self) -> None:
        """Refused unless the first try succeeds."""
        if find_spec("ray") is None:
            advice = "install it with `pip install 'mission-es[ray]'`"
            raise Refusal("no-worker", f"The setting ray_address needs Ray; {advice}.")
        joined = asyncio.get_running_loop().create_future()
        self._keeping = asyncio.create_task(self._keep(joined))
        await asyncio.wait([joined, self._keeping], return_when=asyncio.FIRST_COMPLETED)
        if not joined.done():
            await self._keeping

    async def close(self) -> None:
        if self._keeping:
            self._keeping.cancel()
            await asyncio.wait([self._keeping])

    async def _keep(self, joined: asyncio.Future[None]) -> None:
        while True:
            try:
                await self._follow(joined)
            except (OSError, Refusal) as error:
                if not joined.done():
                    problem = f"Can't join the Ray cluster at {self._address}: {_cause(error)}."
                    raise Refusal("no-worker", problem) from None
                if self.tunnel:
                    log.warning("The Ray cluster is out of reach; workers wait until it is back.")
            finally:
                self.tunnel = None
            await asyncio.sleep(REJOIN_PAUSE_S)

    async def _follow(self, joined: asyncio.Future[None]) -> None:
        await self._knock()
        async with self._liaison() as tunnel:
            news = tunnel.open("watch", address=self._address)
            while True:
                try:
                    said = await asyncio.wait_for(
                        news.hear(), None if self.tunnel else JOIN_LIMIT_S
                    )
                except ConnectionError:
                    said = {"error": f"Ray's driver exited; see {self._diary}"}
                if "error" in said:
                    raise ConnectionError(said["error"])
                self.tunnel, self.machines = tunnel, [Machine(**each) for each in said["machines"]]
                self.on_change()
                if not joined.done():
                    joined.set_result(None)

    async def _knock(self) -> None:
        """Ray itself takes minutes to give up on these."""
        head = urlsplit(f"//{self._address}")
        if head.port:
            knocking = asyncio.open_connection(head.hostname, head.port)
            _, writer = await asyncio.wait_for(knocking, KNOCK_LIMIT_S)
            writer.close()
        if not await asyncio.to_thread(_is_a_node):
            advice = "make it one with `ray start --address=HEAD:PORT --num-cpus=0`"
            raise ConnectionError(f"this machine is not one of its nodes; {advice}")

    @asynccontextmanager
    async def _liaison(self) -> AsyncIterator[Tunnel]:
        async with AsyncExitStack() as resources:
            ours, theirs = socket.socketpair()
            with theirs:
                carrier = Channel(*await asyncio.open_connection(sock=ours))
                resources.callback(carrier.writer.close)
                with open_private(self._diary, "a") as diary:
                    if diary.tell() > MAX_DIARY_BYTES:
                        diary.truncate(0)
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-m", f"{__package__}.ray_driver"],
                        stdin=theirs.fileno(),
                        stdout=diary,
                        stderr=diary,
                        cwd="/",  # Ray has each actor import from its driver's directory
                        start_new_session=True,
                    )
            resources.push_async_callback(asyncio.to_thread, process.wait)
            resources.callback(process.kill)
            tunnel = Tunnel(carrier, {}, leads=True)
            resources.callback(asyncio.create_task(tunnel.run()).cancel)
            yield tunnel


def _is_a_node() -> bool:
    return any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"]))


def _cause(error: OSError | Refusal) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error).rstrip(".")
