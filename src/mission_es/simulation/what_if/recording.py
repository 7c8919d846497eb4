"""Sorting a log into the inputs from outside the engine, and the engine's decisions."""

from collections.abc import Sequence

from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain.scheduling import admission
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Node
from mission_es.domain.values import NewNode
from mission_es.domain.world import World
from mission_es.simulation.what_if import commands, timing
from mission_es.simulation.what_if.decisions import Decision, decision
from mission_es.simulation.what_if.inferred_inputs import (
    AdmissionDelay,
    ClockStep,
    Crash,
    TrialOutcome,
    WatchdogTick,
)
from mission_es.simulation.what_if.recorded_attempt import (
    RecordedAttempt,
    TimedInput,
    WorkerContext,
)

IDLE_MS = 60_000
"""A replay skips any longer stretch in which nothing can happen."""
_WHILE_STARTING = e.EngineStarted | e.WorkSaved | e.GapObserved | e.ConnectionLost
"""What an engine can record before it has ended its predecessor's workers."""


class Recording:
    """An incident from about the creation of its mission on. Times count from `began_at`."""

    def __init__(self, incident: Incident) -> None:
        self.mission = incident.mission
        log = list(incident.log())
        while isinstance(
            log[-1].event,
            e.ResultRead
            | e.Archived
            | e.Deleted
            | e.Erasing
            | e.Erased
            | e.Landed
            | e.Pushed
            | e.Cleaned,
        ):
            log.pop()
        start = _start(log, incident.records[0].position)
        self.prologue = log[:start]
        """The records before that. They are loaded as they are, and not replayed."""
        self.inputs: list[TimedInput] = []
        """What owners and the machine did. What a worker did is in its `RecordedAttempt`."""
        self.attempts: dict[tuple[str, int], RecordedAttempt] = {}
        """By node id and attempt number."""
        self.new_nodes = {
            child.id: child
            for record in log
            if isinstance(record.event, e.Decomposed)
            for child in record.event.children
            if isinstance(child, NewNode)
        }
        """Workers' children as they were created, before the owner changed any setting."""
        self.decisions: list[Decision] = []
        self.world = World(self.prologue)
        """The state at the end of the recording."""
        self.busy_ms = 0
        """How much time a replay has to go through, leaving out what it can skip."""
        self._log, self.began_at = log[start:], log[start].at
        self._queue = Queue(self.world)
        self._behind = True
        self._in_gap = self._stopping = self._recovering = False
        self._starting: e.EngineStarted | None = None
        """An engine that has the store, and has not yet taken back its predecessor's rounds."""
        self._first_attempts: dict[str, RecordedAttempt] = {}
        """By mission: the attempt that began its trial, if one is running."""
        self._command_position = self._command_ends_at = self._last_delay_ms = 0
        self.waiting_before = {node.id for node in self.world.nodes.values() if not node.terminal}
        """The nodes whose waits may have begun before the replay does."""
        for node in self.world.nodes.values():
            self._queue.update(node, self.began_at)
            if node.live:
                self._begin_attempt(node, 0)
        times, jumps = timing.elapsed_times(log, start)
        for index, time in enumerate(times):
            self._between(index, times[index - 1] if index else 0, time, jumps.get(index, 0))
            self._read(index, time)
        # Rounds that are still open last until the export was made. But once its own mission has
        # ended or paused, an export says no more about the others.
        mission = self.world.missions[self.mission]
        watched = mission.unfinished and not mission.paused
        ended_ms = times[-1] + (max(0, incident.at - log[-1].at) if watched else 0)
        for recorded in self.attempts.values():
            if recorded.ending is None:
                recorded.ended_ms = ended_ms
                self.busy_ms = max(self.busy_ms, recorded.ended_ms - recorded.began_ms)

    def _between(self, index: int, since: int, time: int, jump: int) -> None:
        """Infer the inputs between the record at `index` and the one before it."""
        record, world = self._log[index], self.world
        before = record.position - 0.9
        if time - since < IDLE_MS or any(
            m.unfinished and not m.paused for m in world.missions.values()
        ):
            self.busy_ms += time - since
        if isinstance(record.event, e.EngineStarted):
            self.inputs.append(TimedInput(since, before, Crash()))
            for node in world.load.holders:
                self._latest_attempt(node).ended_ms = self._latest_attempt(node).ended_ms or since
        if not self._behind and (next_up := self._queue.candidate(record.at)):
            outage = world.engine.outages.get(next_up.provider or "")
            due = max(next_up.cooldown_until or 0, outage.until if outage else 0)
            self._delay_admission(True, max(since, time - max(0, record.at - due) - 1), before)
        if jump:
            # A jump forward is played as late as possible and a jump back as early, so that no
            # deadline passes sooner than it did.
            moment = time if jump > 0 else since
            self.inputs.append(TimedInput(moment, before + 0.1, ClockStep(by_ms=jump)))
            if jump > 0:
                self._in_gap = True
                self._delay_admission(True, moment, before)

    def _read(self, index: int, time: int) -> None:
        """Sort the record at `index`, and note whether admission was behind after it."""
        record = self._log[index]
        event, timed = record.event, TimedInput(time, record.position, record.event)
        if self._starting and not _may_precede_recovery(event):
            self.inputs.append(TimedInput(time, record.position - 0.7, self._starting))
            self._starting = None
        if made := decision(record, time):
            self.decisions.append(made)
        if record.stream == e.ENGINE:
            self._read_engine(timed)
        elif isinstance(event, e.TrialEnded | e.Paused) and _is_of_a_trial(event):
            began = self._first_attempts.get(record.stream)
            outcome = timed._replace(event=TrialOutcome(mission=record.stream, event=event))
            (began.trial if began else self.inputs).append(outcome)
        elif index >= self._command_ends_at and (
            found := commands.read(self._log, index, self.world)
        ):
            self.inputs.append(timed._replace(event=found.command))
            self._command_position, self._command_ends_at = record.position, index + found.length
        elif isinstance(event, e.Answered | e.Paused):
            asking = event.node if isinstance(event, e.Answered) else None
            tick = WatchdogTick(mission=record.stream, asking=asking)
            self.inputs.append(timed._replace(event=tick))
        elif isinstance(event, e.Reserved):
            self.inputs.append(timed)
        if isinstance(event, e.Resumed | e.Retried):
            self._first_attempts.pop(record.stream, None)
        for node in self.world.apply(record):
            self._queue.update(node, record.at)
        if isinstance(event, e.AttemptEvent | e.Dispatched | e.Failed):
            self._read_attempt(self.world.nodes[event.node], timed, index)
        self._recovering &= isinstance(event, _WHILE_STARTING | e.Reclaimed | e.Released | e.Paused)
        self._in_gap &= not isinstance(event, e.GapObserved)
        # A reservation that leaves a node to dispatch is not the end of its admission pass: more
        # reservations or a closing gate may follow, and the replay must not dispatch before them.
        if isinstance(event, e.Dispatched) or (
            isinstance(event, e.Reserved) and not self._queue.candidate(record.at)
        ):
            self._delay_admission(False, time, record.position)
            self._last_delay_ms = max(time, self._last_delay_ms)
        elif self._in_gap or self._recovering or self._queue.candidate(record.at):
            # Hold admission from a millisecond before. The replay may make a decision that much
            # sooner, and it runs the timers of a millisecond before that millisecond's inputs.
            # A command is played whole, at the position of its first record.
            cause = self._command_position if index < self._command_ends_at else record.position
            self._delay_admission(True, time - 1, cause - 0.5)
        elif all(following.at != record.at for following in self._log[index + 1 : index + 2]):
            self._delay_admission(False, time, record.position + 0.5)

    def _delay_admission(self, behind: bool, time: int, position: float) -> None:
        if behind != self._behind:
            self._behind = behind
            self._last_delay_ms = max(time, self._last_delay_ms)
            self.inputs.append(
                TimedInput(self._last_delay_ms, position, AdmissionDelay(behind=behind))
            )

    def _read_engine(self, timed: TimedInput) -> None:
        match event := timed.event:
            case e.EngineStarted():
                self._stopping, self._recovering, self._behind = False, True, True
                self._first_attempts.clear()
                # Recovering takes a real engine a while, and it may die meanwhile. A virtual one
                # takes no time, so it is started when the recovery ended, if it ever did.
                if self.world.load.holders:
                    self._starting = event
                else:
                    self.inputs.append(timed)
            case e.EngineStopped():
                self._stop(timed)
            case e.GateClosed() | e.GateOpened() | e.Narrowed() | e.Resized():
                self.inputs.append(timed)
            case e.ProviderRecovered() if event.provider in self.world.engine.outages:
                outage = self.world.engine.outages[event.provider]
                if prober := admission.probing_node(self.world, outage):
                    self._latest_attempt(self.world.nodes[prober]).during.append(timed)

    def _stop(self, timed: TimedInput) -> None:
        if not self._stopping:
            self._stopping = True
            self.inputs.append(timed._replace(event=e.EngineStopped()))

    def _read_attempt(self, node: Node, timed: TimedInput, index: int) -> None:
        if isinstance(timed.event, e.Dispatched):
            self._begin_attempt(node, timed.time_ms)
            self._first_attempts.setdefault(node.mission.id, self._latest_attempt(node))
            for following in self._log[index + 1 : index + 2]:
                paused = isinstance(following.event, e.Paused) and following.event.cause == "budget"
                unseen_budget = paused and commands.read(self._log, index + 1, self.world)
                closed = isinstance(following.event, e.GateClosed)
                self._latest_attempt(node).awaits_input = closed or bool(unseen_budget)
        elif recorded := self.attempts.get((node.id, len(node.attempts))):
            if node.attempts[-1].ending is timed.event:
                self._end_attempt(recorded, node, timed, index)
            elif not isinstance(timed.event, e.Failed) and not self._recovering:
                (recorded.afterwards if recorded.ending else recorded.during).append(timed)

    def _begin_attempt(self, node: Node, time: int) -> None:
        recorded = RecordedAttempt(time, WorkerContext.of(node), len(node.corrections))
        self.attempts[node.id, len(node.attempts)] = recorded

    def _latest_attempt(self, node: Node) -> RecordedAttempt:
        return self.attempts[node.id, len(node.attempts)]

    def _end_attempt(
        self, recorded: RecordedAttempt, node: Node, timed: TimedInput, index: int
    ) -> None:
        event = recorded.ending = node.attempts[-1].ending
        if self._recovering:
            return
        recorded.ended_ms, recorded.own_ending = timed.time_ms, not isinstance(event, e.Failed)
        if isinstance(event, e.Reclaimed):
            # An export has no clocks for other missions, so their verdicts are played as inputs.
            recorded.own_ending = event.worker_ended or bool(event.verdict and not event.clocks)
            if event.cause == "paused" and node.attempts[-1].attached:
                # Nor has it what they spend, which ends an owner's round in a paused mission.
                recorded.own_ending |= node.mission.id != self.mission or bool(node.mission.batch)
            if event.cause == "restart" and not event.worker_ended:
                self._stop(timed)
            if isinstance(paused := self._log[index - 1].event, e.ProviderPaused):
                backoff_ms = node.mission.limits.backoff_ms(paused.outage.strikes)
                stated = abs(paused.outage.until - self._log[index].at - backoff_ms) > 50
                recorded.reset_at = paused.outage.until if stated else None
        if recorded.own_ending:
            recorded.during.append(timed)


def _may_precede_recovery(event: e.Event) -> bool:
    """A starting engine's watchdog may find deadlines passed before the engine has recovered."""
    if isinstance(event, e.Answered | e.Paused):
        return event.by is None
    if isinstance(event, e.Reclaimed):
        return event.cause == "paused"
    return isinstance(event, _WHILE_STARTING)


def _is_of_a_trial(event: e.TrialEnded | e.Paused) -> bool:
    return isinstance(event, e.TrialEnded) or event.cause == "trial"


def _start(log: Sequence[e.Record], created: int) -> int:
    """The index at which the replay starts.

    It is the last one, up to the mission's creation, that lies between two decisions and has no
    worker lingering after its round. The replay can rejoin a running worker, but not a lingering
    one.
    """
    world, start = World(), None
    for index, record in enumerate(log):
        # The events of one decision have the same time, so a new time begins a new decision.
        between = record.at != world.at or record.position == created or not world.missions
        lingering = any(node.status != "running" for node in world.load.holders)
        if between and world.engine.running and not lingering:
            start = index
        if record.position == created:
            return index if start is None else start
        world.apply(record)
    raise AssertionError("an incident holds its own mission")
