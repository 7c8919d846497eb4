"""`Script`: a fake worker that follows a test's script, and records what it was given."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from mission_es.domain.refusal import Refusal
from mission_es.domain.requests import GiveUp, Split
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback, Worker
from mission_es.testing.steps import Step

Action = str | Split | GiveUp | Exception | Step
"""A result, a split or a reason to return; an exception to raise; or a step to take."""
ScriptedRound = Action | tuple[Action, ...]
ScriptedRounds = ScriptedRound | list[ScriptedRound]
"""With a list, a node's attempts take its entries in order, and the last entry repeats."""

_START_FAILURES = ("spawn-failed", "wake-failed")


@dataclass(slots=True)
class Turn:
    """One round, as its worker saw it."""

    claim: Claim
    title: str
    attempt: int
    woken: str | None
    """The conversation that it continued."""
    prompt: str | None = None
    """The prompt that it was given, or None if it never started."""
    messages: list[str] = field(default_factory=list)
    """The corrections that reached it while it ran."""
    alive: bool = True


class Script(Worker):
    """Takes the rounds of every node, or a mapping from titles to rounds.

    With `conversations`, it keeps a conversation as a coding agent does, and reads corrections as
    they come. `mission_es.testing.steps` has the steps; any `async def step(claim)` is one too.

    ```python
    from mission_es.testing import Script
    from mission_es.testing.steps import noise, split, work


    def test_a_crash_costs_nothing(mission_scenario):
        script = Script(
            {
                "root": [split("build", "docs"), "both done"],
                "build": [noise(), OSError("disk full"), (work("20m"), "built")],
            }
        )
        scenario = mission_scenario(script)
        scenario.create("root")
        scenario.advance("40m")

        scenario.crash()
        scenario.restart()

        assert scenario.wait().result == "both done"
        assert scenario.outcomes("build") == ["hung", "vanished", "restart", "submitted"]
        assert scenario.node("build").failures == 1
    ```
    """

    def __init__(
        self,
        rounds: ScriptedRounds | Mapping[str, ScriptedRounds] = "done",
        *,
        otherwise: ScriptedRounds = "done",
        conversations: bool = False,
    ) -> None:
        self.turns: list[Turn] = []
        self._by_title: Mapping[str, ScriptedRounds] = rounds if isinstance(rounds, Mapping) else {}
        self._otherwise = otherwise if isinstance(rounds, Mapping) else rounds
        self._conversations = conversations

    def of(self, title: str) -> list[Turn]:
        return [turn for turn in self.turns if turn.title == title]

    def plan(self, claim: Claim) -> ScriptedRound:
        rounds = self._by_title.get(claim.node.title, self._otherwise)
        if not isinstance(rounds, list):
            return rounds
        review = claim.attempt.dispatch.review
        count = sum(attempt.dispatch.review == review for attempt in claim.node.attempts)
        return rounds[min(count, len(rounds)) - 1]

    async def run(self, claim: Claim) -> Returned:
        turn = Turn(claim, claim.node.title, claim.number, claim.conversation)
        self.turns.append(turn)
        listening = None
        try:
            planned = self.plan(claim)
            if not (isinstance(planned, Setback) and planned.cause in _START_FAILURES):
                self._start(turn)
            if self._conversations:
                listening = asyncio.create_task(self._listen(turn))
            for action in planned if isinstance(planned, tuple) else (planned,):
                if isinstance(action, Exception):
                    raise action.with_traceback(None)
                returned = await action(claim) if callable(action) else action
                if returned is not None:
                    return returned
            return None
        finally:
            turn.alive = False
            if listening:
                listening.cancel()

    def _start(self, turn: Turn) -> None:
        claim = turn.claim
        fresh = f"talk-{claim.node.id}-{claim.number}" if self._conversations else None
        claim.started(conversation=claim.conversation or fresh)
        brief = claim.brief()
        claim.delivered(brief)
        turn.prompt = brief.text

    async def _listen(self, turn: Turn) -> None:
        with suppress(Refusal):  # the engine has stopped
            async for message in turn.claim.corrections():
                turn.messages.append(message.text)
                turn.claim.told(message)
