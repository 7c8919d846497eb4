"""A worker's side of one dispatch: what it is told, what it signals and what it may ask for."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from mission_es.domain import budget, views
from mission_es.domain import events as e
from mission_es.domain.decide import decomposition, providers, work
from mission_es.domain.decide.liveness import LivenessClocks
from mission_es.domain.prompts import assembly, continuation
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.scheduling import measures, units
from mission_es.domain.state import REVIEW, Node
from mission_es.domain.values import Baseline, Clocks, Evidence, Reuse

if TYPE_CHECKING:
    from mission_es.engine.dispatcher import Dispatcher

BRIEF_ROUND_MS = 100


class Brief(NamedTuple):
    """A prompt, and what it shows. Pass it to `Claim.delivered` once the worker has it."""

    text: str
    baseline: Baseline


class Message(NamedTuple):
    """Corrections for a running worker. Pass it to `Claim.told` once the worker has them."""

    text: str
    mark: int


class Claim:
    """Signals never raise, and do nothing once the round is over. Requests raise a `Refusal`."""

    def __init__(self, dispatcher: Dispatcher, node: Node) -> None:
        self.node = node
        """For reading only, and always the latest state."""
        self.mission = node.mission
        self.attempt = node.attempts[-1]
        self.number = self.attempt.number
        self.kind = REVIEW if self.attempt.dispatch.review else node.worker.kind
        self.conversation = self.attempt.dispatch.conversation
        """The conversation to wake. If that fails, raise `Setback("wake-failed")`."""
        self.directory = node.mission.created.directory
        """Where the worker works. Isolation replaces it before the worker starts."""
        self.machine: str | None = None
        """The machine of the cluster that the worker was placed on."""
        self.remarks: str | None = None
        """What isolation adds to the prompt."""
        self.rejoined = False
        """The worker outlived a restart, and `Worker.reach` found it."""
        self.witness: Callable[[], Evidence] | None = None
        """Set it to have the last output and tool call recorded with a verdict."""
        self.called = False
        """The worker has made a request over HTTP, accepted or not."""
        self.mask: Callable[[str], str] | None = None
        """Hides the secrets of the worker's environment in whatever it asks to have recorded."""
        self.pulse = LivenessClocks(dispatcher.timeline.now())
        """Set `pulse.awaits_model` while no tool call is open."""
        self._dispatcher, self._journal = dispatcher, dispatcher.journal
        self._changed: asyncio.Event | None = None
        self._trend: measures.Trend | None = None

    # What the worker is given.

    @property
    def held(self) -> bool:
        """Whether the round is still open."""
        return self.attempt.outcome is None

    @property
    def id(self) -> str:
        """Unique to this dispatch, across stores and restarts, and no secret."""
        return f"{self._journal.world.machine.store}-{self.node.id}-{self.number}"

    @property
    def token(self) -> str:
        return self._dispatcher.tokens.issue(self.node.id, self.number)

    @property
    def sample_interval_s(self) -> float:
        """How often to look at the worker's processes, for `busy` and `measured`."""
        return min(2.0, self.mission.limits.stale_after_ms / 4000)

    async def environment(self) -> dict[str, str]:
        """The whole environment for the worker's process, with its address and token."""
        return await self._dispatcher.worker_environment(self)

    def task(self) -> views.View:
        return views.task(self.node)

    def read(self, id: str) -> views.View:
        """Any node of the claim's own mission, with nothing cut."""
        id = id.strip().lower()
        nodes = self.mission.nodes
        found = [nodes[id]] if id in nodes else [nodes[n] for n in nodes if n.startswith(id)]
        if len(found) != 1:
            raise Refusal("not-found", f"No single node of this mission has the id {id!r:.40}.")
        return views.task(found[0])

    def brief(self) -> Brief:
        """The prompt, from the latest state. Call `started` first."""
        baseline = continuation.baseline(self.node, self.remarks)
        return Brief(assembly.prompt(self.node) + (baseline.remarks or ""), baseline)

    async def corrections(self) -> AsyncIterator[Message]:
        """Those that the owner makes after the brief was delivered, until the round ends."""
        self._changed = changed = asyncio.Event()
        mark = 0
        while self.held:
            changed.clear()
            unread = self.node.corrections[max(mark, self.attempt.corrections_read) :]
            if unread:
                mark = len(self.node.corrections)
                await self._journal.durable()
                yield Message(assembly.correction_message(unread), mark)
            else:
                await changed.wait()

    def touch(self) -> None:
        """For the engine: an event has changed the node."""
        if self._changed:
            self._changed.set()

    # Signals.

    def started(
        self, pid: int | None = None, conversation: str | None = None, transcript: str | None = None
    ) -> None:
        if self.held:
            self._signal(
                e.Started(
                    node=self.node.id,
                    attempt=self.number,
                    pid=pid,
                    conversation=conversation,
                    transcript=transcript,
                    machine=self.machine,
                )
            )

    def delivered(self, brief: Brief) -> None:
        self._signal(*continuation.record_baseline(self.node, brief.baseline))

    def told(self, message: Message) -> None:
        self._signal(*continuation.mark_read(self.node, self.number, message.mark))

    def activity(self) -> None:
        """Any sign of life, such as a retry."""
        self.pulse.activity(self._dispatcher.timeline.now())

    def busy(self) -> None:
        """A silent command or tool call is using CPU."""
        self.pulse.progress(self._dispatcher.timeline.now())

    @contextmanager
    def excused(self) -> Iterator[None]:
        """The time inside is spent on the engine's errands, and is nobody's silence."""

        async def beat() -> None:
            while True:
                self.busy()
                await asyncio.sleep(self.sample_interval_s)

        beating = asyncio.create_task(beat())
        try:
            yield
        finally:
            beating.cancel()
            self.busy()

    def progress(self) -> None:
        """Real output: a message, a tool call, a tool result."""
        self.busy()
        if self.held and self.node.hangs:
            self._signal(e.Progressed(node=self.node.id, attempt=self.number))
        machine = self._journal.world.machine
        if self.held and machine.outages and not self._journal.stopped.done():
            self._journal.record(e.ENGINE, providers.recover(machine, self.node))

    def measured(self, cores: float | None, memory: int | None = None) -> None:
        """A sample of the worker's whole process tree."""
        self._trend = self._trend or measures.Trend()
        self._dispatcher.memory.taken(self, memory)
        if self.held:
            self._signal(
                *measures.weigh(self.node, self._trend, cores, self._dispatcher.timeline.now())
            )

    def used(self, input_tokens: int | None, output_tokens: int | None, cost: float | None) -> None:
        """This attempt's totals so far, None where unknown. Counts until the worker has ended."""
        usage = e.Used(
            node=self.node.id,
            attempt=self.number,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cost=cost,
        )
        self._signal(*work.report_usage(self.node, usage))
        self._signal(*budget.enforce(self.mission, self._journal.now()))

    def denied(self, action: str) -> None:
        if self.held:
            self._signal(*work.deny(self.node, self.number, self._masked(action)))

    def saved(self, ref: str, commit: str, merged: bool = False) -> None:
        """Work is safe under a git ref. Counts after the round has ended too."""
        if self.attempt.alive:
            node, number = self.node.id, self.number
            self._signal(
                e.WorkSaved(node=node, attempt=number, ref=ref, commit=commit, merged=merged)
            )

    # Requests. Each returns once it is committed.

    async def note(self, analysis: object) -> None:
        await self._request(work.note(self.node, self.number, self._masked(analysis)))

    async def submit(self, result: object) -> None:
        result = self._masked(result)
        await self._request(work.submit(self.node, self.number, result, clocks=self.clocks()))

    async def give_up(self, reason: object) -> None:
        reason = self._masked(reason)
        await self._request(work.give_up(self.node, self.number, reason, clocks=self.clocks()))

    async def decompose(self, children: Sequence[Child], analysis: str | None = None) -> views.View:
        """Returns the `created` and the `reused` children."""
        events = await self.split(children, analysis, ended=False)
        await self._request(events)
        answer: views.View = {"created": [], "reused": []}
        for child in next(x for x in events if isinstance(x, e.Decomposed)).children:
            node = self.mission.nodes[child.reused if isinstance(child, Reuse) else child.id]
            group = answer["reused" if isinstance(child, Reuse) else "created"]
            group.append({"id": node.id, "title": node.title, "status": node.status})
        return answer

    async def ask(self, question: object, assumption: object) -> None:
        """End the round with a question for the owner. The answer is in the next prompt."""
        now = self._journal.now()
        question, assumption = self._masked(question), self._masked(assumption)
        await self._request(
            work.ask(self.node, self.number, question, assumption, now, self.clocks())
        )

    async def permit(self, action: str) -> bool:
        """Whether the owner has allowed exactly this action, such as "run `make test`".

        If not, either the denial is recorded, or the round ends in order to ask (`held` is then
        false) and the conversation is woken with the answer.
        """
        events = work.permit(
            self.node, self.number, self._masked(action), self._journal.now(), self.clocks()
        )
        await self._request(events or [])
        return events is None

    async def durable(self) -> None:
        """Wait until all that was signalled is committed."""
        await self._journal.durable()

    async def confirm(self) -> None:
        """Wait until it is certain that no other engine has taken over.

        A process that `Worker.clear` could find before this call never runs beside a successor's.
        """
        await self._journal.confirm()

    # For the engine.

    def clocks(self) -> Clocks | None:
        now = self._dispatcher.timeline.now()
        brief = now - self.pulse.began_at < BRIEF_ROUND_MS
        return None if brief else self.pulse.read(self.node, now)

    async def split(
        self, children: Sequence[Child], analysis: str | None, *, ended: bool
    ) -> list[e.Event]:
        decomposition.check_shape(self.node, self.number, children)
        ids = self._dispatcher.ids
        await ids.reserve(len(children), while_away=self.busy)
        if self.directory != self.mission.created.directory:
            children = [self._from_worktree(child) for child in children]
        if self.mask:
            analysis, children = self._masked(analysis), [self._masked_child(c) for c in children]
        return decomposition.decompose(
            self.node, self.number, children, ids.take, analysis, ended, self.clocks()
        )

    def _from_worktree(self, child: Child) -> Child:
        """An absolute path into the worker's own copy means the same path in the mission's."""
        unit = units.resolve(child.unit, self.mission.created.directory)
        return replace(child, unit=units.shown(unit, self.directory)) if unit else child

    def _masked(self, text: Any) -> Any:
        return self.mask(text) if self.mask and isinstance(text, str) else text

    def _masked_child(self, child: Child) -> Child:
        given = child.title, child.description, child.context
        title, description, context = masked = tuple(map(self._masked, given))
        if masked == given:
            return child
        return replace(child, title=title, description=description, context=context)

    def _signal(self, *events: e.Event) -> None:
        if events and not self._journal.stopped.done():
            self._journal.record(self.mission.id, events)

    async def _request(self, events: list[e.Event]) -> None:
        self.progress()
        self._journal.record(self.mission.id, events)
        await self._journal.durable()
        self.busy()
