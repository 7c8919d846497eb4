"""The turns of one round: the prompt, then whatever it takes to bring the round to an end."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from acp import RequestError

from mission_es.domain.text import one_line
from mission_es.engine.claim import Claim, Message
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.outages import Trouble
from mission_es.workers.agents.permission_handler import PermissionHandler
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.session import Session
from mission_es.workers.agents.transport import dig
from mission_es.workers.agents.usage_tracker import UsageTracker

NUDGE = (
    "Your turn ended, but your round is still open, and nobody reads your messages. If the work is "
    "done, call `submit_mission` with the result. If not, carry on, or call `decompose_mission`, "
    "`ask_owner` or `give_up_mission`."
)
CARRY_ON = "Carry on from where you were."
AFTER_DENIAL = (
    "You are not allowed to {}. Carry on without it, or call `give_up_mission` and say what you "
    "lacked."
)
MAX_RESTARTS_AFTER_DENIAL = 10
ACCEPTED_AFTER_S = 0.25
"""The protocol has no receipt for a prompt, but an agent that refuses one does so at once."""
CANCEL_AGAIN_S = 2
_TURN_LIMIT = "Reached maximum number of turns"


class Unfinished(Exception):
    """The agent has stopped working with its round still open. The message is a sentence."""


class Outage(Exception):
    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


class Turns:
    def __init__(
        self,
        claim: Claim,
        session: Session,
        observer: Observer,
        permission_handler: PermissionHandler,
        recorder: AgentRecorder,
        usage_tracker: UsageTracker,
    ) -> None:
        self._claim, self._session, self._observer = claim, session, observer
        self._permission_handler, self._recorder, self._usage_tracker = (
            permission_handler,
            recorder,
            usage_tracker,
        )
        self._turn: asyncio.Task[str] | None = None
        self._briefed = asyncio.Event()
        self._interrupt = asyncio.Event()
        self._untold: list[Message] = []

    async def take(self) -> None:
        """Returns once the round is over and the agent is at rest."""
        brief = self._claim.brief()

        def delivered() -> None:
            self._claim.delivered(brief)
            self._briefed.set()

        stop = await self._take_turn(brief.text, delivered)
        nudged, restarts = False, 0
        while self._claim.held:
            if self._untold:
                self._interrupt.clear()
                text = "\n\n".join([*(message.text for message in self._untold), CARRY_ON])
                stop = await self._take_turn(text, partial(self._told, self._untold[-1]))
            elif stop == "checkpoint":
                stop = await self._take_turn(CARRY_ON)
            elif stop == "denial" and restarts < MAX_RESTARTS_AFTER_DENIAL:
                restarts += 1
                action = one_line(self._permission_handler.last_denied or "", 500)
                stop = await self._take_turn(AFTER_DENIAL.format(action))
            elif not nudged:
                nudged = True
                stop = await self._take_turn(NUDGE)
            else:
                raise Unfinished(self._unfinished(stop))

    async def pass_on_corrections(self) -> None:
        await self._briefed.wait()
        async for message in self._claim.corrections():
            self._untold.append(message)
            if not self._interrupt.is_set() and await self._session.steer(message.text):
                self._recorder.write("prompt", message.text)
                self._observer.after_next_model_call(partial(self._told, message))
            elif message in self._untold:
                self._interrupt.set()

    async def wind_down(self, patience_s: float) -> None:
        """An agent saves its history and reports the cost as its turn ends."""
        if self._turn and not self._turn.done():
            cancelling = asyncio.create_task(self._session.cancel())
            await asyncio.wait([self._turn], timeout=patience_s)
            cancelling.cancel()
            self._turn.cancel()
        if self._turn:
            await asyncio.gather(self._turn, return_exceptions=True)

    def _told(self, message: Message) -> None:
        self._claim.told(message)
        self._untold = [later for later in self._untold if later.mark > message.mark]

    async def _take_turn(self, text: str, accepted: Callable[[], None] = lambda: None) -> str:
        """Why the turn stopped: `checkpoint`, `denial`, or the protocol's reason."""
        outputs, denials = self._observer.outputs, self._permission_handler.denials
        self._recorder.write("prompt", text)
        self._observer.begin_turn()
        turn = self._turn = asyncio.create_task(self._prompt(text))
        # Output counts as a receipt too, for the first tool call may be the round's last.
        receipt = self._observer.at_next_output(accepted)
        await asyncio.wait([turn], timeout=ACCEPTED_AFTER_S)
        if not turn.done() or not turn.exception():
            receipt()
        await self._see_through(turn)
        stop = turn.result()
        if stop == "max_turn_requests" and self._observer.outputs > outputs:
            return "checkpoint"
        # Some agents drop the turn at a denial, without asking their model what to do instead.
        cut_short = (
            self._permission_handler.denials > denials and not self._recorder.last_words.strip()
        )
        return "denial" if cut_short else stop

    async def _see_through(self, turn: asyncio.Task[str]) -> None:
        hopeless = self._observer.retries.hopeless
        events = (self._interrupt, self._permission_handler.wanted_after_round)
        signals = [asyncio.create_task(event.wait()) for event in events]
        try:
            awaited: list[asyncio.Future[Any]] = [turn, hopeless, *signals]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for signal in signals:
                signal.cancel()
        while not turn.done():  # a cancel that comes before the turn is under way is lost
            if hopeless.done():
                raise Outage(hopeless.result())
            await self._session.cancel()
            await asyncio.wait([turn], timeout=CANCEL_AGAIN_S)

    async def _prompt(self, text: str) -> str:
        answer, failed = None, True
        try:
            answer = await self._session.prompt(text)
            if self._observer.turn_failed:
                raise RequestError(0, self._recorder.last_words.strip() or "Its turn failed.")
            failed = False
        except RequestError as error:
            if _TURN_LIMIT not in str(error):
                raise
            answer, failed = {"stopReason": "max_turn_requests"}, False
        finally:
            self._observer.end_turn(failed)
            self._usage_tracker.end_turn(dig(answer, "usage"))
        return str(dig(answer, "stopReason"))

    def _unfinished(self, stop: str) -> str:
        why = "" if stop in ("end_turn", "denial") else f" ({stop})"
        text = f"A reminder made no difference{why}."
        if denials := self._claim.attempt.denials:
            text += f" It was denied: {'; '.join(denials)}."
        return text
