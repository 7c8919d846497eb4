"""Answer an agent's requests for permission."""

import asyncio
from contextlib import suppress
from typing import Any

from mission_es.domain.refusal import Refusal
from mission_es.domain.text import one_line
from mission_es.engine.claim import Claim
from mission_es.workers.agents.boundary import Boundary
from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.permissions import EDITING, READING, Policy
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.transport import LEFT_OUT, Json, get_in, listed
from mission_es.workers.agents.turns import Turns

DETAILS_LIMIT_S = 2
DENIED = (
    "You are not allowed to {action}. {why}. Use what your prompt lists as allowed, one plain "
    "command at a time, or call `give_up_mission` and say what you lacked."
)


class PermissionHandler:
    """The protocol's refusal carries no reason, so the reason is told in a message."""

    def __init__(
        self,
        claim: Claim,
        policy: Policy,
        observer: Observer,
        recorder: AgentRecorder,
        boundary: Boundary,
        turns: Turns,
    ) -> None:
        self._claim, self._policy, self._observer = claim, policy, observer
        self._recorder, self._boundary, self._turns = recorder, boundary, turns

    async def answer(self, request: Any) -> Json:
        self._claim.liveness.busy()
        asked = get_in(request, "toolCall")
        call = self._observer.call(get_in(asked, "toolCallId"))
        call.learn(asked if isinstance(asked, dict) else {})
        await self._await_paths(call)
        self._recorder.last_call = call
        allowed = self._claim.held and (self._policy.allows(call) or await self._ask_owner(call))
        if await self._turns.interrupt_before_tool():
            return {"outcome": {"outcome": "cancelled"}}
        if allowed:
            call.status = "in_progress"
            self._observer.record_if_begun(call)  # Gemini says no more of it until it has ended
            self._claim.liveness.set_awaits_model(not self._observer.tool_is_running)
        elif not self._claim.held:
            self._turns.wanted_after_round.set()
        # Never "always": agents write that into the user's own configuration.
        wanted = "allow_once" if allowed else "reject_once"
        for option in listed(get_in(request, "options")):
            if get_in(option, "kind") == wanted:
                return {"outcome": {"outcome": "selected", "optionId": get_in(option, "optionId")}}
        return {"outcome": {"outcome": "cancelled"}}

    async def _await_paths(self, call: ToolCall) -> None:
        """OpenCode may ask to read before it has said what."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DETAILS_LIMIT_S):
                while call.kind in READING + EDITING and not (call.paths or call.begun):
                    self._observer.updated.clear()
                    await self._observer.updated.wait()

    async def _ask_owner(self, call: ToolCall) -> bool:
        action = self._policy.describe(call)
        if entry := self._policy.lacks(call):
            self._recorder.write("permission", f"Blocked by the sandbox: {action}")
            self._turns.tell(self._boundary.refused(entry))
            return False
        allowed = False
        if LEFT_OUT in action:  # the owner can't judge what they can't see
            self._claim.builtin.denied(action)
        else:
            with suppress(Refusal):
                allowed = await self._claim.permit(action)
        if allowed:
            self._recorder.write("permission", f"The owner has allowed: {action}")
        elif self._claim.held:
            refused = action in self._claim.mission.refused
            why = "The owner said no" if refused else "It needs the owner's yes, and there is none"
            self._turns.tell(DENIED.format(action=one_line(action, 500), why=why))
            self._recorder.write("permission", f"Denied: {action}")
        else:
            self._recorder.write("permission", f"Waiting for the owner: {action}")
        return allowed
