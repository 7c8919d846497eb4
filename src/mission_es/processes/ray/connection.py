"""The engine's connection to the cluster, through a driver process that it restarts as needed."""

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
from mission_es.processes.ray.rpc import Disconnected, RpcClient

CONNECT_LIMIT_S = 5
JOIN_LIMIT_S = 45
REJOIN_PAUSE_S = 3
POLL_MACHINES_S = 2
MAX_LOG_BYTES = 1024**2


class Machine(NamedTuple):
    id: str
    """Ray's node id, which is new each time that Ray starts there."""
    name: str
    cpus: float


class ClusterConnection:
    """Ray's own messages go to `log_file`."""

    def __init__(self, address: str, log_file: Path) -> None:
        self._address, self._log_file = address, log_file
        self._task: asyncio.Task[None] | None = None
        self.driver: RpcClient | None = None
        """None while the cluster is out of reach."""
        self.machines: list[Machine] = []
        self.on_poll: Callable[[], None] = lambda: None
        """Called each time that `machines` has been read."""

    async def open(self) -> None:
        """Join the cluster, or refuse. A connection that breaks later is made again."""
        if find_spec("ray") is None:
            advice = "install it with `pip install 'mission-es[ray]'`"
            raise Refusal("no-worker", f"The setting ray_address needs Ray; {advice}.")
        joined = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._stay_connected(joined))
        await asyncio.wait([joined, self._task], return_when=asyncio.FIRST_COMPLETED)
        if not joined.done():
            await self._task

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _stay_connected(self, joined: asyncio.Future[None]) -> None:
        while True:
            try:
                await self._connect_and_poll(joined)
            except (OSError, Refusal) as error:
                if not joined.done():
                    problem = f"Can't join the Ray cluster at {self._address}: {_cause(error)}."
                    raise Refusal("no-worker", problem) from None
                if self.driver:
                    log.warning("The Ray cluster is out of reach; workers wait until it is back.")
            finally:
                self.driver = None
            await asyncio.sleep(REJOIN_PAUSE_S)

    async def _connect_and_poll(self, joined: asyncio.Future[None]) -> None:
        """Join the cluster, and keep `machines` up to date until the connection breaks."""
        await self._check_reachable()
        async with self._driver_process() as driver:
            try:
                await asyncio.wait_for(driver.call("join", self._address), JOIN_LIMIT_S)
                while True:
                    self.machines = [Machine(*each) for each in await driver.call("machines")]
                    self.driver = driver
                    self.on_poll()
                    if not joined.done():
                        joined.set_result(None)
                    await asyncio.sleep(POLL_MACHINES_S)
            except Disconnected:
                raise ConnectionError(f"Ray's driver exited; see {self._log_file}") from None

    async def _check_reachable(self) -> None:
        """Fail at once on two mistakes that Ray itself takes minutes to give up on."""
        head = urlsplit(f"//{self._address}")
        if head.port:
            connecting = asyncio.open_connection(head.hostname, head.port)
            _, writer = await asyncio.wait_for(connecting, CONNECT_LIMIT_S)
            writer.close()
        if not await asyncio.to_thread(_is_a_node):
            advice = "make it one with `ray start --address=HEAD:PORT --num-cpus=0`"
            raise ConnectionError(f"this machine is not one of its nodes; {advice}")

    @asynccontextmanager
    async def _driver_process(self) -> AsyncIterator[RpcClient]:
        async with AsyncExitStack() as resources:
            ours, theirs = socket.socketpair()
            with theirs:
                driver = RpcClient(*await asyncio.open_connection(sock=ours))
                resources.callback(driver.close)
                with open_private(self._log_file, "a") as log_file:
                    if log_file.tell() > MAX_LOG_BYTES:
                        log_file.truncate(0)
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-m", f"{__package__}.ray_driver"],
                        stdin=theirs.fileno(),
                        stdout=log_file,
                        stderr=log_file,
                        cwd="/",  # Ray has each actor import from its driver's directory
                        start_new_session=True,
                    )
            resources.push_async_callback(asyncio.to_thread, process.wait)
            resources.callback(process.kill)
            yield driver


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
