"""Starting workers for what admission lets through, and stopping those whose round is over."""

import asyncio
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from mission_es.domain import budget
from mission_es.domain import events as e
from mission_es.domain.decide import providers, recovery, work
from mission_es.domain.evolve import Touched
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import GiveUp, Split
from mission_es.domain.scheduling import admission, measures
from mission_es.domain.scheduling.queue import Queue
from mission_es.domain.state import Node
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim, EnvironmentSource, decomposition_events
from mission_es.engine.ids import IdPool
from mission_es.engine.journal import Journal, log
from mission_es.engine.memory import MemoryGauge
from mission_es.engine.ports import Probe
from mission_es.engine.services import Services
from mission_es.engine.timeline import Timeline
from mission_es.engine.tokens import ClaimTokens
from mission_es.engine.waiters import Waiters
from mission_es.engine.worker import Returned, Setback, Worker


class Dispatcher:
    def __init__(
        self,
        journal: Journal,
        workers: Mapping[str, Worker],
        probe: Probe,
        ids: IdPool,
        worker_environment: EnvironmentSource,
    ) -> None:
        self.journal, self.workers, self.ids, self.worker_environment = (
            journal,
            workers,
            ids,
            worker_environment,
        )
        self.timeline = Timeline()
        self.memory = MemoryGauge(probe, self.timeline)
        self.tokens = ClaimTokens()
        self.waiters = Waiters(journal)
        self._services = Services(
            journal, self.timeline, ids, self.tokens, self.memory, self.waiters
        )
        self.queue = Queue(journal.world)
        self.claims: dict[Node, Claim] = {}
        """One for each live worker."""
        self.admitting = False
        self._gated = probe.has_memory_signal
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[Claim, asyncio.Task[None]] = {}
        self._stops: dict[Claim, asyncio.TimerHandle | None] = {}
        self._cancelled: set[Claim] = set()
        journal.observers.append(self._observe)
        journal.before_commit.append(self._admit)
        journal.stopped.add_done_callback(lambda _: self._cancel_all())

    def claim(self, token: str) -> Claim:
        id, number = self.tokens.verify(token)
        node = self.journal.world.nodes.get(id)
        claim = self.claims.get(node) if node else None
        if claim is None or claim.number != number:
            raise Refusal("not-owner", f"This claim no longer holds node {id}; stop here.")
        return claim

    async def recover(self, crashed: bool) -> None:
        """Rejoin the workers of an earlier engine, or end them and take their rounds back."""
        journal = self.journal
        lost: dict[str, list[Claim]] = {}
        for claim in [
            Claim(self._services, node, self.worker_environment)
            for node in journal.world.load.holders
        ]:
            worker = self.workers.get(claim.kind)
            if worker and claim.held and await worker.reach(claim):
                claim.rejoined = True
                self.claims[claim.node] = claim
                self._start(claim)
            else:
                lost.setdefault(claim.kind, []).append(claim)
        for kind, claims in lost.items():
            if kind in self.workers:
                await self.workers[kind].clear(claims)
        for claim in (claim for claims in lost.values() for claim in claims):
            node, number, now = claim.node, claim.number, journal.now()
            events = recovery.reclaim(node, number, "restart", now, ended=True, crashed=crashed)
            journal.record(claim.mission.id, events or recovery.release(node, number))
        for node in journal.world.nodes.values():
            self.queue.update(node, journal.now())
        self.admitting = True
        journal.nudge()

    async def shut_down(self, linger_s: float) -> None:
        """Take every round back at no charge, and wait for the workers to end."""
        self.admitting = False
        for claim in list(self.claims.values()):
            if claim.held:
                with suppress(Refusal):
                    events = recovery.reclaim(claim.node, claim.number, "restart", 0)
                    self.journal.record(claim.mission.id, events)
                self._stop_after(claim, 0)
        for patience_s in (
            linger_s,
            max((self.workers[c.kind].stop_s for c in self._tasks), default=0),
        ):
            if tasks := [
                task for claim, task in self._tasks.items() if not claim.attempt.abandoned
            ]:
                await asyncio.wait(tasks, timeout=patience_s)
            self._cancel_all()

    # Admission.

    def _admit(self) -> None:
        if not self.admitting:
            return
        journal, queue, world = self.journal, self.queue, self.journal.world
        now = journal.now()
        if world.machine.gate:
            self._read_memory(now)
        for node, reserved in queue.overdue(now):
            journal.record(node.mission.id, [reserved], now)
        while (next_up := queue.candidate(now)) and self._read_memory(now):
            if spent := budget.enforce(next_up.mission, now):
                journal.record(next_up.mission.id, spent, now)
            else:
                self._dispatch(next_up, now)
        queue.settle(now)

    def _read_memory(self, now: int) -> bool:
        """Whether the memory gate is open."""
        machine = self.journal.world.machine
        if self._gated and machine.room.memory_floor:
            self.journal.record(e.ENGINE, measures.gate(machine, self.memory.free()), now)
        return machine.gate is None

    def _dispatch(self, node: Node, now: int) -> None:
        events = admission.dispatch(self.journal.world, node, now, self.queue.waited(node, now))
        self.journal.record(node.mission.id, events, now)
        claim = self.claims[node] = Claim(self._services, node, self.worker_environment)
        self.memory.expect(claim.attempt, self.workers[claim.kind].memory)
        self.journal.after_commit(partial(self._start, claim))

    # A worker's life.

    def _start(self, claim: Claim) -> None:
        if claim.held:
            claim.liveness.restart()
            self._tasks[claim] = self._loop.create_task(self._run(claim))
        else:
            self._ended(claim, recovery.release(claim.node, claim.number))

    async def _run(self, claim: Claim) -> None:
        try:
            returned = await self.workers[claim.kind].run(claim)
            events = await self._accept(claim, returned) if claim.held else []
        except Setback as setback:
            events = self._take_back(claim, setback)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if not claim.held and not isinstance(error, Refusal | asyncio.CancelledError):
                log.warning(
                    "The worker of node %s ended on an error.", claim.node.id, exc_info=True
                )
            events = self._take_back(claim, Setback("vanished", evidence_of(error)))
        self._ended(claim, events or recovery.release(claim.node, claim.number))

    async def _accept(self, claim: Claim, returned: Returned) -> list[e.Event]:
        node, number = claim.node, claim.number
        if node.provider and returned is not None:
            claim.progress()
        if isinstance(returned, str):
            return work.submit(node, number, returned, True, claim.liveness.snapshot())
        if isinstance(returned, Split):
            return await decomposition_events(
                claim, self._services, returned.children, returned.analysis or "", ended=True
            )
        if isinstance(returned, GiveUp):
            return work.give_up(node, number, returned.reason, True, claim.liveness.snapshot())
        error = f"The worker returned {type(returned).__name__}, not text, a Split or a GiveUp."
        raise Setback("vanished", Evidence(error=error))

    def _take_back(self, claim: Claim, setback: Setback) -> list[e.Event]:
        if not claim.held or self.journal.stopped.done():
            return []
        now, evidence = self.journal.now(), setback.evidence
        if setback.outage:
            reset_at = round(setback.reset_at * 1000) if setback.reset_at else None
            detail = (evidence and evidence.error) or ""
            machine = self.journal.world.machine
            pause = providers.pause(machine, claim.node, setback.outage, detail, reset_at, now)
            self.journal.record(e.ENGINE, pause)
        return recovery.reclaim(
            claim.node,
            claim.number,
            setback.cause,
            now,
            ended=True,
            evidence=evidence,
            clocks=claim.liveness.snapshot(),
            outage=setback.outage,
            crashed=setback.cause == "restart",
        )

    def _ended(self, claim: Claim, events: list[e.Event]) -> None:
        del self.claims[claim.node]
        self._tasks.pop(claim, None)
        self._cancelled.discard(claim)
        self.memory.forget(claim.attempt)
        if timer := self._stops.pop(claim, None):
            timer.cancel()
        if not self.journal.stopped.done():
            self.journal.record(claim.mission.id, events)

    # Stopping.

    def _observe(self, record: e.Record, touched: Touched) -> None:
        for node in touched:
            self.queue.update(node, record.at)
            claim = self.claims.get(node)
            if claim is None:
                continue
            if not claim.held and (claim not in self._stops or node.mission.paused):
                # A worker that ended its own round gets time to say goodbye, but not on a pause.
                taken = isinstance(claim.attempt.ending, e.Reclaimed | e.Failed)
                grace_s = 0 if taken or node.mission.paused else self.workers[claim.kind].linger_s
                self._stops.setdefault(claim, None)
                self.journal.after_commit(partial(self._stop_after, claim, grace_s))

    def _stop_after(self, claim: Claim, delay_s: float) -> None:
        if claim in self._tasks and claim not in self._cancelled:
            self._set_timer(claim, delay_s, self._cancel)

    def _cancel(self, claim: Claim) -> None:
        if claim not in self._cancelled:
            self._cancelled.add(claim)
            self._tasks[claim].cancel()
            self._set_timer(claim, self.workers[claim.kind].stop_s, self._abandon)

    def _cancel_all(self) -> None:
        for claim in list(self._tasks):
            self._stop_after(claim, 0)

    def _abandon(self, claim: Claim) -> None:
        if not self.journal.stopped.done():
            self.journal.record(claim.mission.id, recovery.abandon(claim.node, claim.number))

    def _set_timer(self, claim: Claim, delay_s: float, action: Callable[[Claim], None]) -> None:
        if earlier := self._stops.get(claim):
            earlier.cancel()
        self._stops[claim] = self._loop.call_later(delay_s, action, claim)


def evidence_of(error: BaseException) -> Evidence:
    return Evidence(
        error="".join(traceback.format_exception_only(error)).strip(),
        output="".join(traceback.format_exception(error)),
        out_of_memory=isinstance(error, MemoryError) or None,
    )
