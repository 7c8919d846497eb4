"""The turns of one round: the prompt, then whatever it takes to bring the round to an end."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from acp import RequestError

from mission_es.engine.claim import Claim, Message
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.outages import Trouble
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
MAX_NOTICES = 20
"""For one round. Each may cost a turn, and an agent that needs more does not listen."""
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
        recorder: AgentRecorder,
        usage_tracker: UsageTracker,
    ) -> None:
        self._claim, self._session, self._observer = claim, session, observer
        self._recorder, self._usage_tracker = recorder, usage_tracker
        self.wanted_after_round = asyncio.Event()
        """The agent wants to act, but its round is over, if only in order to ask the owner."""
        self._notices: list[str] = []
        """What the engine has to say, such as why a tool was refused, until the model has it."""
        self._to_steer: asyncio.Queue[str] = asyncio.Queue()
        self._notices_left = MAX_NOTICES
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
        nudged = False
        while self._claim.held:
            if self._untold or self._notices:
                self._interrupt.clear()
                texts, self._notices = [*(m.text for m in self._untold), *self._notices], []
                told = partial(self._told, self._untold[-1]) if self._untold else lambda: None
                stop = await self._take_turn("\n\n".join([*texts, CARRY_ON]), told)
            elif stop == "checkpoint":
                stop = await self._take_turn(CARRY_ON)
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

    def tell(self, notice: str) -> None:
        """Have the model told something as soon as its agent allows."""
        if self._notices_left and self._claim.held:
            self._notices_left -= 1
            self._notices.append(notice)
            self._to_steer.put_nowait(notice)

    async def pass_on_notices(self) -> None:
        while True:
            notice = await self._to_steer.get()
            if notice not in self._notices or self._interrupt.is_set():
                continue  # the next turn begins with it
            if await self._session.steer(notice):
                self._recorder.write("prompt", notice)
                self._observer.at_next_output(partial(self._forget, notice))
            elif notice in self._notices:
                self._interrupt.set()

    def _forget(self, notice: str) -> None:
        self._notices = [other for other in self._notices if other != notice]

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
        """Why the turn stopped: `checkpoint`, or the protocol's reason."""
        outputs = self._observer.outputs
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
        return stop

    async def _see_through(self, turn: asyncio.Task[str]) -> None:
        hopeless = self._observer.retries.hopeless
        events = (self._interrupt, self.wanted_after_round)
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
        why = "" if stop == "end_turn" else f" ({stop})"
        text = f"A reminder made no difference{why}."
        if denials := self._claim.attempt.denials:
            text += f" It was denied: {'; '.join(denials)}."
        return text
