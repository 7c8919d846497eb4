"""Playing one recorded attempt to the engine, as the worker of one claim."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mission_es.domain import events as e
from mission_es.domain.decide import decomposition, recovery, review, work
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import Node
from mission_es.domain.values import NewNode, Reuse
from mission_es.engine.claim import Claim
from mission_es.engine.journal import Journal
from mission_es.engine.worker import Setback
from mission_es.simulation.what_if.recorded_attempt import LivenessSignals, RecordedAttempt
from mission_es.simulation.what_if.recording import Recording


class RecordingRunsOut(Exception):
    """To go on, the replay would have to invent what a worker does."""


class AttemptPlayer:
    def __init__(
        self, claim: Claim, recorded: RecordedAttempt, journal: Journal, recording: Recording
    ) -> None:
        self.claim, self.recorded = claim, recorded
        self.name = f"attempt {claim.number} of node {claim.node.id}"
        self._journal, self._recording, self._known = journal, recording, recording.world.nodes
        self._exit: asyncio.Future[Callable[[], object]] = asyncio.Future()

    @property
    def alive(self) -> bool:
        return not (self._exit.done() or self._journal.stopped.done())

    async def live(self, late_ms: int) -> None:
        """Last as long as the recorded worker did. Its recording began `late_ms` ago."""
        showing = asyncio.create_task(self._play_signals(late_ms))
        try:
            while self.alive:
                with suppress(asyncio.CancelledError):  # only the recording ends this worker
                    await asyncio.wait([self._exit])
            if self._exit.done():
                self._exit.result()()
        finally:
            showing.cancel()

    def exit(self, final_action: Callable[[], object] = bool) -> None:
        """End the worker. `final_action` runs inside `Worker.run`, so it may raise a `Setback`."""
        if not self._exit.done():
            self._exit.set_result(final_action)

    async def _play_signals(self, late_ms: int) -> None:
        claim, ending, loop = self.claim, self.recorded.ending, asyncio.get_running_loop()
        signals = LivenessSignals(
            self.recorded, claim.node, self._known[claim.node.id].longest_round_ms
        )
        origin_ms, origin_s = claim.liveness.clocks.began_at - late_ms, loop.time() - late_ms / 1000
        claim.liveness.restart(at=origin_ms + signals.start)
        clocks = claim.liveness.clocks
        if isinstance(ending, e.Reclaimed):
            claim.liveness.set_awaits_model(ending.verdict == "model")
            if evidence := ending.evidence:
                claim.liveness.set_evidence_source(lambda: evidence)
        for time, output in signals:
            if not claim.held:
                return
            await asyncio.sleep(origin_s + time / 1000 - loop.time())
            (clocks.progress if output else clocks.activity)(origin_ms + time)

    def act(self, event: e.Event) -> None:
        """Do what the worker did to cause this recorded event."""
        claim, node = self.claim, self.claim.node
        match event:
            case e.Used():
                claim.used(event.input_tokens, event.output_tokens, event.cost)
            case e.WorkSaved():
                self._record([event])
            case e.Abandoned():
                self._record(recovery.abandon(node, claim.number))
            case e.Released():
                self.exit()
            case _ if not claim.held:
                pass
            case e.Progressed() | e.ProviderRecovered():
                claim.progress()
            case e.Reclaimed(cause="provider" | "restart"):
                self.exit(partial(self._fail, event))
            case e.Reclaimed(cause="wake-failed"):  # an export has no conversations of others
                self.exit(partial(self._record, [event]))
            case e.Ending():
                self._end(event)
            case e.BaselineRecorded() | e.CorrectionsRead():
                seen = (
                    event.count
                    if isinstance(event, e.CorrectionsRead)
                    else event.baseline.corrections
                )
                self.check_corrections(seen)
                self._record([event])
            case _:
                self._record([event])

    def check_corrections(self, count: int) -> None:
        if count > len(self.claim.node.corrections):
            raise RecordingRunsOut(
                f"The recorded {self.name} had a correction that has not been made yet."
            )

    def _record(self, events: list[e.Event]) -> None:
        self._journal.record(self.claim.mission.id, events)

    def _fail(self, event: e.Reclaimed) -> None:
        reset_at = self.recorded.reset_at and self.recorded.reset_at / 1000
        raise Setback(event.cause, event.evidence, outage=event.outage, reset_at=reset_at)

    def _end(self, ending: e.Ending) -> None:
        if not isinstance(ending, e.Reclaimed):
            self.claim.progress()
        try:
            events = self._request(ending)
        except Refusal as refusal:
            raise RecordingRunsOut(
                f"The engine refuses what {self.name} did, and its answer to that is not "
                f"recorded: {refusal}"
            ) from None
        if ending.worker_ended:
            self.exit(partial(self._record, events))
        else:
            self._record(events)

    def _request(self, ending: e.Ending) -> list[e.Event]:
        """Decide the worker's request again, since other settings may give other events."""
        node, number, now = self.claim.node, self.claim.number, self._journal.now()
        ended, clocks = ending.worker_ended, ending.clocks
        match ending:
            case e.Submitted(accepted=bool(accepted)):
                return work.submit(node, number, ending.result, ended, clocks, accepted)
            case e.ReviewRequested():
                return [review.request(node, ending.reviewer.id, ended)]
            case e.Submitted() | e.Proposed():
                return work.submit(
                    node, number, ending.result, ended, clocks, None, ending.unchanged
                )
            case e.GaveUp():
                return work.give_up(node, number, ending.reason, ended, clocks)
            case e.Decomposed():
                return self._decompose(ending)
            case e.Reclaimed():
                return recovery.reclaim(
                    node,
                    number,
                    ending.cause,
                    now,
                    ended=ended,
                    evidence=ending.evidence,
                    clocks=clocks,
                    verdict=ending.verdict,
                )
        assert isinstance(ending, e.Asked)
        if ending.assumption:
            return work.ask(node, number, ending.question, ending.assumption, now, clocks)
        if node.mission.id != self._recording.mission:
            # An export lacks others' corrections, which show that their owners are there to ask.
            return [ending.model_copy(update={"until": now + node.mission.limits.answer_within_ms})]
        events = work.permit(node, number, ending.question, now, clocks, ending.access)
        if not (events and isinstance(events[-1], e.Asked)):
            raise RecordingRunsOut(
                f"{self.name.capitalize()} is answered at once, where it had to wait."
            )
        return events

    def _decompose(self, ending: e.Decomposed) -> list[e.Event]:
        node = self.claim.node
        children: list[Child] = []
        missing: dict[str, None] = {}
        for child in ending.children:
            id = child.reused if isinstance(child, Reuse) else child.id
            # The first parent to ask for a shared child creates it, and their order may differ now.
            fresh = id not in node.mission.nodes and id not in missing
            children.append(self._child(self._known[id], child.context, fresh))
            if fresh:
                missing[id] = None
        new_ids = iter(missing)

        def new_id() -> str:
            if id := next(new_ids, None):
                return id
            raise RecordingRunsOut(
                f"{self.name.capitalize()} makes a node that the recording has not."
            )

        # A decomposition needs a note, and an export leaves out those of other missions.
        analysis = None if node.attempts[-1].noted else "It has parts."
        events = decomposition.decompose(
            node, self.claim.number, children, new_id, analysis, ending.worker_ended, ending.clocks
        )
        return [
            event.model_copy(
                update={"children": tuple(map(self._with_recorded_worker, event.children))}
            )
            if isinstance(event, e.Decomposed)
            else event
            for event in events
        ]

    def _with_recorded_worker(self, child: NewNode | Reuse) -> NewNode | Reuse:
        """Give a new child its recorded worker. The log doesn't name the profile it came from."""
        if isinstance(child, Reuse):
            return child
        known = self._recording.new_nodes[child.id]
        return child.model_copy(update={"worker": known.worker, "weight": known.weight})

    def _child(self, known: Node, context: str | None, fresh: bool) -> Child:
        declared = known.round_limit_ms not in (None, known.mission.limits.round_limit_ms)
        return Child(
            known.title,
            known.description,
            context,
            known.unit or "",
            known.weight,
            known.longest_round_ms / 1000 if declared else None,
            [first.title for first in known.after] if fresh else (),
            fresh,
        )
