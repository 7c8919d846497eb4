"""Sort an agent's updates into progress, mere activity, usage and signs of an outage."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from mission_es.engine.claim import Claim
from mission_es.workers.agents.calls import ToolCall, result_text
from mission_es.workers.agents.loops import LoopDetector
from mission_es.workers.agents.outages import Retries
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.transport import Json, get_in
from mission_es.workers.agents.usage_tracker import UsageTracker

MAX_OPEN_CALLS = 256
TRUST_SPEECH_AFTER_S = 0.5
_RETRY_THOUGHT = re.compile(
    r"\[Retry \d+/\d+\] ?(?P<error>.*?)(?:\. Retrying in (?P<wait_s>\d{1,9})s\.\.\.)?\s*", re.DOTALL
)
"""The wait is Gemini's own, so it must not be read as the provider's reset time."""


class Observer:
    """Reads every notification of one agent, and tells the claim whether it is making progress.

    Text alone is not proof that the model works, since agents also send their provider's errors as
    text. It is "trusted" only if the turn has not failed `TRUST_SPEECH_AFTER_S` later.
    """

    def __init__(self, claim: Claim, recorder: AgentRecorder, usage_tracker: UsageTracker) -> None:
        self._claim, self._recorder, self._usage_tracker = claim, recorder, usage_tracker
        self._calls: dict[str, ToolCall] = {}
        self._speech_timer: asyncio.TimerHandle | None = None
        self._output_at = time.monotonic()
        self.retries = Retries()
        self.live = False
        """False until the first prompt. Updates before it only replay earlier rounds."""
        self.outputs = 0
        """How often the model has produced output: a tool call, or trusted text."""
        self.turn_failed = False
        """Codex ends a failed turn normally, and reports the failure only in a status update."""
        self.last_chunk = ""
        """The last text without a message id, which is how Codex sends a failed turn's error."""
        self.loop_detector = LoopDetector()
        self.on_loop: Callable[[ToolCall], None] = lambda call: None
        self.updated = asyncio.Event()
        """Set when a tool call gains details."""
        self.before_tool: Callable[[], None] = lambda: None
        self.after_tool: Callable[[ToolCall, str], None] = lambda call, output: None
        self._after_tool_ends: list[Callable[[], None]] = []
        self._at_output: list[Callable[[], None]] = []

    @property
    def tool_is_running(self) -> bool:
        return any(call.begun for call in self._calls.values())

    def call(self, id: Any) -> ToolCall:
        return self._calls.get(str(id)) or ToolCall()

    def record_if_begun(self, call: ToolCall) -> None:
        if call.begun and not call.recorded:
            call.recorded = True
            self._recorder.write("tool", str(call), arguments=call.arguments)

    def at_next_output(self, action: Callable[[], None]) -> Callable[[], None]:
        """Run `action` when the model next produces output.

        Calling the returned function runs it sooner. Either way it runs only once.
        """
        once = cache(action)
        self._at_output.append(once)
        return once

    def after_next_model_call(self, action: Callable[[], None]) -> None:
        """Run `action` at the model's first output after the next tool call has ended."""
        self._after_tool_ends.append(action)

    def begin_turn(self) -> None:
        self.live, self.turn_failed, self.last_chunk = True, False, ""
        self._recorder.last_words = ""
        self._progress(trusted=False)

    def end_turn(self, failed: bool) -> None:
        if self._speech_timer:
            self._speech_timer.cancel()
            self._speech_timer = None
            if not failed:
                self._on_model_output()
        self._calls.clear()
        self._after_tool_ends, self._at_output = [], []
        self._claim.liveness.set_awaits_model(True)
        self._recorder.end_speech()

    def on_notification(self, method: str, params: Any) -> None:
        """Handle one notification from the agent."""
        # Usage and status updates follow real output closely. They don't count as activity, or an
        # agent that then goes silent would seem to be active without making progress.
        if time.monotonic() - self._output_at > self._claim.liveness.sample_interval_s:
            self._claim.activity()
        if not self.live:
            return
        if method == "_claude/sdkMessage":
            self._on_claude_message(get_in(params, "message"))
        elif method == "session/update" and isinstance(update := get_in(params, "update"), dict):
            self._usage_tracker.on_update(update)
            self._on_update(update)
            self._claim.liveness.set_awaits_model(not self.tool_is_running)

    def retrying(self, error: str, wait_s: float = 0) -> None:
        self._claim.activity()
        if error != self.retries.last_error:
            self._recorder.write("retry", error)
        self.retries.add(error, wait_s)

    def _on_claude_message(self, message: Any) -> None:
        self._usage_tracker.on_claude_message(message)
        if get_in(message, "subtype") == "api_retry":
            status, wait_ms = get_in(message, "error_status"), get_in(message, "retry_delay_ms")
            error = (
                f"{get_in(message, 'error')} (status {status})" if status else "connection error"
            )
            self.retrying(error, wait_ms / 1000 if isinstance(wait_ms, int | float) else 0)

    def _on_update(self, update: Json) -> None:
        text = get_in(update, "content", "text")
        match update.get("sessionUpdate"):
            case "agent_message_chunk" if text:
                # Codex gives the model's own words a message id, and errors none.
                self.last_chunk = "" if update.get("messageId") else str(text)
                self._on_message_chunk(str(text))
            case "agent_thought_chunk" if retry := _RETRY_THOUGHT.fullmatch(str(text)):
                self.retrying(retry["error"], int(retry["wait_s"] or 0))
            case "agent_thought_chunk" if text:
                self.retries.clear()
                self._recorder.speech("thought", str(text))
            case "tool_call":
                self._begin_call(update)
            case "tool_call_update" if str(update.get("toolCallId")) in self._calls:
                self._advance_call(update)
            case "notice":
                words = (update.get("title"), update.get("description"))
                self._recorder.write("notice", ": ".join(str(word) for word in words if word))
            case "session_info_update":
                codex = get_in(update, "_meta", "codex")
                self.turn_failed |= get_in(codex, "threadStatus", "type") == "systemError"
                if error := get_in(codex, "error"):
                    self.retrying(
                        str(get_in(error, "additionalDetails") or get_in(error, "message"))
                    )

    def _on_message_chunk(self, text: str) -> None:
        """Record text, and trust it only later: it may be an error, just before the turn fails."""
        self._recorder.speech("message", text)
        self._progress(trusted=False)
        if self._speech_timer is None:
            loop = asyncio.get_running_loop()
            self._speech_timer = loop.call_later(TRUST_SPEECH_AFTER_S, self._trust_speech)

    def _trust_speech(self) -> None:
        self._speech_timer = None
        if not self.turn_failed:
            self._on_model_output()

    def _progress(self, trusted: bool = True) -> None:
        """Only trusted output clears a streak of hangs, or ends a provider's pause."""
        self._output_at = time.monotonic()
        if trusted:
            self._claim.progress()
        else:
            self._claim.liveness.busy()

    def _on_model_output(self) -> None:
        self.outputs += 1
        self.retries.clear()
        self._progress()
        while self._at_output:
            self._at_output.pop(0)()

    def _begin_call(self, update: Json) -> None:
        self.before_tool()
        if len(self._calls) >= MAX_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        self._calls.setdefault(str(update.get("toolCallId")), ToolCall())
        self._recorder.last_words = ""
        self._on_model_output()
        self._advance_call(update)

    def _advance_call(self, update: Json) -> None:
        id = str(update.get("toolCallId"))
        call = self._recorder.last_call = self._calls[id]
        call.learn(update)
        self.updated.set()
        result = result_text(update)
        self.record_if_begun(call)
        if call.ended:
            del self._calls[id]
            self._recorder.write("result", result, status=call.status)
            self._at_output += self._after_tool_ends
            self._after_tool_ends = []
            self.after_tool(call, result or call.last_output)
            if self.loop_detector.completes_loop(call, result or call.last_output):
                self.on_loop(call)
        # An update with nothing new is a heartbeat, which a stuck command sends too.
        if call.ended or (result and result != call.last_output):
            call.last_output = result
            self._progress()
