"""The engine's Ray driver. Its standard input is a socket, with a tunnel to the engine.

It is a process of its own because a driver takes over its process: it changes the environment,
can't be interrupted while it connects, and exits when the cluster's head is gone.
"""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mission_es.processes.ray import pipe
from mission_es.processes.ray.tunnel import CHUNK_BYTES, Channel, Tunnel

LOOK_EVERY_S = 2
_STATION = [sys.executable, "-P", "-m", f"{__package__}.remote_supervisor"]

cloudpickle.register_pickle_by_value(pipe)  # type: ignore[no-untyped-call]
_Pipe: Any = ray.remote(pipe.Pipe)


async def watch(channel: Channel, address: str) -> None:
    """Join the cluster, then say what machines it has whenever that changes."""
    try:
        await asyncio.to_thread(ray.init, address, log_to_driver=False)
    except Exception as error:
        channel.say({"error": _cause(error)})
        return
    said = None
    while True:
        machines = [
            {
                "id": node["NodeID"],
                "name": node["NodeName"],
                "cpus": node["Resources"].get("CPU", 0),
            }
            for node in await asyncio.to_thread(_nodes)
            if node["Alive"]
        ]
        if machines != said:
            channel.say({"machines": (said := machines)})
        await asyncio.sleep(LOOK_EVERY_S)


async def place(channel: Channel, cpus: float, machine: str | None) -> None:
    """Say where a station has started, then be the way to it until either end closes."""
    options = _Pipe.options(
        num_cpus=cpus,
        scheduling_strategy=machine and NodeAffinitySchedulingStrategy(machine, soft=False),
        max_concurrency=2,  # a read and a write
        enable_task_events=False,
    )
    actor = await asyncio.to_thread(options.remote)
    directions = [asyncio.create_task(each(actor, channel)) for each in (_to_engine, _to_station)]
    try:
        await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for direction in directions:
            direction.cancel()
        channel.writer.close()
        await asyncio.to_thread(ray.kill, actor)


async def _to_engine(actor: Any, channel: Channel) -> None:
    try:
        problem = await actor.open.remote(_STATION)
        name = await _name_of(await actor.__ray_call__.remote(_own_machine))
    except RayError as error:
        channel.say({"lost": _cause(error)})
        return
    channel.say({"machine": name, "error": problem})
    with suppress(RayError, OSError):
        while chunk := await actor.read.remote():
            channel.writer.write(chunk)
            await channel.writer.drain()


async def _to_station(actor: Any, channel: Channel) -> None:
    with suppress(RayError, OSError):
        while chunk := await channel.reader.read(CHUNK_BYTES):
            await actor.write.remote(chunk)


def _own_machine(_: pipe.Pipe) -> str:
    return ray.get_runtime_context().get_node_id()


async def _name_of(id: str) -> str:
    nodes = await asyncio.to_thread(_nodes)
    return str(next(node["NodeName"] for node in nodes if node["NodeID"] == id))


def _nodes() -> list[dict[str, Any]]:
    return ray.nodes()  # type: ignore[no-any-return, no-untyped-call]


def _cause(error: Exception) -> str:
    """Ray's first sentence."""
    return " ".join(str(error).split()).partition(". ")[0].rstrip(".") or type(error).__name__


async def main() -> None:
    engine = Channel(*await asyncio.open_connection(sock=socket.socket(fileno=sys.stdin.fileno())))
    running = asyncio.create_task(
        Tunnel(engine, {"watch": watch, "place": place}, leads=False).run()
    )
    closed = asyncio.create_task(engine.writer.wait_closed())
    await asyncio.wait([running, closed], return_when=asyncio.FIRST_COMPLETED)
    os._exit(0)  # past any thread that waits for Ray, which ends a driver's actors with it


if __name__ == "__main__":
    asyncio.run(main())
