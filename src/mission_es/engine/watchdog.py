"""The engine's one timer, for all that the passing of time decides.

On each tick it records any gap, takes back the rounds that have stalled or hung, enforces the
deadlines of questions and missions, reads the pressure, and lets admission run again.
"""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Literal

from mission_es.domain import events as e
from mission_es.domain.decide import budget, liveness, providers, work
from mission_es.domain.evolve import Touched
from mission_es.domain.scheduling import measures
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Mission, Node
from mission_es.engine.claim import Claim
from mission_es.engine.notifier import Notifier
from mission_es.engine.ports import Probe, WorkerProbe, or_unknown
from mission_es.engine.services import Services

MAX_REST_MS = 5_000
"""The longest time between two ticks."""
GATE_POLL_MS = 500
TICKS_PER_WINDOW = 10
"""The fewest ticks in a stale window.

If the engine freezes, the time up to the tick that was due still counts against its workers. This
keeps that to a tenth of their window.
"""
NOTABLE_GAP_MS = 1_000
"""A shorter gap is not recorded."""
VERDICT_DELAY_S = 0.01
"""The time between a verdict and its reclaim, in which output waiting in a pipe is read."""


class Watchdog:
    def __init__(
        self,
        services: Services,
        queue: Queue,
        claims: Mapping[Node, Claim],
        notifier: Notifier,
        probe: Probe,
    ) -> None:
        self._queue, self._claims, self._notifier, self._probe = queue, claims, notifier, probe
        self._journal, self._observed_clock = services.journal, services.observed_clock
        self._worker_probe = probe if isinstance(probe, WorkerProbe) else None
        self._loop = asyncio.get_running_loop()
        self._with_deadlines = {
            m.id: m for m in self._journal.world.missions.values() if self._next_deadline(m)
        }
        """The missions with a time limit or an open question."""
        self.enforces_deadlines = True
        """A replay turns this off between the ticks that its recording has."""
        self._pressure = measures.SampleWindow()
        self._last_tick = self._journal.now(), self._observed_clock.now()
        self._gap_cause: Literal["clock", "store"] = "clock"
        self._timer: asyncio.TimerHandle | None = None
        self._next_ms = 0
        self._shortest_window_ms = TICKS_PER_WINDOW * MAX_REST_MS
        self.tick_soon()

    def tick_soon(self) -> None:
        self._tick_within(0)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def on_event(self, record: e.Record, touched: Touched) -> None:
        kind = type(record.event)
        if kind is e.Dispatched:
            limits = touched[0].mission.limits
            window_ms = min(limits.stale_after_ms, limits.round_limit_ms)
            if window_ms < self._shortest_window_ms:
                self._shortest_window_ms = window_ms
                self._tick_within(window_ms // TICKS_PER_WINDOW)
        elif kind is e.ProviderPaused:
            self.tick_soon()
        elif kind in (e.Created, e.Resumed, e.Retried, e.Asked):
            mission = touched[0].mission
            if due := self._next_deadline(mission):
                self._with_deadlines[mission.id] = mission
                self._tick_within(due - self._journal.now())

    def schedule_for_queue(self) -> None:
        """Tick when a cooldown or an outage ends, and regularly while the memory gate is closed."""
        now = self._journal.now()
        if (due := self._queue.due(now)) is not None:
            self._tick_within(due - now)
        if self._journal.world.engine.gate:
            self._tick_within(GATE_POLL_MS)

    def _tick_within(self, delay_ms: int) -> None:
        """Make sure that the next tick comes within this delay."""
        delay_ms = max(1, min(delay_ms, MAX_REST_MS))
        at_ms = self._observed_clock.loop_ms() + delay_ms
        if self._timer is None or at_ms < self._next_ms:
            self.stop()
            self._next_ms, self._timer = at_ms, self._loop.call_later(delay_ms / 1000, self._tick)
            if not self._journal.stalled:
                self._observed_clock.expect(delay_ms)

    def _tick(self) -> None:
        self._timer = None
        journal = self._journal
        if journal.stopped.done():
            return
        if journal.stalled:
            self._gap_cause = "store"
            self._tick_within(GATE_POLL_MS)
            return
        try:
            self.record_gap()
            self._tick_within(min(self._judge(), self._enforce_deadlines()))
            self._read_pressure()
            self._read_worker_usage()
            self._report_outages()
            self._notifier.report_deferrals(self._queue)
            if self._queue.entries:
                journal.request_commit()
        except Exception as error:
            journal.crash(error)

    def record_gap(self) -> None:
        """Record any difference between wall-clock and observed time since the last tick."""
        (wall_before, observed_before), cause = self._last_tick, self._gap_cause
        self._last_tick, self._gap_cause = (
            (self._journal.now(), self._observed_clock.now()),
            "clock",
        )
        gap_ms = (self._last_tick[0] - wall_before) - (self._last_tick[1] - observed_before)
        if abs(gap_ms) >= NOTABLE_GAP_MS and self._time_matters():
            self._journal.record(e.ENGINE, [e.GapObserved(gap_ms=gap_ms, cause=cause)])

    def _time_matters(self) -> bool:
        queued = (node for node in self._queue.entries if not node.mission.paused)
        return bool(self._claims or self._with_deadlines or any(queued))

    def _judge(self) -> int:
        """Find the rounds that have timed out, and return the delay to the next tick."""
        now, window_ms, soonest_ms = (
            self._observed_clock.now(),
            TICKS_PER_WINDOW * MAX_REST_MS,
            MAX_REST_MS,
        )
        for node, claim in self._claims.items():
            if not claim.held:
                continue
            window_ms = min(window_ms, node.mission.limits.stale_after_ms, node.longest_round_ms)
            if finding := liveness.judge(node, claim.liveness.clocks, now):
                self._loop.call_later(VERDICT_DELAY_S, self._enforce, claim, finding)
            else:
                soonest_ms = min(soonest_ms, claim.liveness.clocks.next_check(node, now) - now)
        self._shortest_window_ms = window_ms
        return min(soonest_ms, window_ms // TICKS_PER_WINDOW)

    def _enforce(self, claim: Claim, finding: liveness.TimeoutFinding) -> None:
        if claim.held and not self._journal.stopped.done():
            evidence = claim.liveness.evidence()
            now = self._journal.now()
            events = liveness.enforce(claim.node, finding, claim.liveness.clocks, now, evidence)
            self._journal.record(claim.mission.id, events)

    def _enforce_deadlines(self) -> int:
        """Time out questions and pause missions that are due. Returns the delay to the next one."""
        now, soonest_ms = self._journal.now(), MAX_REST_MS
        for mission in list(self._with_deadlines.values()) if self.enforces_deadlines else ():
            self._journal.record(mission.id, budget.enforce(mission, now))
            for id in sorted(mission.asking):
                self._journal.record(mission.id, work.time_out(mission.nodes[id], now))
            if due := self._next_deadline(mission):
                soonest_ms = min(soonest_ms, due - now)
            else:
                del self._with_deadlines[mission.id]
        return soonest_ms

    def _next_deadline(self, mission: Mission) -> int | None:
        if mission.paused or mission.root.terminal:
            return None
        times = (budget.due(mission), *(mission.nodes[id].answer_by for id in mission.asking))
        return min(filter(None, times), default=None)

    def _report_outages(self) -> None:
        engine = self._journal.world.engine
        if any(map(providers.is_worth_reporting, engine.outages.values())):
            on_fallback = (
                n for n, claim in self._claims.items() if claim.attempt.dispatch.fallback
            )
            for node in [*self._queue.entries, *on_fallback]:
                self._journal.record(node.mission.id, providers.report(engine, node))

    def _read_worker_usage(self) -> None:
        if (probe := self._worker_probe) is None:
            return
        for node, claim in list(self._claims.items()):
            if usage := or_unknown(partial(probe.worker_usage, node.id, claim.attempt.pid)):
                claim.builtin.measured(*usage, by_probe=True)

    def _read_pressure(self) -> None:
        engine = self._journal.world.engine
        wanted = self._claims or engine.share < 1
        pressure = or_unknown(self._probe.pressure) if wanted else None
        events = measures.narrow(engine, self._pressure, pressure, self._observed_clock.now())
        self._journal.record(e.ENGINE, events)
