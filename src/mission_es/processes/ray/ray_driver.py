"""The engine's Ray driver. Its standard input is a socket, on which it serves the engine's calls.

It is a process of its own because a driver takes over its process: it changes the environment,
can't be interrupted while it connects, and exits when the cluster's head is gone.
"""

import asyncio
import os
import re
import socket
import sys
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mission_es.processes.ray import rpc
from mission_es.processes.ray.remote_supervisor import RemoteSupervisor

_ACTOR_ENVIRONMENT = {
    # Ray may have been started by a Python that lacks this package.
    "PYTHONPATH": str(Path(__file__).parents[3]),
    # Ray would kill an actor's children outright, and a supervisor has its tree to end first.
    "RAY_kill_child_processes_on_worker_exit": "false",
}
_Actor: Any = ray.remote(RemoteSupervisor)


class RayDriver:
    """The engine names each actor by a `key` of its own choosing."""

    def __init__(self) -> None:
        self._actors: dict[int, asyncio.Task[Any]] = {}

    async def join(self, address: str) -> None:
        try:
            await asyncio.to_thread(ray.init, address, log_to_driver=False)
        except Exception as error:
            raise ConnectionError(_first_sentence(error)) from None

    async def machines(self) -> list[tuple[str, str, float]]:
        """The id, name and CPUs of each living machine."""
        return [
            (node["NodeID"], node["NodeName"], node["Resources"].get("CPU", 0))
            for node in await asyncio.to_thread(_nodes)
            if node["Alive"]
        ]

    async def create(self, key: int, cpus: float, machine: str | None) -> dict[str, str]:
        """Wait for an actor with these CPUs, on the machine with this id or on any.

        The answer has the name of its `machine`, with an `error` if the actor can't run there.
        Or it has `lost`, with Ray's reason, if the actor died before it answered.
        """
        options = _Actor.options(
            num_cpus=cpus,
            scheduling_strategy=machine and NodeAffinitySchedulingStrategy(machine, soft=False),
            runtime_env={"env_vars": _ACTOR_ENVIRONMENT},
            enable_task_events=False,
        )
        creating = self._actors[key] = asyncio.create_task(asyncio.to_thread(options.remote))
        try:
            actor = await creating
            await actor.renew.remote()
            id = await actor.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id())
        except RayError as error:
            if isinstance(error, RayActorError) and error.actor_init_failed:
                address = re.search(r"\bip=([^,)]+)", str(error))
                last_line = str(error).strip().rpartition("\n")[2]
                return {"machine": address[1] if address else "that Ray chose", "error": last_line}
            return {"lost": _first_sentence(error)}
        nodes = await asyncio.to_thread(_nodes)
        return {"machine": next(node["NodeName"] for node in nodes if node["NodeID"] == id)}

    async def call(self, key: int, method: str, *arguments: object) -> object:
        if key not in self._actors:
            raise ConnectionError("The actor has been killed.")
        try:
            return await getattr(await self._actors[key], method).remote(*arguments)
        except RayError as error:
            raise ConnectionError(_first_sentence(error)) from None

    async def kill(self, key: int) -> None:
        if creating := self._actors.pop(key, None):
            await asyncio.to_thread(ray.kill, await creating)


def _nodes() -> list[dict[str, Any]]:
    return ray.nodes()  # type: ignore[no-any-return, no-untyped-call]


def _first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).partition(". ")[0].rstrip(".") or type(error).__name__


async def main() -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=sys.stdin.fileno()))
    driver = RayDriver()
    methods = (driver.join, driver.machines, driver.create, driver.call, driver.kill)
    await rpc.serve(reader, writer, {method.__name__: method for method in methods})
    # A normal exit would wait for threads that wait for Ray. Ray ends a driver's actors with it.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
