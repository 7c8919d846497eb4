"""Playing a recording to the real engine.

Owners and the machine act at their recorded times, and a worker at its recorded times after its
dispatch. For as long as the decisions are the recorded ones, the engine is also made as slow to
dispatch as it was, since what it finds when it looks decides who runs next.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush
from itertools import count

from mission_es.domain import events as e
from mission_es.domain.evolve import Touched
from mission_es.domain.quantities import format_duration
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED
from mission_es.domain.values import CapacityConfig
from mission_es.domain.world import World
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal
from mission_es.engine.worker import Worker
from mission_es.simulation.changes import Changes
from mission_es.simulation.host import Host, quiet
from mission_es.simulation.probe import SettableProbe
from mission_es.simulation.store import MemoryStore
from mission_es.simulation.what_if.attempt_player import AttemptPlayer, RunsOut
from mission_es.simulation.what_if.commands import Command
from mission_es.simulation.what_if.decisions import Comparison, Decision, decision
from mission_es.simulation.what_if.recorded_attempt import Cue, Situation
from mission_es.simulation.what_if.recording import IDLE_MS, Crash, Jump, Lag, Look, Recording

GRACE_MS = 20
"""For the engine to end a round that it ended in the recording."""
EPILOGUE = "32d"
"""The longest that anything may wait after the last cue: more than a provider's longest pause."""


class RecordingPlayer(Worker):
    """It stands in for every kind of worker."""

    stop_s = 1e9

    def __init__(
        self, recording: Recording, changes: Changes, comparisons: Sequence[Comparison]
    ) -> None:
        self.decisions: list[Decision] = []
        self.runs_out: str | None = None
        self.ended_at = self.ended_ms = 0
        self.unheard: list[tuple[int, Command, str]] = []
        """The commands that were refused: when, and why."""
        self.performances: list[AttemptPlayer] = []
        self._recording, self._changes, self._comparisons = recording, changes, comparisons
        self._agenda: list[tuple[int, float, int, Callable[[], None]]] = []
        self._order = count()
        self._running: dict[str, AttemptPlayer] = {}
        self._commands_left = 0
        self._rejoining, self._lagging = True, False
        self._awaits_gate = False
        self.host = Host(
            probe=SettableProbe(stalled_percent=None, has_memory_signal=False),
            store=MemoryStore(checked=False),
            now=recording.began_at,
            started=False,
            playback=self,
        )

    @property
    def time_ms(self) -> int:
        return round(self.host.loop.time() * 1000)

    @property
    def in_step(self) -> bool:
        return all(comparison.agrees(self.time_ms) for comparison in self._comparisons)

    def play(self) -> None:
        with quiet(), self.host:
            self._set_scene()
            for cue in self._recording.cues:
                self._at(cue, partial(self._follow, cue.event))
                self._commands_left += self._is_ours(cue.event)
            while not self._over() and (self._agenda or self._drift()):
                self._step()
            self.ended_at, self.ended_ms = self.host.now, self.time_ms
            for performance in self.performances:
                performance.leave()

    def _is_ours(self, event: e.Event) -> bool:
        return isinstance(event, Command) and event.mission == self._recording.mission

    def _set_scene(self) -> None:
        prologue = self._recording.prologue
        engine = World(r for r in prologue if r.stream == e.ENGINE).engine
        kinds = {*engine.kinds, *(n.worker.kind for n in self._recording.world.nodes.values())}
        self._boot(engine.capacity_config, sorted(kinds), prologue)
        self._rejoining = False
        self.host.store.checks.append(self._see)
        self._at(Cue(0, 0, Lag(behind=False)), partial(self._lag, False))

    def _boot(
        self, room: CapacityConfig, kinds: Sequence[str], prologue: Sequence[e.Record] = ()
    ) -> None:
        """Start an engine, which dispatches nothing until a `Lag` cue lets it."""
        self._lagging, self._awaits_gate = True, False
        room, supplied = self._changes.room(room), {"kinds": tuple(kinds)}
        self._history = [
            replace(record, event=record.event.model_copy(update=supplied))
            if isinstance(record.event, e.EngineStarted)
            else record
            for record in prologue
        ]
        self._room = room
        self.host.workers = dict.fromkeys(kinds, self)
        self.host.start(room)

    # The engine's `Playback`.

    def prepare(self, journal: Journal) -> None:
        self._journal = journal
        for record in self._history:
            journal.record(record.stream, [record.event], record.at)
        if (
            journal.world.engine.capacity_config != self._room
        ):  # the history has the recorded capacity
            journal.record(e.ENGINE, [e.Resized(room=self._room)])
        journal.observers.append(self._expect_gate)

    def may_admit(self) -> bool:
        return not (self._lagging or self._awaits_gate)

    def _expect_gate(self, record: e.Record, touched: Touched) -> None:
        """If a recorded dispatch closed the memory gate, admit no more until that cue is played."""
        if isinstance(event := record.event, e.Dispatched) and self.in_step:
            take = self._recording.takes.get((event.node, event.attempt))
            if take and take.closed_gate:
                self._awaits_gate = True

    def _over(self) -> bool:
        mission = self.host.store.world.missions.get(self._recording.mission)
        ended = mission and mission.root.terminal and not self._commands_left
        return bool(self.runs_out or ended)

    def _drift(self) -> bool:
        """With no cue left, let the engine do what time alone brings. True if that starts work."""
        host = self.host
        if host.running:
            self._lag(False)
            world, runtime = host.store.world, host.runtime
            paused = (mission := world.missions.get(self._recording.mission)) and mission.paused
            stuck = paused or runtime.dispatcher.claims  # of workers that never stopped
            host.advance(
                0 if stuck else EPILOGUE, lambda: self._agenda or self._over() or runtime.idle
            )
        return bool(self._agenda)

    def _step(self) -> None:
        host, first = self.host, self._agenda[0]
        if self._lagging and not self.in_step:
            self._lag(False)
        wait_ms = max(0, first[0] - self.time_ms)
        if wait_ms >= IDLE_MS and host.running and host.runtime.idle:
            host.freeze(wait_ms / 1000)
        elif wait_ms:
            host.advance(
                wait_ms / 1000,
                lambda: (
                    self._agenda[0] is not first
                    or self._over()
                    or (self._lagging and not self.in_step)
                ),
            )
        else:
            try:
                heappop(self._agenda)[-1]()
            except RunsOut as reason:
                self.runs_out = self.runs_out or str(reason)
        host.advance(0)

    def _at(self, cue: Cue, action: Callable[[], None], shift_ms: int = 0) -> None:
        heappush(self._agenda, (cue.time_ms + shift_ms, cue.position, next(self._order), action))

    # Owners and the machine.

    def _follow(self, event: e.Event) -> None:
        host, changes = self.host, self._changes
        self._commands_left -= self._is_ours(event)
        match event:
            case Jump():
                host.step_clock(event.by_ms / 1000)
            case Crash():
                host.crash()
                for performance in self._running.values():
                    performance.leave()
            case e.EngineStarted():
                self._boot(event.room, event.kinds)
            case _ if not host.running:
                pass
            case e.EngineStopped():
                host.stop(wait=False)
            case Lag():
                self._lag(event.behind and self.in_step)
            case Look():
                host.runtime.look()
            case Command():
                host.run(self._give(event))
            case e.Created():
                ours = event.root.id == self._recording.mission
                host.journal.record(event.root.id, [changes.created(event) if ours else event])
            case e.Reserved():
                node = host.journal.world.nodes.get(event.node)
                if node and node.status in QUEUED and not node.reserved and self.in_step:
                    host.journal.record(node.mission.id, [event])
            case e.GateClosed() | e.GateOpened():
                self._awaits_gate = False
                host.journal.record(e.ENGINE, [event])
            case e.Resized():
                host.journal.record(e.ENGINE, [e.Resized(room=changes.room(event.room))])
            case _:
                host.journal.record(e.ENGINE, [event])

    def _lag(self, behind: bool) -> None:
        self._lagging = behind
        if self.host.running:
            self.host.journal.nudge()

    async def _give(self, command: Command) -> None:
        host = self.host
        try:
            node = await host.engine.find(command.node)
            host.journal.record(command.mission, command.decide(node, host.now))
        except Refusal as refusal:
            if self._is_ours(command):
                self.unheard.append((host.now, command, refusal.message))

    # Workers.

    async def reach(self, claim: Claim) -> bool:
        return self._rejoining

    async def run(self, claim: Claim) -> None:
        recording, name = self._recording, f"attempt {claim.number} of node {claim.node.id}"
        take = recording.takes.get((claim.node.id, claim.number))
        if take is None or take.situation != Situation.of(claim.node):
            unlike = f"The recorded {name} was given other children, answers or memories."
            self.runs_out = self.runs_out or (unlike if take else f"There is no {name} in it.")
            await self.host.loop.create_future()  # the play is over
            return
        performance = AttemptPlayer(claim, take, self._journal, recording.world.nodes)
        self._running[claim.node.id] = performance
        self.performances.append(performance)
        shift_ms = 0 if self.in_step else self.time_ms - take.began_ms
        now = Cue(self.time_ms, 0, claim.attempt.dispatch)
        self._at(now, partial(performance.check_corrections, take.corrections))
        self._perform(performance, take.during, shift_ms)
        if not take.own_ending:
            end = now._replace(time_ms=take.ended_ms + GRACE_MS)
            self._at(end, partial(self._outlast, performance), shift_ms)
        await performance.live(self.time_ms - take.began_ms - shift_ms)

    def _perform(self, performance: AttemptPlayer, cues: Sequence[Cue], shift_ms: int) -> None:
        def act(event: e.Event) -> None:
            if performance.alive:
                performance.act(event)

        for cue in cues:
            self._at(cue, partial(act, cue.event), shift_ms)

    def _outlast(self, performance: AttemptPlayer) -> None:
        if performance.alive and performance.claim.held:
            length = format_duration(performance.take.ended_ms - performance.take.began_ms)
            raise RunsOut(f"It has only the first {length} of {performance.name}.")

    def _see(self, record: e.Record) -> Iterator[str]:
        if made := decision(record, self.time_ms):
            self.decisions.append(made)
            for comparison in self._comparisons:
                comparison.see(made)
        if isinstance(record.event, e.Ending | e.Failed):
            performance = self._running.pop(record.event.node, None)
            if performance and performance.alive:
                self._wind_down(performance, record.event)
        return iter(())

    def _wind_down(self, performance: AttemptPlayer, ending: e.Ending | e.Failed) -> None:
        take = performance.take
        taken = isinstance(ending, e.Reclaimed | e.Failed)
        cut_short = taken and take.own_ending and not isinstance(take.ending, e.Reclaimed)
        if cut_short or not take.afterwards:
            if not self.in_step:  # how long it would take to stop is not recorded
                performance.leave()
        else:
            shift_ms = 0 if self.in_step else self.time_ms - take.ended_ms
            self._perform(performance, take.afterwards, shift_ms)
