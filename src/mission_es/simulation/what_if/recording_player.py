"""Feeding a recording's inputs to the real engine, on virtual time.

Owners and the machine act at their recorded times. A worker's actions keep their recorded distance
from its dispatch, wherever that now falls. As long as the engine's decisions match the recording,
its admission is delayed as it was then (see `AdmissionDelay`).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush
from itertools import count

from mission_es.domain import events as e
from mission_es.domain.decide import plan
from mission_es.domain.evolve import Touched
from mission_es.domain.quantities import format_duration
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import QUEUED
from mission_es.domain.values import CapacityConfig
from mission_es.domain.world import World
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal
from mission_es.engine.worker import Worker
from mission_es.simulation.host import VirtualHost, log_disabled
from mission_es.simulation.probe import SettableProbe
from mission_es.simulation.settings_override import SettingsOverride
from mission_es.simulation.store import MemoryStore
from mission_es.simulation.what_if.attempt_player import AttemptPlayer, RecordingRunsOut
from mission_es.simulation.what_if.commands import Decide, RecordedCommand
from mission_es.simulation.what_if.decisions import Comparison, Decision, decision
from mission_es.simulation.what_if.inferred_inputs import (
    AdmissionDelay,
    ClockStep,
    Crash,
    TrialOutcome,
    WatchdogTick,
)
from mission_es.simulation.what_if.recorded_attempt import TimedInput, WorkerContext
from mission_es.simulation.what_if.recording import IDLE_MS, Recording

GRACE_MS = 20
"""How much later than in the recording the engine may take a round back."""
MAX_WAIT_AFTER_INPUTS = "32d"
"""How long to run on after the last input. It exceeds a provider's longest pause."""


class RecordingPlayer(Worker):
    """It is the engine's `Playback`, and also stands in for every kind of worker."""

    stop_s = 1e9
    """A worker is abandoned when the recording says so, and never by a timer."""

    def __init__(
        self,
        recording: Recording,
        changes: SettingsOverride,
        comparisons: Sequence[Comparison],
        recorded_waits: bool,
    ) -> None:
        """With `recorded_waits`, a node reserves when the recording says that it had waited long
        enough, and deadlines are checked when they were, for as long as the decisions match.
        """
        self._recorded_waits = recorded_waits
        self.decisions: list[Decision] = []
        self.runs_out: str | None = None
        """Why the replay had to stop early, if it did."""
        self.ended_at = self.ended_ms = 0
        self.refused_commands: list[tuple[int, RecordedCommand, str]] = []
        """The owner's commands that no longer applied: when, which, and the refusal."""
        self.players: list[AttemptPlayer] = []
        self._recording, self._changes, self._comparisons = recording, changes, comparisons
        self._schedule: list[tuple[int, float, int, Callable[[], None]]] = []
        """A heap of the actions to come, by time and then by position in the log."""
        self._order = count()
        self._running: dict[str, AttemptPlayer] = {}
        self._commands_left = 0
        self._rejoining, self._admission_delayed = True, False
        self._awaits_input = False
        self.host = VirtualHost(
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
    def matches_recording(self) -> bool:
        return all(comparison.agrees(self.time_ms) for comparison in self._comparisons)

    def play(self) -> None:
        with log_disabled(), self.host:
            self._start()
            for timed in self._recording.inputs:
                self._at(timed, partial(self._play_input, timed.event))
                self._commands_left += self._is_own_command(timed.event)
            while not self._finished() and (self._schedule or self._run_past_inputs()):
                self._step()
            self.ended_at, self.ended_ms = self.host.now, self.time_ms
            for player in self.players:
                player.exit()

    def _is_own_command(self, event: e.Event) -> bool:
        return isinstance(event, RecordedCommand) and event.mission == self._recording.mission

    def _start(self) -> None:
        prologue = self._recording.prologue
        engine = World(r for r in prologue if r.stream == e.ENGINE).engine
        kinds = {*engine.kinds, *(n.worker.kind for n in self._recording.world.nodes.values())}
        self._start_engine(engine.capacity_config, sorted(kinds), prologue)
        self._rejoining = False
        self.host.store.checks.append(self._on_commit)

    def _start_engine(
        self, config: CapacityConfig, kinds: Sequence[str], prologue: Sequence[e.Record] = ()
    ) -> None:
        """Start an engine, which dispatches nothing until an `AdmissionDelay` ends."""
        self._admission_delayed, self._awaits_input = True, False
        config, supplied = self._changes.capacity_config(config), {"kinds": tuple(kinds)}
        self._history = [
            replace(record, event=record.event.model_copy(update=supplied))
            if isinstance(record.event, e.EngineStarted)
            else record
            for record in prologue
        ]
        self._capacity_config = config
        self.host.workers = dict.fromkeys(kinds, self)
        self.host.start(config)

    # The engine's `Playback`.

    def prepare(self, journal: Journal) -> None:
        self._journal = journal
        for record in self._history:
            journal.record(record.stream, [record.event], record.at)
        # The history has restored the recorded capacity, which the settings may override.
        if journal.world.engine.capacity_config != self._capacity_config:
            journal.record(e.ENGINE, [e.Resized(room=self._capacity_config)])
        journal.observers.append(self._on_dispatch)

    def may_admit(self) -> bool:
        return not (self._admission_delayed or self._awaits_input)

    def _on_dispatch(self, record: e.Record, touched: Touched) -> None:
        """Begin any trial, and admit no more until an input that followed has been played."""
        if not isinstance(event := record.event, e.Dispatched):
            return
        if recorded := self._recording.attempts.get((event.node, event.attempt)):
            self._awaits_input |= recorded.awaits_input and self.matches_recording
            shift_ms = self.time_ms - recorded.began_ms
            for timed in recorded.trial:
                self._at(timed, partial(self._play_input, timed.event), shift_ms)

    def _finished(self) -> bool:
        mission = self.host.store.world.missions.get(self._recording.mission)
        ended = mission and mission.root.terminal and not self._commands_left
        return bool(self.runs_out or ended)

    def _run_past_inputs(self) -> bool:
        """With no input left, let cooldowns and timeouts pass. True if that starts a worker."""
        host = self.host
        if host.running:
            self._delay_admission(False)
            self._hold_timers()
            world, runtime = host.store.world, host.runtime
            paused = (mission := world.missions.get(self._recording.mission)) and mission.paused
            stuck = paused or runtime.dispatcher.claims  # claims of workers that never stop
            host.advance(
                0 if stuck else MAX_WAIT_AFTER_INPUTS,
                lambda: self._schedule or self._finished() or runtime.idle,
            )
        return bool(self._schedule)

    def _step(self) -> None:
        """Let time pass up to the next action, or perform it if it is due."""
        host, first = self.host, self._schedule[0]
        if self._admission_delayed and not self.matches_recording:
            self._delay_admission(False)
        self._hold_timers()
        wait_ms = max(0, first[0] - self.time_ms)
        if wait_ms >= IDLE_MS and host.running and host.runtime.idle:
            host.freeze(wait_ms / 1000)
        elif wait_ms:
            host.advance(
                wait_ms / 1000,
                lambda: (
                    self._schedule[0] is not first
                    or self._finished()
                    or (self._is_held_back and not self.matches_recording)
                ),
            )
        else:
            try:
                heappop(self._schedule)[-1]()
            except RecordingRunsOut as reason:
                self.runs_out = self.runs_out or str(reason)
        host.advance(0)

    @property
    def _is_held_back(self) -> bool:
        host = self.host
        return self._admission_delayed or (host.running and not host.runtime.queue.may_reserve)

    def _hold_timers(self) -> None:
        if self._recorded_waits and self.host.running:
            self.host.runtime.hold_timers(bool(self._schedule) and self.matches_recording)

    def _at(self, timed: TimedInput, action: Callable[[], None], shift_ms: int = 0) -> None:
        heappush(
            self._schedule, (timed.time_ms + shift_ms, timed.position, next(self._order), action)
        )

    # Owners and the machine.

    def _play_input(self, event: e.Event) -> None:
        host, changes = self.host, self._changes
        self._commands_left -= self._is_own_command(event)
        match event:
            case ClockStep():
                host.step_clock(event.by_ms / 1000)
            case Crash():
                host.crash()
                for player in self._running.values():
                    player.exit()
            case e.EngineStarted():
                self._start_engine(event.room, event.kinds)
            case WatchdogTick() | TrialOutcome():
                self._decide(event.mission, event.decide)
            case RecordedCommand() if not host.running:
                self._decide(event.node, event.decide)
            case _ if not host.running:
                pass
            case e.EngineStopped():
                host.stop(wait=False)
            case AdmissionDelay():
                self._delay_admission(event.behind and self.matches_recording)
            case RecordedCommand():
                self._awaits_input &= event.verb != "pause"
                host.run(self._give_command(event))
            case e.Created():
                ours = event.root.id == self._recording.mission
                host.journal.record(event.root.id, [changes.created(event) if ours else event])
                if event.approve_plan and event.plan:
                    host.journal.record(event.root.id, [plan.awaiting_approval(event.root.id)])
            case e.Reserved():
                self._reserve(event)
            case e.GateClosed() | e.GateOpened():
                self._awaits_input = False
                host.journal.record(e.ENGINE, [event])
            case e.Resized():
                host.journal.record(e.ENGINE, [e.Resized(room=changes.capacity_config(event.room))])
            case _:
                host.journal.record(e.ENGINE, [event])

    def _decide(self, id: str, decide: Decide) -> None:
        """Decide about a node at once, even with no engine.

        A real engine takes a while to start and to stop, and decides things meanwhile. A virtual
        one takes no time, so those decisions go straight into its store.
        """
        store, now, is_open = self.host.store, self.host.now, not self._journal.stopped.done()
        if (node := (self._journal.world if is_open else store.world).nodes.get(id)) is None:
            return
        with suppress(Refusal):
            events = decide(node, now)
            if is_open:
                self._journal.record(node.mission.id, events)
                return
            for event in events:
                store.add(node.mission.id, event, now)
                self._on_commit(store.records[-1])

    def _reserve(self, event: e.Reserved) -> None:
        """Take a reservation from the recording, where the replay doesn't measure the wait."""
        world = self._journal.world
        node = world.nodes.get(event.node)
        if not (node and node.status in QUEUED and not node.reserved and self.matches_recording):
            return
        overdue = event.waited_ms >= world.engine.capacity_config.reserve_after_ms
        if event.node in self._recording.waiting_before or (self._recorded_waits and overdue):
            self._journal.record(node.mission.id, [event])

    def _delay_admission(self, behind: bool) -> None:
        self._admission_delayed = behind
        if self.host.running:
            self.host.journal.request_commit()

    async def _give_command(self, command: RecordedCommand) -> None:
        host = self.host
        try:
            node = await host.engine.find(command.node)
            host.journal.record(command.mission, command.decide(node, host.now))
        except Refusal as refusal:
            if self._is_own_command(command):
                self.refused_commands.append((host.now, command, refusal.message))

    # Workers.

    async def reach(self, claim: Claim) -> bool:
        return self._rejoining

    async def run(self, claim: Claim) -> None:
        recording, name = self._recording, f"attempt {claim.number} of node {claim.node.id}"
        recorded = recording.attempts.get((claim.node.id, claim.number))
        if recorded is None or recorded.context != WorkerContext.of(claim.node):
            unlike = f"The recorded {name} was given other children, answers or memories."
            self.runs_out = self.runs_out or (unlike if recorded else f"There is no {name} in it.")
            await self.host.loop.create_future()  # wait until the replay is shut down
            return
        player = AttemptPlayer(claim, recorded, self._journal, recording)
        self._running[claim.node.id] = player
        self.players.append(player)
        shift_ms = 0 if self.matches_recording else self.time_ms - recorded.began_ms
        now = TimedInput(self.time_ms, 0, claim.attempt.dispatch)
        self._at(now, partial(player.check_corrections, recorded.corrections))
        self._schedule_inputs(player, recorded.during, shift_ms)
        if not recorded.own_ending:
            end = now._replace(time_ms=recorded.ended_ms + GRACE_MS)
            self._at(end, partial(self._check_not_past_recording, player), shift_ms)
        await player.live(self.time_ms - recorded.began_ms - shift_ms)

    def _schedule_inputs(
        self, player: AttemptPlayer, inputs: Sequence[TimedInput], shift_ms: int
    ) -> None:
        def act(event: e.Event) -> None:
            if player.alive:
                player.act(event)

        for timed in inputs:
            self._at(timed, partial(act, timed.event), shift_ms)

    def _check_not_past_recording(self, player: AttemptPlayer) -> None:
        """The round is still open where the recorded one was taken back, so the rest is unknown."""
        if player.alive and player.claim.held:
            length = format_duration(player.recorded.ended_ms - player.recorded.began_ms)
            raise RecordingRunsOut(f"It has only the first {length} of {player.name}.")

    def _on_commit(self, record: e.Record) -> Iterator[str]:
        """Compare each decision as it is committed. It is a store check that never objects."""
        if made := decision(record, self.time_ms):
            self.decisions.append(made)
            for comparison in self._comparisons:
                comparison.see(made)
        if isinstance(record.event, e.Ending | e.Failed):
            player = self._running.pop(record.event.node, None)
            if player and player.alive:
                self._on_round_ended(player, record.event)
        return iter(())

    def _on_round_ended(self, player: AttemptPlayer, ending: e.Ending | e.Failed) -> None:
        recorded = player.recorded
        taken = isinstance(ending, e.Reclaimed | e.Failed)
        cut_short = taken and recorded.own_ending and not isinstance(recorded.ending, e.Reclaimed)
        if cut_short or not recorded.afterwards:
            if not self.matches_recording:  # the recording doesn't say how long stopping takes
                player.exit()
        else:
            shift_ms = 0 if self.matches_recording else self.time_ms - recorded.ended_ms
            self._schedule_inputs(player, recorded.afterwards, shift_ms)
