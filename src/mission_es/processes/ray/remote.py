"""A process tree on another machine: the engine's end of the tunnel to its station."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from mission_es.domain.refusal import Refusal
from mission_es.processes.ray import port_forward
from mission_es.processes.ray.remote_supervisor import GATEWAY, LEASE_S
from mission_es.processes.ray.tunnel import Channel, Service, Tunnel
from mission_es.processes.supervisor import GRACE_S
from mission_es.processes.tree import Exit, StartError, Tree
from mission_es.processes.usage import Usage

_MARGIN_S = 0.5


class RemoteTree(Tree):
    """The station is asked for a sample every `interval_s`.

    While it does not answer, `unobserved` is called as often: that silence is not the worker's.
    """

    def __init__(
        self,
        station: Channel,
        interval_s: float,
        unobserved: Callable[[], None],
        lease_s: float = LEASE_S,
    ) -> None:
        self._interval_s, self._unobserved, self._lease_s = interval_s, unobserved, lease_s
        services: dict[str, Service] = {"connect": self._connect, "confirm": self._confirm}
        self._tunnel = Tunnel(station, services, leads=True)
        self._loop = asyncio.get_running_loop()
        self._started: asyncio.Future[dict[str, Any]] = self._loop.create_future()
        self._usage: Usage | None = None
        self.lost = False

    async def start(
        self,
        command: Sequence[str],
        *,
        cwd: str,
        env: Mapping[str, str],
        marker: str,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """As `ProcessTree.start` does."""
        self._gateway, self._confirmation = env.get(GATEWAY), confirm
        order = {"command": list(command), "cwd": cwd, "env": dict(env), "marker": marker}
        self._life = asyncio.create_task(self._live(order))
        try:
            news: list[asyncio.Future[Any]] = [self._started, self._life]
            await asyncio.wait(news, return_when=asyncio.FIRST_COMPLETED)
            if not self._started.done():
                raise StartError(f"Cannot run {command[0]}: its machine was lost.")
            if error := self._started.result().get("error"):
                raise StartError(error)
        except BaseException:
            await self.end()
            raise

    def sample(self) -> Usage | None:
        return self._usage

    def url_inside(self, url: str) -> str:
        return url.replace(self._gateway, self._gateway_inside, 1) if self._gateway else url

    async def url_outside(self, url: str) -> str:
        server, url = await port_forward.listen(self._tunnel, url)
        self._life.add_done_callback(lambda _: server.close())
        return url

    def _stop(self, patience_s: float) -> None:
        self._started.add_done_callback(lambda _: self._order_end(patience_s))

    def _order_end(self, patience_s: float) -> None:
        if not self._life.done() and hasattr(self, "pid"):
            self.stdin.close()
            self._tunnel.open("end", patience_s=patience_s)

    async def _connect(self, channel: Channel, port: int) -> None:
        """The other machine gets to the gateway, and to nothing else on this one."""
        if self._gateway and port == urlsplit(self._gateway).port:
            await port_forward.connect(channel, port)

    async def _confirm(self, channel: Channel) -> None:
        try:
            if self._confirmation:
                await self._confirmation()
        except Refusal as refusal:
            channel.say(refusal.message)
        else:
            channel.say(None)

    async def _live(self, order: dict[str, Any]) -> Exit:
        running = asyncio.create_task(self._tunnel.run())
        try:
            return await self._follow(order)
        except (ConnectionError, TimeoutError):
            self.lost = True
        finally:
            self._tunnel.close()
            await running
        # It may be cut off and still at work, until its lease runs out.
        gone_at = self._renewed_at + self._lease_s + GRACE_S + _MARGIN_S
        while (left_s := gone_at - self._loop.time()) > 0:
            self._unobserved()
            await asyncio.sleep(min(left_s, self._interval_s))
        self._unobserved()
        return Exit(lost=True)

    async def _follow(self, order: dict[str, Any]) -> Exit:
        started = await self._ask("start", **order)
        self._started.set_result(started)
        if "error" in started:
            return Exit()
        self.pid, self._gateway_inside = started["pid"], started["gateway"]
        self.stdin = self._tunnel.open("feed").writer
        self.stdout = self._tunnel.open("output", errors=False).reader
        self.stderr = self._tunnel.open("output", errors=True).reader
        ending = asyncio.create_task(self._tunnel.ask("wait"))
        try:
            while not (await asyncio.wait([ending], timeout=self._interval_s))[0]:
                usage = await self._ask("sample")
                self._usage = usage and Usage(**usage)
            return Exit(**ending.result())
        finally:
            ending.cancel()
            await asyncio.gather(ending, return_exceptions=True)

    async def _ask(self, service: str, **keywords: object) -> Any:
        self._renewed_at = self._loop.time()
        answer = asyncio.create_task(self._tunnel.ask(service, **keywords))
        try:
            async with asyncio.timeout(self._lease_s):
                while not (await asyncio.wait([answer], timeout=self._interval_s))[0]:
                    self._usage = None
                    self._unobserved()
            return answer.result()
        finally:
            answer.cancel()
