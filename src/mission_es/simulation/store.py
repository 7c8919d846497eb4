"""A store in memory, which checks the invariants at every commit and fails when it is told to."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence

from mission_es.domain import events as e
from mission_es.domain import invariants
from mission_es.domain.evolve import fold
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Node
from mission_es.domain.world import World


class Violation(AssertionError):
    """The engine did something that it promises never to do."""


class MemoryStore:
    """One instance serves engine after engine, as a database does across restarts."""

    def __init__(self, records: Iterable[e.Record] = (), *, checked: bool = True) -> None:
        self.records = list(records)
        self.world = World(self.records)
        """The fold of all that is committed. No engine ever touches it."""
        self.away = False
        """While this is set, every call fails as `store-unavailable`."""
        self.lost_answers = 0
        """This many of the next commits succeed, and are reported as failed."""
        self.latency_s = 0.0
        """How long a commit takes. It is durable halfway, so a crash can fall on either side.
        """
        self.checks: list[Callable[[e.Record], Iterable[str]]] = []
        """Each is called with a record before it is folded, and yields a sentence per violation."""
        self.violations: list[str] = []
        self._checked = checked

    def add(self, stream: str, event: e.Event, at: int) -> None:
        """Put an event into the log directly, before an engine opens the store."""
        self.records.append(self.world.next_record(stream, event, at))
        self.world.apply(self.records[-1])

    async def open(self, on_doubt: Callable[[], None]) -> World:
        self._answer()
        world = World(self.records)
        for mission in [mission for mission in world.missions.values() if mission.settled]:
            world.forget(mission)
        return world

    async def append(self, records: Sequence[e.Record]) -> None:
        await asyncio.sleep(self.latency_s / 2)
        self._answer()
        if not records:  # the engine only asks whether the store is there
            return
        if records[0].position == self.world.position + 1:
            self._commit(records)
        elif self.records[-len(records) :] != list(records):
            raise Refusal("store-busy", "The store was taken over by another engine.")
        await asyncio.sleep(self.latency_s / 2)
        if self.lost_answers:
            self.lost_answers -= 1
            raise Refusal("store-unavailable", "The connection was lost during a commit.")

    def _commit(self, records: Sequence[e.Record]) -> None:
        self.records += records
        for record in records:
            self.violations += self._before(record)
            self.world.apply(record)
        if self._checked:
            for stream in dict.fromkeys(r.stream for r in records if r.stream != e.ENGINE):
                self.violations += invariants.of_mission(self.world.missions[stream])
            self.violations += invariants.of_world(self.world)
        if self.violations:
            raise Refusal("closed", self.violations[0])

    def _before(self, record: e.Record) -> Iterator[str]:
        if record.position != self.world.position + 1:
            yield f"position {record.position} follows {self.world.position}"
        if self._checked and isinstance(record.event, e.Dispatched):
            yield from invariants.of_dispatch(self.world, record.event)
        for check in self.checks:
            yield from check(record)

    def project(
        self, world: World, missions: Collection[Mission], nodes: Collection[Node]
    ) -> Callable[[], Awaitable[None]]:
        async def write() -> None:
            self._answer()

        return write

    async def locate(self, prefix: str, owner: str | None) -> tuple[str, str]:
        self._answer()
        found = [node for id, node in self.world.nodes.items() if id.startswith(prefix)]
        if not found:
            raise Refusal("not-found", f"No mission or node has the id {prefix!r:.40}.")
        if len(found) > 1:
            raise Refusal("ambiguous-id", f"Several nodes have an id like {prefix!r:.40}.")
        return found[0].mission.id, found[0].id

    async def load(self, mission: str) -> Mission:
        self._answer()
        folded = fold(None, (record for record in self.records if record.stream == mission))
        assert folded
        return folded

    async def known(self, ids: Collection[str]) -> set[str]:
        self._answer()
        return self.world.nodes.keys() & ids

    async def close(self) -> None:
        pass

    def _answer(self) -> None:
        if self.away:
            raise Refusal("store-unavailable", "The store is away.")
