"""Workers that behave and misbehave at random, and tell the oracle what they really did."""

import asyncio
from collections.abc import Sequence
from random import Random
from typing import get_args

from mission_es.domain.decide import review
from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import Child, GiveUp
from mission_es.domain.values import REJECTIONS, Cause, Evidence, OutageKind
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.simulation.fuzz.oracle import Oracle
from mission_es.simulation.fuzz.random_trial import HOSTS, RandomTrials
from mission_es.simulation.host import VirtualHost
from mission_es.testing import steps
from mission_es.testing.script import Action, Script, ScriptedRound

UNITS = (None, None, None, "", ".", "a", "a/b", "a/c", "d", ("a/b", "d"), ("a/c", "e"))
WEIGHTS = (None, None, None, 1.5, 2, 8)
PROFILE = "second"
TOPICS = 9
"""Children's titles are drawn from so few that they often repeat, which exercises reuse."""

_AGENTS_FAULTS: tuple[Cause, ...] = ("repeating", "bad-request", "unknown-model")


class RandomWorker(Script):
    """Like a real process, it outlives a crashed engine until the next one calls `clear`."""

    stop_s = 5.0

    def __init__(
        self,
        host: VirtualHost,
        oracle: Oracle,
        trials: RandomTrials,
        seed: int,
        *,
        conversations: bool,
    ) -> None:
        super().__init__(conversations=conversations)
        self.fault_rate = 0.0
        """The share of rounds in which something goes wrong."""
        self._host, self._oracle, self._trials, self._seed = host, oracle, trials, seed

    async def run(self, claim: Claim) -> Returned:
        self._oracle.worker_starts(claim)
        journal = self._host.journal
        try:
            if not (claim.attempt.dispatch.review or claim.node.is_reviewer):
                await self._trials.hold_start(claim)
            return await super().run(claim) if claim.held else None
        finally:
            if not journal.stopped.done():
                self._oracle.alive.pop(claim.node.id, None)

    async def clear(self, claims: Sequence[Claim]) -> None:
        for claim in claims:
            self._oracle.alive.pop(claim.node.id, None)

    def plan(self, claim: Claim) -> ScriptedRound:
        # Seeded for this attempt, so that what a worker does doesn't depend on who ran before it.
        rng = Random(f"{self._seed} {claim.node.id} {claim.number}")
        if claim.attempt.attached:
            return (*_attached(claim, rng), Setback("paused", Evidence(error="The owner left.")))
        if rng.random() >= self.fault_rate:
            return (*self._working(claim, rng), *self._ending(claim, rng))
        if claim.conversation and rng.random() < 0.3:
            return Setback("wake-failed")
        if claim.node.provider and rng.random() < 0.3:
            reset_at = self._host.now / 1000 + rng.uniform(-5, 60) if rng.random() < 0.5 else None
            kind = rng.choice(get_args(OutageKind))
            return steps.silence(rng.choice([0, 3])), steps.outage(kind, reset_at=reset_at)
        self._oracle.at_fault.add((claim.node.id, claim.number))
        if rng.random() < 0.15:
            return Setback("spawn-failed", Evidence(error="No such program."))
        if claim.node.provider and rng.random() < 0.1:
            cause = rng.choice(_AGENTS_FAULTS)
            return steps.work(0), Setback(cause, Evidence(error="The agent said so."))
        return (*self._working(claim, rng), *self._misbehaving(claim, rng))

    def _working(self, claim: Claim, rng: Random) -> list[Action]:
        window_s = claim.mission.limits.stale_after_ms / 1000
        actions: list[Action] = []
        if rng.random() < 0.8:
            actions.append(steps.work(round(rng.uniform(0, 12), 3)))
        if rng.random() < 0.15:
            quiet = rng.choice([steps.silence, steps.noise])
            actions += [quiet(round(rng.uniform(0, window_s / 2), 3)), steps.work(0)]
        if rng.random() < 0.3:
            actions.append(self._note(f"seen in attempt {claim.number}"))
        if rng.random() < 0.05:
            actions.append(_using_cores)
        if claim.mission.created.workspace:
            actions.append(_saving)
        if claim.node.worker.sandbox and rng.random() < 0.3:
            actions.append(_blocked(rng.choice(HOSTS)))
        if claim.kind == "agent":
            actions.append(steps.use(tokens=rng.randrange(1_000), cost=rng.randrange(20) / 100))
        return actions

    def _misbehaving(self, claim: Claim, rng: Random) -> Sequence[Action]:
        window_s = claim.mission.limits.stale_after_ms / 1000
        ways: list[Sequence[Action]] = [
            [],
            [RuntimeError("The worker broke.")],
            [Setback("vanished", Evidence(signal="SIGKILL"))],
            [steps.silence()],
            [steps.silence(awaits_model=True)],
            [steps.noise()],
            [steps.work()],
            [steps.unstoppable(window_s + rng.randrange(30)), self._submit("late")],
            # Just before the verdict, between it and the reclaim, or just after.
            [steps.silence(window_s + rng.choice([0, 0.005, 0.02])), steps.work(1), "in time"],
        ]
        if claim.attempt.dispatch.review:
            ways += [[Setback(cause)] for cause in REJECTIONS] * 2
        return rng.choice(ways)

    def _ending(self, claim: Claim, rng: Random) -> Sequence[Action]:
        node, draw = claim.node, rng.random()
        result = f"result {claim.number} of {node.title}"
        if claim.attempt.dispatch.review:
            return [_requesting_review if review.is_due(node) else node.proposal or result]
        if node.is_reviewer:
            verdict = rng.choice(["ACCEPT", "CHANGES: a bug."])
            return [GiveUp("It can't be read.")] if draw > 0.8 else [verdict]
        if node.mission.plan_unapproved:
            self._oracle.at_fault.add((node.id, claim.number))  # if it submits, that is refused
            return [self._split(rng, result) if draw < 0.9 else result]
        afterwards = rng.choice([steps.silence(0), steps.silence(1), steps.silence()])
        if rng.random() < self.fault_rate / 4:
            afterwards = steps.unstoppable(rng.randrange(20))
        if draw < (0.1 if node.children else 0.9 / node.depth):
            return [self._split(rng, result), afterwards]
        if draw > 0.94:
            return [GiveUp("It can't be done.")]
        if draw > 0.85 and len(node.answers) < 2:
            question = rng.choice([steps.ask("Which?", "The first."), steps.permit("run make")])
            if node.worker.sandbox and rng.random() < 0.7:
                question = _requesting_access(rng.choice(HOSTS))
            return [question, self._submit(result), afterwards]
        return rng.choice([[result], [self._submit(result), afterwards]])

    def _split(self, rng: Random, otherwise: str) -> steps.Step:
        children: list[Child] = []
        for _ in range(rng.randint(1, 4)):
            title = f"part {rng.randrange(TOPICS)}"
            children.append(
                Child(
                    title,
                    title,
                    unit=rng.choice(UNITS),
                    weight=rng.choice(WEIGHTS),
                    round_limit=rng.choice([None] * 9 + [200]),
                    after=[child.title for child in children if rng.random() < 0.2],
                    fresh=rng.random() < 0.1,
                    profile=PROFILE if rng.random() < 0.1 else None,
                )
            )

        async def step(claim: Claim) -> Returned:
            try:
                await claim.decompose(children, "It has parts.")
            except Refusal:
                return otherwise
            self._expect_ended(claim)
            return None

        return step

    def _note(self, words: str) -> steps.Step:
        async def step(claim: Claim) -> None:
            await claim.note(words)
            node = self._oracle.committed(claim)
            kept = node and words in [note.text for note in node.notes]
            self._oracle.expect(kept, f"a note on {claim.node.id} is acknowledged, not committed")

        return step

    def _submit(self, result: str) -> steps.Step:
        async def step(claim: Claim) -> None:
            held = claim.held
            await claim.submit(result)
            self._oracle.expect(held, f"a stale claim submits for {claim.node.id}")
            self._expect_ended(claim)

        return step

    def _expect_ended(self, claim: Claim) -> None:
        node = self._oracle.committed(claim)
        ended = node and node.attempts[claim.number - 1].outcome
        self._oracle.expect(ended, f"the end of {claim.node.id} is acknowledged, not committed")


def _attached(claim: Claim, rng: Random) -> list[Action]:
    """The owner at a terminal, who may stay for longer than the stale window or a round."""

    async def stay(claim: Claim) -> None:
        for _ in range(rng.choice([0, 2, 10, 150])):
            claim.liveness.restart()
            await asyncio.sleep(1)

    spend = steps.use(tokens=rng.randrange(1_000), cost=rng.randrange(20) / 100)
    return [stay, *[spend] * (claim.kind == "agent"), *[_saving] * bool(claim.mission.branch)]


async def _requesting_review(claim: Claim) -> None:
    await claim.builtin.request_review()


def _blocked(entry: str) -> steps.Step:
    async def step(claim: Claim) -> None:
        claim.builtin.blocked(entry)

    return step


def _requesting_access(entry: str) -> steps.Step:
    async def step(claim: Claim) -> None:
        await claim.builtin.request_access(entry, "It has a package.")

    return step


async def _saving(claim: Claim) -> None:
    claim.builtin.saved(f"refs/mission/{claim.node.id}", f"commit {claim.number}")


async def _using_cores(claim: Claim) -> None:
    for _ in range(4):
        claim.builtin.measured(3)
        claim.liveness.busy()
        await asyncio.sleep(4)
