import asyncio
import socket

import pytest

from mission_es.processes.ray import rpc


@pytest.fixture
async def driver():
    """Makes a client whose calls go to the given handlers, which stand in for Ray's driver."""
    made = []

    async def make(**handlers):
        near, far = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
        made.append((rpc.RpcClient(*near), asyncio.create_task(rpc.serve(*far, handlers))))
        return made[-1][0]

    yield make
    for client, serving in made:
        client.close()
        await serving
