"""`Tree`, the interface to a worker's process and its descendants, and how such a tree ended.

`ProcessTree` in `processes.py` implements it on this machine, and `ray/remote_tree.py` on a Ray
cluster. The "top process" is the one that was started, from which the others descend.
"""

import asyncio
import signal
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

from mission_es.processes.usage import Usage


class StartError(Exception):
    """No process was started. The message is a sentence that names the cause."""


@dataclass(frozen=True)
class Exit:
    """How a tree's top process ended. Status and signal are both None if nobody saw that."""

    status: int | None = None
    signal: int | None = None
    out_of_memory: bool = False
    lost: bool = False
    """It ran on another machine, which no longer answers."""

    @property
    def signal_name(self) -> str | None:
        return None if self.signal is None else _signal_name(self.signal)

    def __str__(self) -> str:
        """A phrase that follows a subject: "The command {exit}."."""
        if self.signal is not None:
            text = f"was killed by {self.signal_name}"
        elif self.lost:
            text = "was lost with its machine"
        elif self.status is None:
            text = "was stopped because the process that supervised it was killed"
        elif self.status - 128 in signal.valid_signals():
            name = _signal_name(self.status - 128)
            text = f"exited with status {self.status}, which is how a shell reports {name}"
        else:
            text = f"exited with status {self.status}"
        return text + (", and the system reported running out of memory" * self.out_of_memory)


class Tree(ABC):
    """A running process and its descendants. When the top process exits, the rest are ended."""

    pid: int
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _life: asyncio.Task[Exit]
    """Finishes once the whole tree is gone."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()

    async def wait(self) -> Exit:
        """Wait until the top process has exited and its descendants are gone.

        By then all output is in `stdout` and `stderr`, followed by end of file.
        """
        return await asyncio.shield(self._life)

    async def end(self, patience_s: float = 0) -> Exit:
        """Close standard input, wait `patience_s`, send SIGTERM, and soon after SIGKILL.

        Returns when the whole tree is gone. A cancellation is held back until then.
        """
        self._stop(patience_s)
        cancelled = None
        while not self._life.done():
            try:
                await asyncio.wait([self._life])
            except asyncio.CancelledError as error:
                cancelled = error
                self._stop(0)
        if cancelled:
            raise cancelled
        return self._life.result()

    @abstractmethod
    def sample(self) -> Usage | None:
        """The CPU and memory used since the last sample. None if there is nothing to measure."""

    async def end_commands(self) -> bool:
        """Send SIGTERM to what the worker runs in other process groups. Return whether any ran."""
        return False

    def url_inside(self, url: str) -> str:
        """Translate a URL of the engine's worker API to one that the tree's processes can reach."""
        return url

    async def url_outside(self, url: str) -> str:
        """Translate a loopback URL that the tree serves to one that the engine can reach."""
        return url

    @abstractmethod
    def _stop(self, patience_s: float) -> None:
        """Begin the steps that `end` describes, and return without waiting for them."""


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
