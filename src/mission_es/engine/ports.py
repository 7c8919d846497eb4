"""What the engine needs of a store and of the machine."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Protocol, TypeVar, runtime_checkable

from mission_es.domain.events import Record
from mission_es.domain.state import Mission, Node, Notice
from mission_es.domain.world import World

T = TypeVar("T")

Clock = Callable[[], float]
"""Seconds since the epoch."""

Listener = Callable[[Notice], Awaitable[object] | None]
"""Called with each notice. If it raises, a notice for the owner is sent again under the same id."""

MissionListeners = Callable[[Mission], Sequence[Listener]]
"""The listeners that one mission has of its own."""

OwnerProbe = Callable[[str], Awaitable[bool | None]]
"""Whether an owner still exists. None, or an exception: cannot tell."""


class Store(Protocol):
    """The event store. It fails by a `Refusal`: `store-unavailable` may pass, `store-busy` is
    final.
    """

    async def open(self, on_doubt: Callable[[], None]) -> World:
        """Become the only writer, and fold the missions that are not settled.

        `on_doubt` is called whenever it may no longer be the only writer.
        """

    async def append(self, records: Sequence[Record]) -> None:
        """Commit all of the records or none. After a failure it is called again with the same ones.

        It raises if another engine has taken over the store, even when there are no records.
        """

    def project(
        self, world: World, missions: Collection[Mission], nodes: Collection[Node]
    ) -> Callable[[], Awaitable[None]]:
        """Build read-model rows from the state as it is now, and return a function that writes
        them.

        The caller awaits that function once the events behind the rows are committed.
        """

    async def locate(self, prefix: str, owner: str | None) -> tuple[str, str]:
        """The ids of the mission and of the one node that begins with `prefix`."""

    async def load(self, mission: str) -> Mission: ...

    async def known(self, ids: Collection[str]) -> set[str]:
        """Those of the ids that nodes have already."""

    async def close(self) -> None: ...


class Probe(Protocol):
    """Reads the machine's load. Each reading must be quick. None or an exception means unknown."""

    @property
    def has_memory_signal(self) -> bool: ...

    def cores(self) -> float | None:
        """The cores that this process may use."""

    def free_memory(self) -> int | None:
        """A lower bound, in bytes."""

    def pressure(self) -> float | None:
        """The share of recent time, 0 to 100, in which work was stalled for CPU or memory."""


@runtime_checkable
class WorkerProbe(Protocol):
    """What a `Probe` may offer as well, for workers that the engine can't measure itself."""

    def worker_usage(self, node: str, pid: int | None) -> tuple[float, int | None] | None:
        """The cores and the bytes that this node's worker uses now. None: unknown."""


def or_unknown(read: Callable[[], T | None]) -> T | None:
    """Take a reading, and treat an exception as the answer "unknown"."""
    try:
        return read()
    except Exception:
        return None


class DeliveryFailed(Exception):
    """A listener could not deliver a notice. The message has no secret, and may be stored."""
