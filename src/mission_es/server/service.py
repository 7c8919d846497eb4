"""The server process: it acquires the store, runs an engine with its API, and shuts both down."""

import asyncio
import os
import pkgutil
import signal
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Receive, Scope, Send

from mission_es.app.engine import Engine
from mission_es.client.address import AddressFile, EngineAddress, engine_settings
from mission_es.config.settings import Settings
from mission_es.domain.refusal import Refusal
from mission_es.engine.journal import log
from mission_es.server.owner_api.access import Access
from mission_es.server.worker_api.server import DeferredApp, listening

if TYPE_CHECKING:
    from mission_es.server.observability.traces import Traces

IDLE_S = 1.5
STANDBY_POLL_S = 0.25
_API = "mission_es.server.app:serving"


class Service:
    """`ready` is called once the API answers requests.

    If another engine has the store, `standing_by` is called and this one waits to take over.
    Without `standing_by` that is refused. With `until_idle` it exits once it has nothing to do.

    `head_start` is work that should not wait for the API, which is slow to load. With it, the API
    is loaded only by its first request.
    """

    def __init__(
        self,
        settings: Settings,
        ready: Callable[["Service"], None],
        standing_by: Callable[[], None] | None = None,
        until_idle: bool = False,
        head_start: Callable[[Engine], Awaitable[None]] | None = None,
    ) -> None:
        self.settings, self.access, self.url = settings, Access(settings.home), ""
        self.engine = Engine(settings=settings)
        self._ready, self._standing_by, self._until_idle = ready, standing_by, until_idle
        self._head_start = head_start
        self._stop = asyncio.Event()
        self._stood_by = False
        self._open_requests = 0
        self._last_request_at = 0.0

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, self._stop.set)
        async with AsyncExitStack() as resources:
            began = round(time.time() * 1000)
            if traces := _traces(self.settings):
                resources.push_async_callback(asyncio.to_thread, traces.close)
            # Entered before the engine, so the address file is removed only after the engine has
            # released the store. Until then, no command tries to start another engine.
            address = resources.enter_context(ExitStack())
            # Loaded before the store is taken, so that a standby takes over at once.
            serving = None if self._head_start else pkgutil.resolve_name(_API)
            if not await self._take_store(resources):
                return
            parts = (self.engine, self.access, self._stop)
            if serving:
                self.app = await resources.enter_async_context(serving(*parts))
            else:
                self.app = DeferredApp(_API, *parts)
                resources.push_async_callback(self.app.close)
            if traces:
                traces.follow(self.engine.runtime.journal, began)
            if not self._until_idle:
                from mission_es.server.observability import metrics

                metrics.install(self.app, self.engine.runtime, began)
            app = self._tracking_requests(self.app)
            self.url = await self._listen(app, resources)
            local = self.url.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
            published = EngineAddress(
                local, self.access.operator_token, os.getpid(), engine_settings(self.settings)
            )
            # Check that the store is still ours, or we would overwrite a successor's address.
            await self.engine.runtime.journal.confirm()
            address.enter_context(AddressFile(self.settings).published(published))
            self.local_url, self._last_request_at = local, loop.time()
            self._ready(self)
            if self._head_start:
                resources.callback(asyncio.create_task(self._run_head_start()).cancel)
            await self._run_until_stopped()

    async def _take_store(self, resources: AsyncExitStack) -> bool:
        while not self._stop.is_set():
            try:
                await resources.enter_async_context(self.engine)
            except Refusal as refusal:
                waiting = self._stood_by and refusal.code == "store-unavailable"
                if self._standing_by is None or not (refusal.code == "store-busy" or waiting):
                    raise
                if not self._stood_by:
                    self._standing_by()
                self._stood_by = True
                await asyncio.sleep(STANDBY_POLL_S)
            else:
                return True
        return False

    async def _listen(self, app: ASGIApp, resources: AsyncExitStack) -> str:
        host, port = self.settings.host, self.settings.port
        if self._until_idle:
            host, port = "127.0.0.1", 0
        try:
            return await resources.enter_async_context(listening(app, host, port))
        except Refusal as refusal:
            if not self._stood_by:
                raise
            # The previous engine may be frozen and still hold the port. Giving up here would
            # leave the missions without any engine.
            log.warning("%s This engine has taken over, so it uses another port.", refusal)
            return await resources.enter_async_context(listening(app, host))

    async def _run_until_stopped(self) -> None:
        """Wait until the service is stopped, loses the store, or has nothing left to do."""
        runtime, loop = self.engine.runtime, asyncio.get_running_loop()
        runtime.journal.stopped.add_done_callback(lambda _: self._stop.set())
        while not self._stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), IDLE_S / 3 if self._until_idle else None)
            no_clients = not self._open_requests and loop.time() - self._last_request_at > IDLE_S
            if self._until_idle and no_clients and runtime.idle:
                return
        if runtime.journal.stopped.done():
            raise runtime.journal.stopped.result()

    async def _run_head_start(self) -> None:
        assert self._head_start
        with self._request():
            await self._head_start(self.engine)

    def _tracking_requests(self, app: ASGIApp) -> ASGIApp:
        async def counted(scope: Scope, receive: Receive, send: Send) -> None:
            with self._request():
                await app(scope, receive, send)

        return counted

    @contextmanager
    def _request(self) -> Iterator[None]:
        """The service is not idle during the block, nor just after it."""
        self._open_requests += 1
        try:
            yield
        finally:
            self._open_requests -= 1
            self._last_request_at = asyncio.get_running_loop().time()


def _traces(settings: Settings) -> "Traces | None":
    if not settings.otlp_endpoint:
        return None
    try:
        from mission_es.server.observability.traces import Traces
    except ModuleNotFoundError:
        raise Refusal(
            "bad-setting", "otlp_endpoint needs an extra: pip install 'mission-es[traces]'."
        ) from None
    return Traces(settings.otlp_endpoint)
