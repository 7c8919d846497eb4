"""A process tree on another machine, as the engine sees it: the caller of a `RemoteSupervisor`."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from mission_es.domain.refusal import Refusal
from mission_es.processes.ray.actor import Actor
from mission_es.processes.ray.remote_supervisor import (
    LEASE_S,
    LOOPBACK,
    STDERR,
    STDIN,
    STDOUT,
    URL_VARIABLE,
    on_listener,
)
from mission_es.processes.supervisor import GRACE_S
from mission_es.processes.tree import Exit, StartError, Tree
from mission_es.processes.usage import Usage

T = TypeVar("T")

ANSWER_S = 2
LEASE_MARGIN_S = 0.5
FLUSH_INPUT_S = 0.5
"""At an ending: how long what was last written to standard input may take to get there."""


class RemoteTree(Tree):
    """The actor is asked for a sample every `interval_s`, which also renews its lease.

    While it does not answer, `unobserved` is called as often, so that the silence isn't held
    against the worker.
    """

    def __init__(
        self,
        actor: Actor,
        interval_s: float,
        unobserved: Callable[[], None],
        lease_s: float = LEASE_S,
    ) -> None:
        self._actor = actor
        self._interval_s, self._unobserved, self._lease_s = interval_s, unobserved, lease_s
        self._loop = asyncio.get_running_loop()
        self._start_error: asyncio.Future[str | None] = self._loop.create_future()
        """Done once the command has started, with None, or has failed to."""
        self._tasks: set[asyncio.Task[Any]] = set()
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
        """The arguments are those of `ProcessTree.start`."""
        self._engine_url = env.get(URL_VARIABLE)
        self._life = asyncio.create_task(self._run(confirm, list(command), cwd, dict(env), marker))
        try:
            either: list[asyncio.Future[Any]] = [self._start_error, self._life]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not self._start_error.done():
                raise StartError(f"Cannot run {command[0]}: its machine was lost.")
            if error := self._start_error.result():
                raise StartError(error)
        except BaseException:
            await self.end()
            raise

    def sample(self) -> Usage | None:
        return self._usage

    async def end_commands(self) -> bool:
        with suppress(ConnectionError, TimeoutError):
            if not (self._life.done() or self.lost):
                return bool(await asyncio.wait_for(self._actor.call("end_commands"), ANSWER_S))
        return False

    def url_inside(self, url: str) -> str:
        return url.replace(self._engine_url, self._url_inside, 1) if self._engine_url else url

    async def url_outside(self, url: str) -> str:
        async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            try:
                if stream := await self._actor.call("connect", urlsplit(url).port):
                    await self._actor.forward(reader, writer, stream)
            finally:
                writer.close()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._spawn(forward(reader, writer))

        listener = await asyncio.start_server(accept, LOOPBACK, 0)
        self._life.add_done_callback(lambda _: listener.close())
        return on_listener(url, listener)

    def _stop(self, patience_s: float) -> None:
        async def end() -> None:
            if await asyncio.shield(self._start_error) is None:
                self.stdin.close()
                await asyncio.wait([self._feeding], timeout=FLUSH_INPUT_S)
                await self._actor.call("end", patience_s)

        if not (self._life.done() or self.lost):
            self._spawn(end())

    # The tree's life.

    async def _run(self, confirm: Callable[[], Awaitable[None]] | None, *order: object) -> Exit:
        try:
            error = await self._launch(confirm, order)
            self._start_error.set_result(error)
            return Exit() if error else await self._watch()
        except (ConnectionError, TimeoutError):
            self.lost = True
        finally:
            self._actor.kill()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        # The worker may be cut off and still running, until its lease has run out.
        gone_at = self._renewed_at + self._lease_s + GRACE_S + LEASE_MARGIN_S
        while (left_s := gone_at - self._loop.time()) > 0:
            self._unobserved()
            await asyncio.sleep(min(left_s, self._interval_s))
        self._unobserved()
        return Exit(lost=True)

    async def _launch(
        self, confirm: Callable[[], Awaitable[None]] | None, order: tuple[object, ...]
    ) -> str | None:
        """Start the command and connect its streams, or return why it could not start."""
        self._url_inside = await self._renewing_call("prepare", *order)
        try:
            if confirm:
                await self._within_lease(confirm())
        except Refusal as refusal:
            return refusal.message
        launched: int | str = await self._renewing_call("launch")
        if isinstance(launched, str):
            return launched
        self.pid = launched
        ours, theirs = socket.socketpair()  # a local pipe, to give `stdin` a real transport
        _, self.stdin = await asyncio.open_connection(sock=ours)
        self._feeding = self._spawn(self._feed(*await asyncio.open_connection(sock=theirs)))
        self._outputs = _RemoteOutput(), _RemoteOutput()
        self.stdout, self.stderr = (output.reader for output in self._outputs)
        self._pulling = [
            self._spawn(output.pull(self._actor, stream))
            for output, stream in zip(self._outputs, (STDOUT, STDERR), strict=True)
        ]
        if self._engine_url:
            self._spawn(self._accept_connections(self._engine_url))
        return None

    async def _watch(self) -> Exit:
        ending = self._spawn(self._wait_for_exit())
        while not (await asyncio.wait([ending], timeout=self._interval_s))[0]:
            usage = await self._renewing_call("sample")
            self._usage = usage and Usage(**usage)
        return ending.result()

    async def _wait_for_exit(self) -> Exit:
        ending = await self._actor.call("wait")
        for output in self._outputs:
            output.lift_limit()
        await asyncio.gather(*self._pulling)
        return Exit(**ending)

    async def _renewing_call(self, method: str, *arguments: object) -> Any:
        self._renewed_at = self._loop.time()
        return await self._within_lease(self._actor.call(method, *arguments))

    async def _within_lease(self, work: Awaitable[T]) -> T:
        answer = asyncio.ensure_future(work)
        try:
            async with asyncio.timeout_at(self._renewed_at + self._lease_s):
                while not (await asyncio.wait([answer], timeout=self._interval_s))[0]:
                    self._usage = None
                    self._unobserved()
            return answer.result()
        finally:
            answer.cancel()

    # Its streams.

    async def _feed(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await self._actor.upload(reader, STDIN)
        finally:
            writer.close()
            self.stdin.transport.abort()

    async def _accept_connections(self, engine_url: str) -> None:
        """The actor names no port, so its machine reaches the workers' API and nothing else."""

        async def forward(stream: int) -> None:
            try:
                connection = await asyncio.open_connection(LOOPBACK, urlsplit(engine_url).port)
            except OSError:
                await self._actor.call("close", stream)
            else:
                await self._actor.forward(*connection, stream)

        while True:
            self._spawn(forward(await self._actor.call("accept")))

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that ends with the tree. Lost contact is left for `_watch` to find."""

        def done(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            with suppress(ConnectionError, asyncio.CancelledError):
                task.result()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(done)
        return task


class _RemoteOutput(asyncio.ReadTransport):
    """Fills a `StreamReader` from the actor, and stops asking while the reader's buffer is full."""

    def __init__(self) -> None:
        super().__init__()
        self.reader = asyncio.StreamReader()
        self.reader.set_transport(self)
        self._limited = True
        self._has_room = asyncio.Event()
        self._has_room.set()

    async def pull(self, actor: Actor, stream: int) -> None:
        try:
            while chunk := await actor.call("read", stream):
                self.reader.feed_data(chunk)
                await self._has_room.wait()
        finally:
            self.reader.feed_eof()

    def lift_limit(self) -> None:
        """The tree has ended, so fetch the little that is left whether anybody reads it or not."""
        self._limited = False
        self._has_room.set()

    def pause_reading(self) -> None:
        if self._limited:
            self._has_room.clear()

    def resume_reading(self) -> None:
        self._has_room.set()
