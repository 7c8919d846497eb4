"""A worker's side of one dispatch: what it is told, what it signals and what it may ask for."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mission_es.domain import events as e
from mission_es.domain import units, views
from mission_es.domain.decide import budget, decomposition, providers, work
from mission_es.domain.prompts import assembly, continuation
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child
from mission_es.domain.state import REVIEW, Node
from mission_es.domain.values import Baseline, Reuse
from mission_es.engine.builtin_calls import BuiltinCalls
from mission_es.engine.round_liveness import RoundLiveness
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.services import Services

EnvironmentSource = Callable[["Claim"], Awaitable[dict[str, str]]]


class Brief(NamedTuple):
    """A prompt, and a record of what it shows. Pass it to `Claim.delivered` once it is sent."""

    text: str
    baseline: Baseline


class Message(NamedTuple):
    """Corrections for a running worker. Pass it to `Claim.told` once the worker has them."""

    text: str
    mark: int
    """How many of the node's corrections the worker has read, these included."""


class Claim:
    """What `Worker.run` is given: the authority to work on one node for one round.

    Signals never raise, and do nothing once the round is over. Requests return once they are
    committed, or raise a `Refusal`.

    `setup`, `liveness` and `builtin` serve the built-in workers, and may change between releases.
    """

    def __init__(self, services: Services, node: Node, environment: EnvironmentSource) -> None:
        self.node = node
        """For reading only, and always the latest state."""
        self.mission = node.mission
        self.attempt = node.attempts[-1]
        self.number = self.attempt.number
        self.kind = REVIEW if self.attempt.dispatch.review else node.worker.kind
        self.conversation = self.attempt.dispatch.conversation
        """The conversation to wake. If that fails, raise `Setback("wake-failed")`."""
        self.rejoined = False
        """The worker outlived a restart, and `Worker.reach` found it."""
        self.setup = RoundSetup(node.mission.created.directory)
        self.liveness = RoundLiveness(node, services.observed_clock)
        self.builtin = BuiltinCalls(services, node, self.setup)
        self._services, self._journal, self._environment = services, services.journal, environment

    # What the worker is given.

    @property
    def held(self) -> bool:
        """Whether the round is still open."""
        return self.attempt.outcome is None

    @property
    def id(self) -> str:
        """Unique to this dispatch, across stores and restarts. It is not a secret."""
        return f"{self._journal.world.engine.store}-{self.node.id}-{self.number}"

    async def environment(self) -> dict[str, str]:
        """The whole environment for the worker's process, with its address and token."""
        return await self._environment(self)

    def task(self) -> views.View:
        return dict(views.task(self.node))

    def read(self, id: str) -> views.View:
        """Any node of the claim's own mission, with nothing cut."""
        id = id.strip().lower()
        nodes = self.mission.nodes
        found = [nodes[id]] if id in nodes else [nodes[n] for n in nodes if n.startswith(id)]
        if len(found) != 1:
            raise Refusal("not-found", f"No single node of this mission has the id {id!r:.40}.")
        return dict(views.task(found[0]))

    def brief(self) -> Brief:
        """The prompt, from the latest state. Call `started` first."""
        baseline = continuation.baseline(self.node, self.setup.remarks)
        return Brief(assembly.prompt(self.node) + (baseline.remarks or ""), baseline)

    async def corrections(self) -> AsyncIterator[Message]:
        """The corrections that the owner makes after the brief was delivered, while `held`."""
        mark = 0
        while self.held:
            unread = self.node.corrections[max(mark, self.attempt.corrections_read) :]
            if unread:
                mark = len(self.node.corrections)
                await self._journal.durable()
                yield Message(assembly.correction_message(unread), mark)
            else:
                await self._services.waiters.next_change(self.node)

    # Signals.

    def started(
        self, pid: int | None = None, conversation: str | None = None, transcript: str | None = None
    ) -> None:
        """The worker is up. `conversation` is the id under which a later round can wake it."""
        if self.held:
            self._signal(
                e.Started(
                    node=self.node.id,
                    attempt=self.number,
                    pid=pid,
                    conversation=conversation,
                    transcript=transcript,
                    machine=self.setup.machine,
                )
            )

    def delivered(self, brief: Brief) -> None:
        """The worker has its prompt. If it is woken later, it is told only what changed since."""
        if self.held:  # a brief is built from the latest attempt, which may be another claim's
            self._signal(*continuation.record_baseline(self.node, brief.baseline))

    def told(self, message: Message) -> None:
        """The worker has these corrections, so its conversation isn't sent them again."""
        self._signal(*continuation.mark_read(self.node, self.number, message.mark))

    def activity(self) -> None:
        """Any sign of life, such as a retry."""
        self.liveness.activity()

    def progress(self) -> None:
        """Real output: a message, a tool call, a tool result."""
        self.liveness.busy()
        if self.held and self.node.hangs:
            self._signal(e.Progressed(node=self.node.id, attempt=self.number))
        engine = self._journal.world.engine
        if self.held and engine.outages and not self._journal.stopped.done():
            self._journal.record(e.ENGINE, providers.recover(engine, self.node))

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

    # Requests.

    async def note(self, analysis: object) -> None:
        await self._request(work.note(self.node, self.number, self.setup.masked(analysis)))

    async def submit(self, result: object) -> None:
        if self.setup.write_back:
            await self.setup.write_back()
        is_unchanged = self.setup.is_unchanged
        unchanged = await asyncio.to_thread(is_unchanged) if is_unchanged else None
        result, clocks = self.setup.masked(result), self.liveness.snapshot()
        await self._request(
            work.submit(self.node, self.number, result, clocks=clocks, unchanged=unchanged or None)
        )

    async def give_up(self, reason: object) -> None:
        reason, clocks = self.setup.masked(reason), self.liveness.snapshot()
        await self._request(work.give_up(self.node, self.number, reason, clocks=clocks))

    async def decompose(self, children: Sequence[Child], analysis: str | None = None) -> views.View:
        """Returns the `created` and the `reused` children."""
        events = await decomposition_events(self, self._services, children, analysis, ended=False)
        await self._request(events)
        answer: views.View = {"created": [], "reused": []}
        for child in next(x for x in events if isinstance(x, e.Decomposed)).children:
            node = self.mission.nodes[child.reused if isinstance(child, Reuse) else child.id]
            group = answer["reused" if isinstance(child, Reuse) else "created"]
            group.append({"id": node.id, "title": node.title, "status": node.status})
        return answer

    async def ask(self, question: object, assumption: object) -> None:
        """End the round with a question for the owner. The answer is in the next prompt."""
        question, assumption = self.setup.masked(question), self.setup.masked(assumption)
        now, clocks = self._journal.now(), self.liveness.snapshot()
        await self._request(work.ask(self.node, self.number, question, assumption, now, clocks))

    async def permit(self, action: str) -> bool:
        """Whether the owner has allowed exactly this action, such as "run `make test`".

        If not, either the denial is recorded, or the round ends in order to ask (`held` is then
        false) and the conversation is woken with the answer.
        """
        now, clocks = self._journal.now(), self.liveness.snapshot()
        events = work.permit(self.node, self.number, self.setup.masked(action), now, clocks)
        await self._request(events or [])
        return events is None

    async def durable(self) -> None:
        """Wait until all that was signalled is committed."""
        await self._journal.durable()

    def _signal(self, *events: e.Event) -> None:
        self._services.signal(self.node, *events)

    async def _request(self, events: list[e.Event]) -> None:
        self.progress()
        self._journal.record(self.mission.id, events)
        await self._journal.durable()
        self.liveness.busy()  # a slow commit is not the worker's silence


async def decomposition_events(
    claim: Claim,
    services: Services,
    children: Sequence[Child],
    analysis: str | None,
    *,
    ended: bool,
) -> list[e.Event]:
    """Decide a worker's decomposition. The caller records the events before it next awaits.

    `ended` says that the worker has exited, as when it returned a `Split`.
    """
    node, setup, ids = claim.node, claim.setup, services.ids
    decomposition.check_shape(node, claim.number, children)
    await ids.reserve(len(children), while_away=claim.liveness.busy)
    if setup.directory != claim.mission.created.directory:
        children = [_with_unit_outside_copy(claim, child) for child in children]
    if setup.mask:
        analysis, children = setup.masked(analysis), [setup.masked_child(c) for c in children]
    clocks = claim.liveness.snapshot()
    return decomposition.decompose(node, claim.number, children, ids.take, analysis, ended, clocks)


def _with_unit_outside_copy(claim: Claim, child: Child) -> Child:
    """An absolute path into the worker's private copy means the same path in the mission's."""
    unit = units.resolve(child.unit, claim.mission.created.directory)
    return replace(child, unit=units.relative(unit, claim.setup.directory)) if unit else child
