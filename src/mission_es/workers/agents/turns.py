"""The turns of one round: the prompt, then whatever it takes to bring the round to an end.

An agent that ends its turn with the round still open gets one reminder, and then a failure.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from mission_es.domain.text import one_line
from mission_es.engine.claim import Claim, Message
from mission_es.workers.agents import gate
from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.json_rpc import RequestError
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.outages import PermanentError, TemporaryError
from mission_es.workers.agents.presets import Preset
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.session import Session
from mission_es.workers.agents.transport import get_in
from mission_es.workers.agents.usage_tracker import UsageTracker

NUDGE = (
    "Your turn ended, but your round is still open, and nobody reads your messages. If the work is "
    "done, call `submit_mission` with the result. If not, carry on, or end the round in another "
    "of the ways you were told."
)
CARRY_ON = "Carry on from where you were."
BACKGROUND_ENDED = "What you left running in the background has ended or gone quiet. Carry on."
REPEATING = (
    "You keep repeating the same tool calls, and get the same results. Take another approach, or "
    "call `give_up_mission` and say what stops you. To wait for something, `sleep` between looks. "
    "If you go on repeating, your round is ended as a failure."
)
MAX_NOTICES = 20
"""For one round. Each may cost a turn, and an agent that needs more does not listen."""
ACCEPTED_AFTER_S = 0.25
"""The protocol has no receipt for a prompt, but an agent that refuses one does so at once."""
CANCEL_AGAIN_S = 2
_LOOK_AGAIN_S = 0.25
_TURN_LIMIT = "Reached maximum number of turns"
_COST_LIMIT = "Reached maximum budget"
_OUTGROWN = "The conversation has reached its model's limit of tokens."
_PERMANENT_STOPS = {"refusal": "The model refused to go on."}


class Unfinished(Exception):
    """The agent has stopped working with its round still open. The message is a sentence."""


class Repeating(Exception):
    """The agent went on in a loop after it was told. The message is a sentence."""


class OwnLimitReached(Exception):
    """The agent stopped at the cost limit that it was started with, which has since been raised."""


class ProviderError(Exception):
    def __init__(self, error: TemporaryError | PermanentError) -> None:
        self.error = error


class Turns:
    def __init__(
        self,
        claim: Claim,
        session: Session,
        observer: Observer,
        recorder: AgentRecorder,
        usage_tracker: UsageTracker,
        preset: Preset,
        await_background_work: Callable[[], Awaitable[bool]],
    ) -> None:
        """`await_background_work` waits for what the agent left running, and says if it had to."""
        self._preset, self._await_background_work = preset, await_background_work
        self._told_of_loop = False
        self._repeating: Repeating | None = None
        observer.on_loop = self._on_loop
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
        self._unreceived: list[tuple[str, Callable[[], None]]] = []
        """Prompts that the agent may not have kept, each with what to do once it surely has."""
        self._has_gate = False
        self._is_ending = False
        self._stopped_at_gate = False

    async def take(self) -> None:
        """Returns once the round is over and the agent is at rest."""
        brief = self._claim.brief()

        def delivered() -> None:
            self._claim.delivered(brief)
            self._briefed.set()

        stop = await self._take_turn(brief.text, delivered)
        nudged = False
        while self._claim.held:
            if stop == "loop":
                self._on_loop(self._recorder.last_call)
            if self._repeating:
                raise self._repeating
            if stop in _PERMANENT_STOPS:
                raise ProviderError(PermanentError("bad-request", _PERMANENT_STOPS[stop]))
            if self._untold or self._notices:
                texts, self._notices = [*(m.text for m in self._untold), *self._notices], []
                told = partial(self._told, self._untold[-1]) if self._untold else lambda: None
                self._untold = []
                stop = await self._take_turn("\n\n".join([*texts, CARRY_ON]), told)
            elif stop == "checkpoint":
                stop = await self._take_turn(CARRY_ON)
            elif await self._await_background_work():
                stop = await self._take_turn(BACKGROUND_ENDED)
            elif self._untold or self._notices or not self._claim.held:
                continue  # that came during the wait
            elif not nudged:
                nudged = True
                stop = await self._take_turn(NUDGE)
            elif stop == "max_tokens":
                raise ProviderError(PermanentError("bad-request", _OUTGROWN))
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

    def _on_loop(self, call: ToolCall | None) -> None:
        if not self._told_of_loop:
            self._told_of_loop = True
            self._notices_left += 1
            self.tell(REPEATING)
        # The agent's own detector may find the same loop before the model has been told.
        elif self._claim.held and REPEATING not in self._notices:
            what = f", last `{one_line(str(call), 200)}`" if call else ""
            self._repeating = Repeating(f"It went on after it was told{what}.")
            self._interrupt.set()

    async def pass_on_notices(self) -> None:
        await self._briefed.wait()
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

    async def at_gate(self, wants_totals: bool, can_wait: bool = True) -> str:
        """The agent is about to call its model. Returns the answer for its hook.

        With `wants_totals` the turn is ended, and the next begun, for the sake of its cost.
        """
        turn, self._has_gate = self._turn, True
        if turn is None or turn.done():  # its process is being ended
            return gate.END_TURN if self._preset.hook_ends_turn else ""
        if not self._preset.forgets_cancelled_turn:
            self._on_receipt()
        if self._claim.held and not (self._is_ending or self._interrupt.is_set() or wants_totals):
            return ""
        self._stopped_at_gate = True
        if self._preset.hook_ends_turn:
            return gate.END_TURN
        await self._session.cancel()
        if can_wait:
            await asyncio.wait([turn], timeout=gate.HOOK_LIMIT_S)
        return ""

    async def wind_down(self, patience_s: float, nears_gate: bool) -> None:
        """An agent saves its history and reports the cost as its turn ends."""
        if not (turn := self._turn):
            return
        paused, self._is_ending = self._claim.mission.paused, True
        is_spent = self._preset.command and paused and paused.cause == "budget"
        # A call that is cut short goes uncounted, so the turn gets a moment to reach the gate.
        if self._stopped_at_gate or nears_gate or is_spent:
            await asyncio.wait([turn], timeout=patience_s)
        if not turn.done() and self._is_safe_to_cancel:
            cancelling = asyncio.create_task(self._session.cancel())
            await asyncio.wait([turn], timeout=patience_s)
            cancelling.cancel()
        turn.cancel()
        await asyncio.gather(turn, return_exceptions=True)

    def _told(self, message: Message) -> None:
        self._claim.told(message)
        self._untold = [later for later in self._untold if later.mark > message.mark]

    async def _take_turn(self, text: str, accepted: Callable[[], None] = lambda: None) -> str:
        """Why the turn stopped: `checkpoint`, `loop`, or the protocol's reason."""
        outputs = self._observer.outputs
        self._unreceived.append((text, accepted))
        text = "\n\n".join(each for each, _ in self._unreceived)
        self._recorder.write("prompt", text)
        self._observer.begin_turn()
        self._stopped_at_gate = False
        self._interrupt.clear()
        turn = self._turn = asyncio.create_task(self._prompt(text))
        receipt = self._observer.at_next_output(self._on_receipt)
        # The presets' agents take seconds to store a prompt, and some drop it if its call fails.
        if not self._preset.command:
            await asyncio.wait([turn], timeout=ACCEPTED_AFTER_S)
            if not turn.done() or not turn.exception():
                receipt()
        await self._see_through(turn)
        stop = turn.result()
        if stop == "max_turn_requests" and self._preset.stops_loops:
            return "loop"
        if stop == "max_turn_requests" and self._observer.outputs > outputs:
            return "checkpoint"
        return "checkpoint" if self._stopped_at_gate else stop

    def _on_receipt(self) -> None:
        received, self._unreceived = self._unreceived, []
        for _, accepted in received:
            accepted()

    async def _see_through(self, turn: asyncio.Task[str]) -> None:
        final_error = self._observer.retries.final_error
        events = (self._interrupt, self.wanted_after_round)
        signals = [asyncio.create_task(event.wait()) for event in events]
        try:
            awaited: list[asyncio.Future[Any]] = [turn, final_error, *signals]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for signal in signals:
                signal.cancel()
        while not turn.done():  # a cancel that comes before the turn is under way is lost
            if final_error.done():
                raise ProviderError(final_error.result())
            # At the gate, neither a call's usage nor a tool's result is lost.
            if cancels := not self._has_gate and (self._is_safe_to_cancel or self._repeating):
                await self._session.cancel()
            await asyncio.wait([turn], timeout=CANCEL_AGAIN_S if cancels else _LOOK_AGAIN_S)

    @property
    def _is_safe_to_cancel(self) -> bool:
        if not self._preset.forgets_cancelled_turn:
            return True
        # A tool may end before the cancel arrives, so this is only for want of a gate.
        return not self._has_gate and self._observer.tool_is_running

    async def interrupt_before_tool(self) -> bool:
        """End a turn that is to be interrupted, now that its agent waits for a permission."""
        is_due = self._interrupt.is_set() or not self._claim.held
        if is_due and self._preset.forgets_cancelled_turn:
            await self._session.cancel()
        return is_due and self._preset.forgets_cancelled_turn

    async def _prompt(self, text: str) -> str:
        answer, failed = None, True
        try:
            answer = await self._session.prompt(text)
            if self._observer.turn_failed:
                raise RequestError(0, self._observer.last_chunk.strip() or "Its turn failed.")
            failed = False
        except RequestError as error:
            if _COST_LIMIT in str(error):
                raise OwnLimitReached from None
            if get_in(error.data, "errorKind") == "loop_detected":  # Qwen's own detector
                answer, failed = {"stopReason": "loop"}, False
            elif _TURN_LIMIT in str(error):
                answer, failed = {"stopReason": "max_turn_requests"}, False
            else:
                raise
        finally:
            self._observer.end_turn(failed)
            self._usage_tracker.end_turn(get_in(answer, "usage"))
        return str(get_in(answer, "stopReason"))

    def _unfinished(self, stop: str) -> str:
        why = "" if stop == "end_turn" else f" ({stop})"
        text = f"A reminder made no difference{why}."
        if denials := self._claim.attempt.denials:
            text += f" It was denied: {'; '.join(denials)}."
        return text
