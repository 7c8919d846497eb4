"""Running one seed: first with faults and random commands, then without, until all missions end."""

import traceback
from collections import Counter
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
from mission_es.simulation.fuzz.random_owner import RandomOwner
from mission_es.simulation.fuzz.random_trial import RandomTrials
from mission_es.simulation.fuzz.random_worker import RandomWorker
from mission_es.simulation.host import VirtualHost, log_disabled

STEPS = 30
MAX_MISSIONS = 3
QUIET_STEP_S, MAX_QUIET_STEPS = 20, 500
_PAUSES_S = (0, 0, 0.002, 0.05, 1, 2, 3, 5, 12)
_FOR_THE_OWNER = ("ended", "troubled", "question", "paused", "login", "outage")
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
        """A hash of the whole log."""
        return sha256("\n".join(map(repr, self.records)).encode()).hexdigest()

    @property
    def missions(self) -> Counter[str]:
        """How many it had in all, and how many were isolated, confined, or had a trial."""
        created = [record.event for record in self.records if isinstance(record.event, e.Created)]
        return Counter(
            all=len(created),
            isolated=sum(event.workspace is not None for event in created),
            confined=sum(bool(event.worker.sandbox) for event in created),
            tried=len({r.stream for r in self.records if isinstance(r.event, e.TrialEnded)}),
        )

    def incident(self) -> Incident:
        """An export of the mission that the violation names, or else of the last to change."""
        world = World(self.records)
        named = (node.mission for id, node in world.nodes.items() if id in (self.violation or ""))
        latest = max(world.missions.values(), key=lambda mission: mission.last_position)
        return Incident.of(next(named, latest).id, self.records)


def simulate(seed: int, faults: Collection[str] = FAULTS) -> Run:
    """Each seed enables only some of the `faults`, since all at once would hide each other."""
    with log_disabled():
        simulation = _Simulation(seed, faults)
        with simulation.host as host:
            try:
                simulation.run_with_faults()
                simulation.run_to_the_end()
                violation = None
            except AssertionError as error:
                violation = str(error)
            except Exception:
                violation = traceback.format_exc()
    return Run(seed, host.store.records, violation)


class _Simulation:
    def __init__(self, seed: int, faults: Collection[str]) -> None:
        rng = self._rng = Random(seed)
        host = self.host = VirtualHost(listeners=[self._listen], seed=seed, started=False)
        host.settings = host.settings.changed({k: rng.choice(v) for k, v in _SETTINGS.items()})
        oracle = self._oracle = Oracle(host.store)
        trials = RandomTrials(seed)
        self._workers = {
            kind: RandomWorker(host, oracle, trials, seed, conversations=kind == "agent")
            for kind in (EMBEDDED, "agent", REVIEW)
        }
        host.workers = dict(self._workers)
        self._owner = RandomOwner(host, oracle, rng, hands_on=seed % 10 in (1, 8))
        self._faults = Faults(host, oracle, rng, list(self._workers.values()))
        self._enabled_faults = [fault for fault in FAULTS if rng.random() < 0.5 and fault in faults]

    def _listen(self, notice: Notice) -> None:
        if self._faults.listener_away:
            raise ConnectionError("The listener is away.")
        if notice.kind in _FOR_THE_OWNER:
            self._oracle.told(notice)

    def run_with_faults(self) -> None:
        rng, host = self._rng, self.host
        self._set_fault_rate(rng.choice([0.05, 0.3, 0.6]))
        if "slow_store" in self._enabled_faults:
            self._faults.slow_store()
        host.start()
        command_rate, missions = rng.choice([0.1, 0.3, 0.5]), 0
        for _ in range(STEPS):
            draw, disturbed = rng.random(), False
            if not missions or (draw < 0.12 and missions < MAX_MISSIONS):
                missions += 1
                self._owner.create()
            elif draw < command_rate:
                self._owner.steer()
            elif draw > 0.7 and self._enabled_faults:
                getattr(self._faults, rng.choice(self._enabled_faults))()
                disturbed = True
            host.advance(rng.choice(_PAUSES_S))
            self._inspect(disturbed, compare=rng.random() < 0.1)

    def run_to_the_end(self) -> None:
        host, world = self.host, self.host.store.world
        self._faults.clear()
        self._set_fault_rate(0)
        for _ in range(MAX_QUIET_STEPS):
            host.advance(QUIET_STEP_S)
            self._inspect(disturbed=False, compare=False)
            if not (left := [m for m in world.missions.values() if not m.settled]):
                break
            self._owner.resume_all()
        else:
            raise AssertionError(f"mission {left[0].id} does not end, though the faults have")
        host.advance(QUIET_STEP_S)  # time for the engine to see that the pressure is gone
        self._inspect(disturbed=False, compare=True)
        length = len(host.store.records)
        host.advance(QUIET_STEP_S)
        self._oracle.expect(len(host.store.records) == length, "an idle engine writes")
        self._oracle.expect(not self._oracle.alive, f"workers live on: {list(self._oracle.alive)}")
        for event in (record.event for record in host.store.records):
            stored = event.model_validate_json(event.model_dump_json(exclude_none=True))
            self._oracle.expect(stored == event, f"{event!r} does not survive being stored")
        host.stop()

    def _set_fault_rate(self, share: float) -> None:
        for worker in self._workers.values():
            worker.fault_rate = share

    def _inspect(self, disturbed: bool, compare: bool) -> None:
        host, journal = self.host, self.host.journal
        committed = journal.committed == journal.world.position
        self._oracle.watch_queue(
            host.now, host.loop.time() if committed and not disturbed else None
        )
        if committed and compare:
            self._oracle.compare(journal.world, host.now)
