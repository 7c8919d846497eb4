"""A loopback proxy that holds back each of a server's answers for 2 ms. It limits no throughput."""

import asyncio
import selectors
import subprocess
import sys
from collections import deque
from contextlib import contextmanager

DELAY_S = 0.002


class Side(asyncio.Protocol):
    """Passes what it receives, and the end of that, to the other side."""

    def __init__(self, delay_s, other=None):
        self._delay_s, self.other, self._held = delay_s, other, deque()

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self._held.append(data)
        if self._delay_s:
            asyncio.get_running_loop().call_later(self._delay_s, self._pass_on)
        else:
            self._pass_on()

    def connection_lost(self, _):
        self.data_received(b"")

    def _pass_on(self):
        data, transport = self._held.popleft(), self.other.transport
        if not data:
            transport.close()
        elif not transport.is_closing():
            transport.write(data)


async def serve(port):
    loop, joining = asyncio.get_running_loop(), set()

    class Caller(Side):
        def connection_made(self, transport):
            super().connection_made(transport)
            transport.pause_reading()
            self.other = Side(DELAY_S, self)
            task = loop.create_task(loop.create_connection(lambda: self.other, "127.0.0.1", port))
            joining.add(task)
            task.add_done_callback(joining.discard)
            task.add_done_callback(lambda _: transport.resume_reading())

    server = await loop.create_server(lambda: Caller(0), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def proxy(port):
    """Yields the port that leads to this one."""
    command = [sys.executable, "-m", __name__, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


if __name__ == "__main__":
    # `select` wakes to the microsecond, where epoll and uvloop round to a millisecond.
    asyncio.SelectorEventLoop(selectors.SelectSelector()).run_until_complete(serve(sys.argv[1]))
