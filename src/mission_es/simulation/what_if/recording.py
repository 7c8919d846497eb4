"""Sorting a log into what came from outside, and what the engine decided."""

from collections.abc import Sequence

from mission_es.audit.export.incident import Incident
from mission_es.domain import events as e
from mission_es.domain.scheduling import admission
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Node
from mission_es.domain.world import World
from mission_es.simulation.what_if import commands, timing
from mission_es.simulation.what_if.decisions import Decision, decision
from mission_es.simulation.what_if.recorded_attempt import Cue, RecordedAttempt, Situation

IDLE_MS = 60_000
"""Longer stretches in which nothing can happen are skipped."""


class Jump(e.Event):
    """The clock is stepped."""

    by_ms: int


class Crash(e.Event):
    pass


class Look(e.Event):
    """The engine looks at its clocks."""


class Lag(e.Event):
    """From now on, or no longer: a node could run, and the engine has not got round to it."""

    behind: bool


class Recording:
    """From the creation of the incident's mission on. Times count from there."""

    def __init__(self, incident: Incident) -> None:
        self.mission = incident.mission
        log = list(incident.log())
        while isinstance(log[-1].event, e.ResultRead | e.Archived | e.Deleted):
            log.pop()
        start = _start(log, incident.records[0].position)
        self.prologue = log[:start]
        self.cues: list[Cue] = []
        """Those that come at their own time. A worker's are in its take."""
        self.takes: dict[tuple[str, int], RecordedAttempt] = {}
        self.decisions: list[Decision] = []
        self.world = World(self.prologue)
        """At the end of the recording."""
        self.busy_ms = 0
        self._log, self.began_at = log[start:], log[start].at
        self._queue = Queue(self.world)
        self._behind = self._blind = self._stopping = self._recovering = False
        self._commanded_until = self._lag_ms = 0
        self._waiting_before = {node.id for node in self.world.nodes.values() if not node.terminal}
        for node in self.world.nodes.values():
            self._queue.update(node, self.began_at)
            if node.live:
                self._begin_take(node, 0)
        times, jumps = timing.untangle(self._log)
        for index, time in enumerate(times):
            self._between(index, times[index - 1] if index else 0, time, jumps.get(index, 0))
            self._read(index, time)
        # An export has no context from after its mission has ended or paused.
        mission = self.world.missions[self.mission]
        watched = mission.unfinished and not mission.paused
        ended_ms = times[-1] + (max(0, incident.at - log[-1].at) if watched else 0)
        for take in self.takes.values():
            if take.ending is None:
                take.ended_ms = ended_ms
                self.busy_ms = max(self.busy_ms, take.ended_ms - take.began_ms)

    def _between(self, index: int, since: int, time: int, jump: int) -> None:
        record, world = self._log[index], self.world
        before = record.position - 0.9
        if time - since < IDLE_MS or any(
            m.unfinished and not m.paused for m in world.missions.values()
        ):
            self.busy_ms += time - since
        if isinstance(record.event, e.EngineStarted):
            self.cues.append(Cue(since, before, Crash()))
            for node in world.load.holders:
                self._take(node).ended_ms = self._take(node).ended_ms or since
        if jump:  # at the side on which nothing falls due early, and in time for a `Look`
            moment = max(since, time - 1) if jump > 0 else since
            self.cues.append(Cue(moment, before + 0.1, Jump(by_ms=jump)))
            if jump > 0:
                self._blind = True
                self._lag(True, moment, before)
        if not self._behind and (next_up := self._queue.candidate(record.at)):
            outage = world.engine.outages.get(next_up.provider or "")
            due = max(next_up.cooldown_until or 0, outage.until if outage else 0)
            self._lag(True, max(since, time - max(0, record.at - due) - 1), before)

    def _read(self, index: int, time: int) -> None:
        record = self._log[index]
        event, cue = record.event, Cue(time, record.position, record.event)
        if made := decision(record, time):
            self.decisions.append(made)
        if record.stream == e.ENGINE:
            self._read_engine(cue)
        elif index >= self._commanded_until and (
            found := commands.read(self._log, index, self.world)
        ):
            self.cues.append(cue._replace(event=found.command))
            self._commanded_until = index + found.length
        elif isinstance(event, e.Answered | e.Paused):
            self.cues.append(Cue(max(0, time - 1), record.position, Look()))
        elif isinstance(event, e.Reserved) and event.node in self._waiting_before:
            self.cues.append(cue)  # how long it had waited before the replay is not in the log
        for node in self.world.apply(record):
            self._queue.update(node, record.at)
        if isinstance(event, e.AttemptEvent | e.Dispatched | e.Failed):
            self._read_attempt(self.world.nodes[event.node], cue, index)
        self._recovering &= isinstance(event, e.EngineStarted | e.Reclaimed | e.Released | e.Paused)
        self._blind &= not isinstance(event, e.GapObserved)
        if isinstance(event, e.Dispatched | e.Reserved):
            self._lag(False, time, record.position)
        elif self._blind or self._recovering or self._queue.candidate(record.at):
            # A decision of the engine's own may come a moment earlier than it did.
            self._lag(True, time - bool(made), record.position - 0.5)
        elif all(following.at != record.at for following in self._log[index + 1 : index + 2]):
            self._lag(False, time, record.position + 0.5)

    def _lag(self, behind: bool, time: int, position: float) -> None:
        if behind != self._behind:
            self._behind = behind
            self._lag_ms = max(time, self._lag_ms)
            self.cues.append(Cue(self._lag_ms, position, Lag(behind=behind)))

    def _read_engine(self, cue: Cue) -> None:
        match event := cue.event:
            case e.EngineStarted():
                self._stopping, self._recovering, self._behind = False, True, True
                self.cues.append(cue)
            case e.EngineStopped():
                self._stop(cue)
            case e.GateClosed() | e.GateOpened() | e.Narrowed() | e.Resized():
                self.cues.append(cue)
            case e.ProviderRecovered() if event.provider in self.world.engine.outages:
                outage = self.world.engine.outages[event.provider]
                if prober := admission.probing_node(self.world, outage):
                    self._take(self.world.nodes[prober]).during.append(cue)

    def _stop(self, cue: Cue) -> None:
        if not self._stopping:
            self._stopping = True
            self.cues.append(cue._replace(event=e.EngineStopped()))

    def _read_attempt(self, node: Node, cue: Cue, index: int) -> None:
        if isinstance(cue.event, e.Dispatched):
            self._begin_take(node, cue.time_ms)
            for following in self._log[index + 1 : index + 2]:
                if isinstance(following.event, e.GateClosed):
                    self._take(node).closed_gate = following.event
        elif take := self.takes.get((node.id, len(node.attempts))):
            if node.attempts[-1].ending is cue.event:
                self._end_take(take, node, cue, index)
            elif not isinstance(cue.event, e.Failed) and not self._recovering:
                (take.afterwards if take.ending else take.during).append(cue)

    def _begin_take(self, node: Node, time: int) -> None:
        take = RecordedAttempt(time, Situation.of(node), len(node.corrections))
        self.takes[node.id, len(node.attempts)] = take

    def _take(self, node: Node) -> RecordedAttempt:
        return self.takes[node.id, len(node.attempts)]

    def _end_take(self, take: RecordedAttempt, node: Node, cue: Cue, index: int) -> None:
        event = take.ending = node.attempts[-1].ending
        if self._recovering:
            return
        take.ended_ms, take.own_ending = cue.time_ms, not isinstance(event, e.Failed)
        if isinstance(event, e.Reclaimed):
            # Another mission's verdicts come without their clocks, so they are taken as given.
            take.own_ending = event.worker_ended or bool(event.verdict and not event.clocks)
            if event.cause == "restart" and not event.worker_ended:
                self._stop(cue)
            if isinstance(paused := self._log[index - 1].event, e.ProviderPaused):
                backoff_ms = node.mission.limits.backoff_ms(paused.outage.strikes)
                stated = abs(paused.outage.until - self._log[index].at - backoff_ms) > 50
                take.reset_at = paused.outage.until if stated else None
        if take.own_ending:
            take.during.append(cue)


def _start(log: Sequence[e.Record], created: int) -> int:
    """The last moment up to the mission's creation at which no worker is about to end."""
    world, start = World(), None
    for index, record in enumerate(log):
        # The events of one decision share their time.
        between = record.at != world.at or record.position == created
        lingering = any(node.status != "running" for node in world.load.holders)
        if between and world.engine.running and not lingering:
            start = index
        if record.position == created:
            return index if start is None else start
        world.apply(record)
    raise AssertionError("an incident holds its own mission")
