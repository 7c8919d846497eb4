"""The process in which a `module:function` worker runs one round.

It is a command worker like any other: it gets the prompt on standard input, and answers over HTTP.
One starts for each round, so it imports as little as it can.
"""

import contextlib
import dataclasses
import importlib
import os
import sys
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any

from mission_es.domain.requests import GiveUp, Split
from mission_es.task import Task
from mission_es.task_client import TaskClient

CHECK = "--check"
NOT_FOUND = 127
_HEARTBEAT_S = 0.02


class _NotFoundError(Exception):
    pass


class _CompletedAwaitable:
    """What a call that has already happened returns, so that `await` is optional."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class _HttpConnection:
    """The `EngineConnection` of a task that runs outside the engine's process."""

    def __init__(self, client: TaskClient) -> None:
        self._client = client
        self._prompt = sys.stdin.buffer.read().decode()
        self._stdout = os.dup(1)  # a copy, since the function may redirect standard output
        self._next_heartbeat = 0.0

    def prompt(self) -> str:
        return self._prompt

    def progress(self) -> None:
        """Write a NUL: the engine counts any standard output as progress, but stores no NULs."""
        if (now := time.monotonic()) >= self._next_heartbeat:
            self._next_heartbeat = now + _HEARTBEAT_S
            os.write(self._stdout, b"\0")

    def note(self, analysis: str) -> Awaitable[None]:
        self._client.note(analysis)
        return _CompletedAwaitable()

    def read(self, node: str) -> dict[str, Any]:
        return self._client.read(node)


def _load(target: str) -> Callable[[Task], object]:
    module, _, name = target.rpartition(":")
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py"):
        directory, module = os.path.split(os.path.abspath(module.removesuffix(".py")))
        sys.path.insert(0, directory)
    if not name or not module or module.startswith("."):
        raise _NotFoundError(f"The worker {target!r} should have the form MODULE:FUNCTION.")
    try:
        found: object = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module exists, and something that it imports does not
        place = f"{sys.path[0]} or installed for {sys.executable}"
        raise _NotFoundError(f"There is no module {module!r} in {place}.") from None
    for attribute in name.split("."):
        found = getattr(found, attribute, None)
    if not callable(found):
        raise _NotFoundError(f"The module {module!r} has no function {name!r}.")
    return found


def _run(function: Callable[[Task], object]) -> None:
    client = TaskClient.from_environment()
    task = Task(client.task(), _HttpConnection(client))
    task.progress()  # time spent on imports must not count toward the stale window
    returned = function(task)
    if isinstance(returned, Awaitable):
        import asyncio

        returned = asyncio.run(_awaited(returned))
    if isinstance(returned, str):
        client.submit(returned)
    elif isinstance(returned, Split):
        children = [dataclasses.asdict(child) for child in returned.children]
        client.decompose(children, returned.analysis or "")
    elif isinstance(returned, GiveUp):
        client.give_up(returned.reason)
    else:
        kind = type(returned).__name__
        raise TypeError(f"The worker returned {kind}, not text, a Split or a GiveUp.")


async def _awaited(awaitable: Awaitable[object]) -> object:
    return await awaitable


def main(target: str, *options: str) -> int:
    try:
        function = _load(target)
    except _NotFoundError as error:
        print(error, file=sys.stderr)
        return NOT_FOUND
    if CHECK not in options:
        _run(function)
    return 0


if __name__ == "__main__":
    try:
        status = main(*sys.argv[1:])
    except Exception:
        # Exit at once: a normal exit would wait for any thread that the function has started.
        sys.excepthook(*sys.exc_info())
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.flush()
        os._exit(1)
    sys.exit(status)
