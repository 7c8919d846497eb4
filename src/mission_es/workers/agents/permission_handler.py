"""Answer an agent's requests for permission."""

import asyncio
from contextlib import suppress
from typing import Any

from mission_es.domain.refusal import Refusal
from mission_es.engine.claim import Claim
from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.permissions import EDITING, READING, Policy
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.transport import LEFT_OUT, Json, dig, listed

DETAILS_LIMIT_S = 2


class PermissionHandler:
    def __init__(
        self, claim: Claim, policy: Policy, observer: Observer, recorder: AgentRecorder
    ) -> None:
        self._claim, self._policy, self._observer, self._recorder = (
            claim,
            policy,
            observer,
            recorder,
        )
        self.denials = 0
        self.last_denied: str | None = None
        self.wanted_after_round = asyncio.Event()
        """The agent wants to act, but its round is over, if only in order to ask the owner."""

    async def answer(self, request: Any) -> Json:
        self._claim.liveness.busy()
        asked = dig(request, "toolCall")
        call = self._observer.call(dig(asked, "toolCallId"))
        call.learn(asked if isinstance(asked, dict) else {})
        await self._await_paths(call)
        self._recorder.last_call = call
        allowed = self._claim.held and (self._policy.allows(call) or await self._ask_owner(call))
        if allowed:
            call.status = "in_progress"
            self._claim.liveness.set_awaits_model(not self._observer.tool_is_running)
        elif not self._claim.held:
            self.wanted_after_round.set()
        # Never "always": agents write that into the user's own configuration.
        wanted = "allow_once" if allowed else "reject_once"
        for option in listed(dig(request, "options")):
            if dig(option, "kind") == wanted:
                return {"outcome": {"outcome": "selected", "optionId": dig(option, "optionId")}}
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
        allowed = False
        if LEFT_OUT in action:  # the owner can't judge what they can't see
            self._claim.builtin.denied(action)
        else:
            with suppress(Refusal):
                allowed = await self._claim.permit(action)
        if allowed:
            self._recorder.write("permission", f"The owner has allowed: {action}")
        elif self._claim.held:
            self.denials += 1
            self.last_denied = action
            self._recorder.write("permission", f"Denied: {action}")
        else:
            self._recorder.write("permission", f"Waiting for the owner: {action}")
        return allowed
