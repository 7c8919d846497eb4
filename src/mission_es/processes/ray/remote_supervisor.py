"""The process that holds one tree on a machine of the cluster, for an engine that is elsewhere.

Its standard input is a socket, with a tunnel to the engine. The tree lives on a lease, which each
request for a sample renews: an engine that gives up on this machine knows when the tree is gone.
"""

import asyncio
import socket
import sys
from contextlib import suppress
from dataclasses import asdict

from mission_es.processes.processes import ProcessTree
from mission_es.processes.ray import port_forward
from mission_es.processes.ray.pipe import READY
from mission_es.processes.ray.tunnel import Channel, Tunnel
from mission_es.processes.sweep import sweep
from mission_es.processes.tree import StartError

LEASE_S = 15.0
GATEWAY = "MISSION_URL"


class RemoteSupervisor:
    def __init__(self, engine: Channel, lease_s: float = LEASE_S) -> None:
        services = (self.start, self.feed, self.output, self.sample, self.end, self.wait)
        named = {each.__name__: each for each in (*services, self.sweep, port_forward.connect)}
        self._tunnel, self._lease_s = Tunnel(engine, named, leads=False), lease_s
        self._tree: ProcessTree
        self._gateway: asyncio.Server | None = None
        self._outputs: list[asyncio.Task[object] | None] = []

    async def run(self) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._lease_s) as self._lease:
                    await self._tunnel.run()
        finally:
            if self._gateway:
                self._gateway.close()
            # The tunnel is closed by now, so that this ending can't pass for the worker's own.
            if hasattr(self, "_tree"):
                await self._tree.end()

    async def start(
        self, channel: Channel, command: list[str], cwd: str, env: dict[str, str], marker: str
    ) -> None:
        if GATEWAY in env:
            self._gateway, env[GATEWAY] = await port_forward.listen(self._tunnel, env[GATEWAY])
        try:
            self._tree = await ProcessTree.start(
                command, cwd=cwd, env=env, marker=marker, confirm=self._confirm
            )
        except StartError as error:
            channel.say({"error": str(error)})
        else:
            channel.say({"pid": self._tree.pid, "gateway": env.get(GATEWAY)})

    async def feed(self, channel: Channel) -> None:
        await port_forward.copy(channel.reader, self._tree.stdin)
        self._tree.stdin.close()

    async def output(self, channel: Channel, errors: bool) -> None:
        self._outputs.append(asyncio.current_task())
        stream = self._tree.stderr if errors else self._tree.stdout
        copying = asyncio.create_task(port_forward.copy(stream, channel.writer))
        try:
            await self._tree.wait()
        finally:
            copying.cancel()
            await asyncio.wait([copying])
        channel.writer.write(await stream.read())  # what is left, whether the engine reads or not

    async def sample(self, channel: Channel) -> None:
        self._lease.reschedule(asyncio.get_running_loop().time() + self._lease_s)
        usage = self._tree.sample()
        channel.say(usage and asdict(usage))

    async def end(self, channel: Channel, patience_s: float) -> None:
        await self._tree.end(patience_s)

    async def wait(self, channel: Channel) -> None:
        ending = await self._tree.wait()
        await asyncio.wait(filter(None, self._outputs))
        channel.say(asdict(ending))

    async def sweep(self, channel: Channel, markers: list[str]) -> None:
        channel.say(await sweep(set(markers).__contains__))

    async def _confirm(self) -> None:
        if refusal := await self._tunnel.ask("confirm"):
            raise StartError(refusal)


async def main() -> None:
    engine = Channel(*await asyncio.open_connection(sock=socket.socket(fileno=sys.stdin.fileno())))
    engine.writer.write(READY)
    await RemoteSupervisor(engine).run()


if __name__ == "__main__":
    asyncio.run(main())
