"""Start a process, and make sure that it ends together with everything it started.

    async with await ProcessTree.start(["make"], cwd=directory, env=env, marker=claim) as tree:
        output = await tree.stdout.read()
        ending = await tree.wait()

Each tree hangs below a supervisor process, which ends it even when this process is killed.
The next engine finds any leftovers by `MISSION_PROCESS_TREE` in their environment.
"""

import asyncio
import contextlib
import errno
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import IO, Any, Self

from mission_es.processes import supervisor
from mission_es.processes.cgroups import out_of_memory_kills
from mission_es.processes.sweep import MARKER, sweep
from mission_es.processes.tree import Exit, StartError, Tree
from mission_es.processes.usage import WRAPPERS, Usage, UsageMeter, with_descendants

_SUPERVISOR_LIMIT_S = supervisor.GRACE_S + supervisor.KILL_LIMIT_S + 5
_LARGEST_PIPE_BYTES = 1 << 20


class ProcessTree(Tree):
    """A process tree on this machine, below a process that runs `supervisor.py`."""

    meter: UsageMeter

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        *,
        cwd: str | os.PathLike[str],
        env: Mapping[str, str],
        marker: str,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> Self:
        """Start `command` with exactly `env`, or raise `StartError`.

        `marker` is unique to this tree. It goes into the environment, where `sweep` finds it.
        `confirm` is awaited once a sweep would find the tree, and before `command` runs.
        """
        if any("\0" in text for text in (*command, *env, *env.values())):
            raise StartError("The command or its environment holds a NUL character.")
        env = {**env, MARKER: marker}
        wrappers = int(env.pop(WRAPPERS, 0))
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        launch_request = marshal.dumps(([os.fsencode(word) for word in command], variables))
        try:
            tree = cls(cwd, marker, wrappers)
        except OSError as error:
            place = f" in {os.fspath(cwd)}" if error.filename == cwd else ""
            raise StartError(f"Cannot run {command[0]}{place}: {error.strerror}.") from error
        try:
            await asyncio.shield(tree._connected)
            if confirm:
                await confirm()
            tree._to_supervisor.write(launch_request)
            outcomes: list[asyncio.Future[Any]] = [tree._started, tree._life]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            if not tree._started.done():
                raise StartError(f"Cannot run {command[0]}: its supervising process died.")
            if failure := tree._started.result():
                cause = "no such program" if failure == errno.ENOENT else os.strerror(failure)
                raise StartError(f"Cannot run {command[0]}: {cause}.")
        except BaseException:
            await tree.end()
            raise
        return tree

    def __init__(self, cwd: str | os.PathLike[str], marker: str, wrappers: int) -> None:
        self._marker, self._wrappers = marker, wrappers
        self._kills_before = out_of_memory_kills()
        self._supervisor, self._socket = _start_supervisor(cwd, marker)
        self._outputs: list[tuple[IO[bytes], asyncio.ReadTransport, asyncio.StreamReader]] = []
        self._started: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._connected = asyncio.create_task(self._connect())
        self._life = asyncio.create_task(self._follow())

    def sample(self) -> Usage | None:
        return self.meter.sample()

    async def end_commands(self) -> bool:
        if self._life.done():  # its ids may belong to other processes by now
            return False
        found = False
        for worker in with_descendants(self.pid)[self._wrappers :][:1]:
            for pid in with_descendants(worker):
                with contextlib.suppress(OSError):
                    if os.getpgid(pid) != os.getpgid(worker):
                        os.kill(pid, signal.SIGTERM)
                        found = True
        return found

    def _stop(self, patience_s: float) -> None:
        loop = asyncio.get_running_loop()
        self._connected.add_done_callback(lambda _: self._close_input())
        term = loop.call_later(patience_s, self._tell_supervisor_to_stop)
        kill = loop.call_later(patience_s + _SUPERVISOR_LIMIT_S, self._supervisor.kill)
        self._life.add_done_callback(lambda _: term.cancel())
        self._life.add_done_callback(lambda _: kill.cancel())

    async def _connect(self) -> None:
        loop = asyncio.get_running_loop()
        self._reports, self._to_supervisor = await asyncio.open_connection(sock=self._socket)
        transport, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()),
            _closed_once(self._supervisor.stdin),
        )
        self.stdin = asyncio.StreamWriter(transport, protocol, None, loop)
        self.stdout = await self._read_from(self._supervisor.stdout)
        self.stderr = await self._read_from(self._supervisor.stderr)

    async def _read_from(self, pipe: IO[bytes] | None) -> asyncio.StreamReader:
        pipe, reader = _closed_once(pipe), asyncio.StreamReader()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), pipe
        )
        self._outputs.append((pipe, transport, reader))
        return reader

    async def _follow(self) -> Exit:
        """Read the supervisor's reports to the end, then clear up after it."""
        reports: dict[bytes, int] = {}
        try:
            await self._connected
            with contextlib.suppress(ConnectionError):
                async for line in self._reports:
                    word, number = line.split()
                    reports[word] = int(number)
                    if word == b"started":
                        self.pid = int(number)
                        self.meter = UsageMeter(self._supervisor.pid, self.pid, self._wrappers)
                    if not self._started.done():
                        self._started.set_result(reports.get(b"failed", 0))
            if not (supervisor.LINUX and b"emptied" in reports) and b"failed" not in reports:
                await sweep(lambda marker: marker == self._marker)
            while self._supervisor.poll() is None:  # it closed its socket by exiting
                await asyncio.sleep(0.001)
        finally:
            self._tell_supervisor_to_stop()
            self._close_pipes()
        return self._exit(reports.get(b"exited"))

    def _exit(self, code: int | None) -> Exit:
        if code is None:
            return Exit()
        out_of_memory = False
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL) and self._kills_before is not None:
            out_of_memory = (out_of_memory_kills() or 0) > self._kills_before
        return Exit(None, -code, out_of_memory) if code < 0 else Exit(code, None, out_of_memory)

    def _tell_supervisor_to_stop(self) -> None:
        """Closing the socket is the order to stop. SIGCONT wakes a supervisor that is suspended."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._supervisor.send_signal(signal.SIGCONT)

    def _close_input(self) -> None:
        if hasattr(self, "stdin") and not self.stdin.is_closing():
            self.stdin.transport.abort()

    def _close_pipes(self) -> None:
        """Read what is left in the pipes, and close them.

        Waiting for end of file could hang, since a process outside the tree may hold the other end.
        """
        self._close_input()
        for pipe, transport, reader in self._outputs:
            if not transport.is_closing():
                with contextlib.suppress(BlockingIOError):
                    if rest := os.read(pipe.fileno(), _LARGEST_PIPE_BYTES):
                        reader.feed_data(rest)
                transport.close()
        if hasattr(self, "_to_supervisor"):
            self._to_supervisor.transport.abort()


def _closed_once(pipe: IO[bytes] | None) -> IO[bytes]:
    """Return a file for the pipe whose descriptor the event loop will close only once.

    uvloop closes the descriptor and then the file object. Between the two, another thread may have
    opened a file under the same number, which would be closed by mistake.
    """
    assert pipe is not None
    if isinstance(asyncio.get_running_loop(), asyncio.BaseEventLoop):
        return pipe
    with pipe:
        return open(os.dup(pipe.fileno()), pipe.mode, buffering=0, closefd=False)


def _start_supervisor(
    cwd: str | os.PathLike[str], marker: str
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    # Not an asyncio subprocess: closing one of those kills it, which would orphan the tree.
    ours, theirs = socket.socketpair()
    loader = {name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")}
    with theirs, contextlib.ExitStack() as on_failure:
        on_failure.enter_context(ours)
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", supervisor.__file__, str(theirs.fileno())],
            cwd=cwd,
            env={**loader, MARKER: marker},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        on_failure.pop_all()
    return process, ours
