"""Starting the worker of each dispatch, recording how it ended, and stopping it after its round."""

import asyncio
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from mission_es.domain import events as e
from mission_es.domain.decide import providers, recovery, work
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import GiveUp, Split
from mission_es.domain.state import Node
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim, EnvironmentSource, decomposition_events
from mission_es.engine.journal import log
from mission_es.engine.services import Services
from mission_es.engine.worker import Returned, Setback, Worker
from mission_es.engine.worker_task import WorkerTask


class Dispatcher:
    def __init__(
        self,
        services: Services,
        workers: Mapping[str, Worker],
        environment: EnvironmentSource,
    ) -> None:
        self.claims: dict[Node, Claim] = {}
        """One for each worker that has been dispatched and has not ended."""
        self._services, self._journal = services, services.journal
        self._workers, self._environment = workers, environment
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[Node, WorkerTask] = {}
        self._journal.stopped.add_done_callback(lambda _: self._cancel_all())

    def claim(self, token: str) -> Claim:
        """The claim that a worker's bearer token stands for."""
        id, number = self._services.tokens.verify(token)
        node = self._journal.world.nodes.get(id)
        claim = self.claims.get(node) if node else None
        if claim is None or claim.number != number:
            raise Refusal("not-owner", f"This claim no longer holds node {id}; stop here.")
        return claim

    # A worker's life.

    def spent_claim(self, node: Node) -> Claim:
        """The claim of a node's last round. It has no authority left, but checks can run on it."""
        return Claim(self._services, node, self._environment)

    def start_after_commit(self, node: Node) -> None:
        """The node's `Dispatched` event has just been recorded."""
        task = self._add(Claim(self._services, node, self._environment))
        self._services.memory.expect(task.claim.attempt, task.worker.memory)
        self._journal.after_commit(partial(self._start, task))

    def _add(self, claim: Claim) -> WorkerTask:
        self.claims[claim.node] = claim
        task = self._tasks[claim.node] = WorkerTask(claim, self._workers[claim.kind], self._abandon)
        return task

    def _start(self, task: WorkerTask) -> None:
        claim = task.claim
        if claim.held:
            claim.liveness.restart()
            task.start(self._loop, self._run(task.worker, claim))
        else:  # the round was ended, by a cancel for instance, while its dispatch was in flight
            self._end(claim, recovery.release(claim.node, claim.number))

    async def _run(self, worker: Worker, claim: Claim) -> None:
        try:
            returned = await worker.run(claim)
            events = await self._events_for_return(claim, returned) if claim.held else []
        except Setback as setback:
            events = self._events_for_setback(claim, setback)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if not claim.held and not isinstance(error, Refusal | asyncio.CancelledError):
                log.warning(
                    "The worker of node %s ended on an error.", claim.node.id, exc_info=True
                )
            events = self._events_for_setback(claim, Setback("vanished", evidence_of(error)))
        self._end(claim, events or recovery.release(claim.node, claim.number))

    async def _events_for_return(self, claim: Claim, returned: Returned) -> list[e.Event]:
        node, number = claim.node, claim.number
        if node.provider and returned is not None:
            claim.progress()  # an answer shows that its provider works, which ends an outage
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

    def _events_for_setback(self, claim: Claim, setback: Setback) -> list[e.Event]:
        """A provider's outage belongs to the engine's stream, and is recorded here."""
        journal = self._journal
        if not claim.held or journal.stopped.done():
            return []
        now, evidence = journal.now(), setback.evidence
        if setback.outage:
            reset_at = round(setback.reset_at * 1000) if setback.reset_at else None
            detail = (evidence and evidence.error) or ""
            engine = journal.world.engine
            pause = providers.pause(engine, claim.node, setback.outage, detail, reset_at, now)
            journal.record(e.ENGINE, pause)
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

    def _end(self, claim: Claim, events: list[e.Event]) -> None:
        del self.claims[claim.node]
        self._tasks.pop(claim.node).end()
        self._services.memory.forget(claim.attempt)
        self._services.signal(claim.node, *events)

    # Stopping a worker.

    def stop_worker_if_round_is_over(self, node: Node) -> None:
        """An event has changed the node. The stop itself waits for that event's commit."""
        task = self._tasks.get(node)
        if task is None or task.claim.held:
            return
        paused = node.mission.paused
        if task.phase == "running" or (task.phase == "stopping" and paused):
            # A worker that ended its own round gets `linger_s` to exit, unless its mission pauses.
            taken_back = isinstance(task.claim.attempt.ending, e.Reclaimed | e.Failed)
            grace_s = 0 if taken_back or paused else task.worker.linger_s
            task.begin_stopping()
            self._journal.after_commit(partial(task.cancel_after, grace_s))

    def _cancel_all(self) -> None:
        for task in self._tasks.values():
            task.cancel_after(0)

    def _abandon(self, claim: Claim) -> None:
        self._services.signal(claim.node, *recovery.abandon(claim.node, claim.number))

    # The engine's start and stop.

    async def recover(self, crashed: bool) -> None:
        """Rejoin the workers of an earlier engine, or end them and take their rounds back."""
        journal = self._journal
        holders = journal.world.load.holders
        lost: dict[str, list[Claim]] = {}
        for claim in [Claim(self._services, node, self._environment) for node in holders]:
            worker = self._workers.get(claim.kind)
            if worker and claim.held and await worker.reach(claim):
                claim.rejoined = True
                self._start(self._add(claim))
            else:
                lost.setdefault(claim.kind, []).append(claim)
        for kind, claims in lost.items():
            if kind in self._workers:
                await self._workers[kind].clear(claims)
        for claim in (claim for claims in lost.values() for claim in claims):
            node, number, now = claim.node, claim.number, journal.now()
            events = recovery.reclaim(node, number, "restart", now, ended=True, crashed=crashed)
            journal.record(claim.mission.id, events or recovery.release(node, number))

    async def shut_down(self, linger_s: float) -> None:
        """Take every round back at no charge, and wait for the workers to end.

        A worker that had ended its round by itself gets `linger_s` before it is cancelled too.
        """
        for task in list(self._tasks.values()):
            claim = task.claim
            if claim.held:
                with suppress(Refusal):
                    events = recovery.reclaim(claim.node, claim.number, "restart", 0)
                    self._journal.record(claim.mission.id, events)
                task.cancel_after(0)
        stop_s = max((t.worker.stop_s for t in self._tasks.values() if t.task), default=0)
        for timeout_s in (linger_s, stop_s):
            tasks = self._tasks.values()
            if running := [t.task for t in tasks if t.task and not t.claim.attempt.abandoned]:
                await asyncio.wait(running, timeout=timeout_s)
            self._cancel_all()


def evidence_of(error: BaseException) -> Evidence:
    return Evidence(
        error="".join(traceback.format_exception_only(error)).strip(),
        output="".join(traceback.format_exception(error)),
        out_of_memory=isinstance(error, MemoryError) or None,
    )
