import asyncio
import socket

import pytest

from mission_es.processes.ray.tunnel import Channel


@pytest.fixture
async def socket_pair():
    """Makes the two ends of a connection."""
    made = []

    async def make():
        for end in socket.socketpair():
            made.append(Channel(*await asyncio.open_connection(sock=end)))
        return made[-2:]

    yield make
    for end in made:
        end.writer.close()
