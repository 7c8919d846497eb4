"""The faults that the simulator injects around the engine: crashes, outages, clock jumps."""

from collections.abc import Awaitable, Callable, Sequence
from random import Random

from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.simulation.fuzz.oracle import Oracle
from mission_es.simulation.host import VirtualHost
from mission_es.testing.script import Script

FAULTS = (
    "crash",
    "restart",
    "lose_answer",
    "lose_store",
    "slow_store",
    "sleep",
    "freeze",
    "set_clock_back",
    "call_late",
    "lose_memory",
    "press",
    "lose_listener",
)
"""Each is a method of `Faults`."""


class Faults:
    def __init__(
        self, host: VirtualHost, oracle: Oracle, rng: Random, scripts: Sequence[Script]
    ) -> None:
        self.listener_away = False
        self._host, self._oracle, self._rng, self._scripts = host, oracle, rng, scripts

    def clear(self) -> None:
        store, probe = self._host.store, self._host.probe
        store.away, store.lost_answers, self.listener_away = False, 0, False
        probe.free_bytes, probe.stalled_percent = 2**36, 0

    def crash(self) -> None:
        """Kill the engine, often during a commit: just before it is durable, or just after."""
        host = self._host
        if host.store.latency_s and self._rng.random() < 0.7:
            host.advance(10, unless=lambda: host.journal.committed < host.journal.world.position)
            host.advance(host.store.latency_s * self._rng.choice([0.25, 0.75]))
        host.crash()
        self._start_again()

    def restart(self) -> None:
        self._host.stop()
        self._start_again()

    def _start_again(self) -> None:
        self._host.advance(self._rng.choice([0, 1, 100]))
        self._host.store.away = False
        self._host.start(capacity=self._rng.choice([None, None, 1, 2, 4]))

    def lose_answer(self) -> None:
        """The next commits succeed, but are reported as failed."""
        self._host.store.lost_answers = self._rng.randint(1, 3)

    def lose_store(self) -> None:
        self._host.store.away = True
        self._later(self._rng.choice([0.01, 2, 30, 90]), self._host.store, "away", False)

    def slow_store(self) -> None:
        self._host.store.latency_s = self._rng.choice([0, 0.004, 0.1, 1.6])

    def sleep(self) -> None:
        self._host.sleep_host(self._rng.choice([2, 90, 8 * 3_600]))

    def freeze(self) -> None:
        self._host.freeze(self._rng.choice([0.5, 90, 3_600]))

    def set_clock_back(self) -> None:
        self._host.set_clock_back(self._rng.choice([2, 90]))

    def lose_memory(self) -> None:
        self._host.probe.free_bytes = self._rng.choice([0, None, OSError("No reading.")])
        self._later(self._rng.randrange(20), self._host.probe, "free_bytes", 2**36)

    def press(self) -> None:
        """The machine comes under pressure for a while, or its pressure can't be read."""
        self._host.probe.stalled_percent = self._rng.choice([90, 90, None])
        self._later(self._rng.randrange(60), self._host.probe, "stalled_percent", 0)

    def lose_listener(self) -> None:
        self.listener_away = True
        self._later(self._rng.randrange(60), self, "listener_away", False)

    def call_late(self) -> None:
        """A worker makes a call after its round is over. It must be refused and change nothing."""
        turns = (turn for script in self._scripts for turn in script.turns)
        over = [turn.claim for turn in turns if not (turn.alive or turn.claim.held)]
        if not over:
            return
        claim, world = self._rng.choice(over[-8:]), self._host.journal.world
        requests: list[Callable[[], Awaitable[object]]] = [
            lambda: claim.submit("late"),
            lambda: claim.note("late"),
            lambda: claim.give_up("late"),
            lambda: claim.ask("Late?", "Yes."),
            lambda: claim.decompose([Child("late", "late")], "late"),
        ]
        request = self._rng.choice(requests)

        async def call() -> None:
            before, refused = world.position, False
            claim.progress()
            claim.builtin.denied("late")
            try:
                await request()
            except Refusal:
                refused = True
            harmless = refused and world.position == before
            self._oracle.expect(harmless, f"a stale claim of {claim.node.id} changes the log")

        self._host.background(call())

    def _later(self, delay_s: float, target: object, name: str, value: object) -> None:
        self._host.loop.call_later(delay_s, setattr, target, name, value)
