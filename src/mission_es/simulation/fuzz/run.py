"""One seed: a storm of faults and commands, and then a calm in which every mission must end."""

import traceback
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from random import Random

from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain.state import REVIEW, Notice
from mission_es.domain.values import EMBEDDED
from mission_es.domain.world import World
from mission_es.simulation.fuzz.faults import FAULTS, Faults
from mission_es.simulation.fuzz.oracle import Oracle
from mission_es.simulation.fuzz.owner import Owner
from mission_es.simulation.fuzz.workers import Erratic
from mission_es.simulation.host import Host, quiet

STEPS = 30
MAX_MISSIONS = 3
CALM_STEP_S, CALM_STEPS = 20, 500
_PAUSES_S = (0, 0, 0.002, 0.05, 1, 2, 3, 5, 12)
_FOR_THE_OWNER = ("ended", "troubled", "question", "paused", "login")
_SETTINGS: dict[str, tuple[object, ...]] = {
    "capacity": (1, 2, 3, 4),
    "max_concurrent": (1, 3, 6, 6),
    "reserve_after": (10, 60),
    "stale_after": (40, 50),
    "round_limit": (90, 120),
    "cooldown": (0, 1, 5),
    "longest_cooldown": (30,),
    "answer_within": (0, 10, 40),
    "max_failures": (1, 3, 5),
    "max_failed_starts": (2, 5),
    "max_uncharged_rounds": (2, 4, 10),
    "max_depth": (2, 3, 4),
    "max_nodes": (4, 7, 12),
}


@dataclass(frozen=True, slots=True)
class Run:
    seed: int
    records: list[e.Record]
    violation: str | None

    @property
    def digest(self) -> str:
        """Of the whole log."""
        return sha256("\n".join(map(repr, self.records)).encode()).hexdigest()

    def incident(self) -> Incident:
        """Of the mission that the violation names, or else of the one that changed last."""
        world = World(self.records)
        named = (node.mission for id, node in world.nodes.items() if id in (self.violation or ""))
        latest = max(world.missions.values(), key=lambda mission: mission.last_position)
        return Incident.of(next(named, latest).id, self.records)


def simulate(seed: int, faults: Collection[str] = FAULTS) -> Run:
    """Each seed draws some of the `faults`, since all of them together hide each other."""
    with quiet():
        simulation = _Simulation(seed, faults)
        with simulation.host as host:
            try:
                simulation.storm()
                simulation.calm()
                violation = None
            except AssertionError as error:
                violation = str(error)
            except Exception:
                violation = traceback.format_exc()
    return Run(seed, host.store.records, violation)


class _Simulation:
    def __init__(self, seed: int, faults: Collection[str]) -> None:
        dice = self._dice = Random(seed)
        host = self.host = Host(listeners=[self._listen], seed=seed, started=False)
        host.settings = host.settings.changed({k: dice.choice(v) for k, v in _SETTINGS.items()})
        oracle = self._oracle = Oracle(host.store)
        self._workers = {
            kind: Erratic(host, oracle, seed, conversations=kind == "agent")
            for kind in (EMBEDDED, "agent", REVIEW)
        }
        host.workers = dict(self._workers)
        self._owner = Owner(host, oracle, dice)
        self._faults = Faults(host, oracle, dice, list(self._workers.values()))
        self._drawn = [fault for fault in FAULTS if dice.random() < 0.5 and fault in faults]

    def _listen(self, notice: Notice) -> None:
        if self._faults.listener_away:
            raise ConnectionError("The listener is away.")
        if notice.kind in _FOR_THE_OWNER:
            self._oracle.told(notice)

    def storm(self) -> None:
        dice, host = self._dice, self.host
        self._set_mishaps(dice.choice([0.05, 0.3, 0.6]))
        if "slow_store" in self._drawn:
            self._faults.slow_store()
        host.start()
        meddling, missions = dice.choice([0.1, 0.3, 0.5]), 0
        for _ in range(STEPS):
            luck, disturbed = dice.random(), False
            if not missions or (luck < 0.12 and missions < MAX_MISSIONS):
                missions += 1
                self._owner.create()
            elif luck < meddling:
                self._owner.steer()
            elif luck > 0.7 and self._drawn:
                getattr(self._faults, dice.choice(self._drawn))()
                disturbed = True
            host.advance(dice.choice(_PAUSES_S))
            self._inspect(disturbed, compare=dice.random() < 0.1)

    def calm(self) -> None:
        host, world = self.host, self.host.store.world
        self._faults.mend()
        self._set_mishaps(0)
        for _ in range(CALM_STEPS):
            host.advance(CALM_STEP_S)
            self._inspect(disturbed=False, compare=False)
            if not (left := [m for m in world.missions.values() if not m.settled]):
                break
            self._owner.carry_on()
        else:
            raise AssertionError(f"mission {left[0].id} does not end, though the faults have")
        host.advance(CALM_STEP_S)  # in which pressure is found to have passed
        self._inspect(disturbed=False, compare=True)
        length = len(host.store.records)
        host.advance(CALM_STEP_S)
        self._oracle.expect(len(host.store.records) == length, "an idle engine writes")
        self._oracle.expect(not self._oracle.alive, f"workers live on: {list(self._oracle.alive)}")
        for event in (record.event for record in host.store.records):
            stored = event.model_validate_json(event.model_dump_json(exclude_none=True))
            self._oracle.expect(stored == event, f"{event!r} does not survive being stored")
        host.stop()

    def _set_mishaps(self, share: float) -> None:
        for worker in self._workers.values():
            worker.mishaps = share

    def _inspect(self, disturbed: bool, compare: bool) -> None:
        host, journal = self.host, self.host.journal
        committed = journal.committed == journal.world.position
        self._oracle.watch_queue(
            host.now, host.loop.time() if committed and not disturbed else None
        )
        if committed and compare:
            self._oracle.compare(journal.world, host.now)
