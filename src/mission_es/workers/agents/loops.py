"""Notice an agent that makes the same tool calls again and again, and gets the same results.

Six times in a row is a loop. The agent is told once, and then its round ends as a failure. Polling
a long build is no loop.
"""

import json
import re
import time
from collections import deque

from mission_es.workers.agents.calls import ToolCall

REPEATS = 6
MAX_CYCLE_LENGTH = 12
"""A loop repeats one call, or a sequence of up to this many calls."""
SLOW_CALL_S = 5
_SLEEPS = re.compile(
    r"\bsleep[ (]+[\d.$\"]|^(sleep|wait)$|\b(write_stdin|read_background_output)\b"
)
# These words also occur in searches and in file names, so they count only in a slow call.
_MAY_WAIT = re.compile(
    r"(?<![a-z])(sleep|wait|watch|poll|follow)(?![a-z])|\b(tail|logs)\b.* -\w*f\b", re.IGNORECASE
)
# What differs between runs that are otherwise the same: Qwen's process id, and a test run's time.
_INCIDENTAL = re.compile(r"PGID: \d+|\bin \d+\.\d+ ?(?:ms|s|seconds)\b")
# Neither "0 failed", nor the "Error: (none)" that Qwen adds to every result.
_FAILURE = re.compile(r"(?<!\b0 )(fail|error(?!: \(none\)))", re.IGNORECASE)
# Likewise in a failure's report, where no figure is the point: times, addresses, temporary names.
_INCIDENTAL_TO_FAILURE = re.compile(
    r"\b\d+(\.\d+)? ?(ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d([.,]\d+)?|duration_ms:? [\d.]+"
    r"|\b0x[0-9a-f]{6,}|\bpytest-\d+|/tmp\.?\w{6,}|\b(pid|seed)\W{1,2}\d+",
    re.IGNORECASE,
)
_WORDED_BY_THE_MODEL = ("description", "justification")


class LoopDetector:
    """Polling doesn't count as a loop: it resets the count."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=REPEATS * MAX_CYCLE_LENGTH)

    def reset(self) -> None:
        self._recent.clear()

    def completes_loop(self, call: ToolCall, result: str) -> bool:
        """Take in a call that has ended. Counting starts again after each loop that is found."""
        # Gemini gives no exit status, and a pipe hides one, so the words count too.
        failed = call.status == "failed" or bool(_FAILURE.search(result))
        if _is_polling(call, failed):
            self.reset()
            return False
        arguments = {k: v for k, v in call.arguments.items() if k not in _WORDED_BY_THE_MODEL}
        action = (call.command or call.title, json.dumps(arguments, sort_keys=True), call.edit_hash)
        result = _INCIDENTAL.sub("", result)
        if failed:
            result = _INCIDENTAL_TO_FAILURE.sub("", result)
        self._recent.append(hash((action, call.status, result)))
        recent = list(self._recent)
        for length in range(1, MAX_CYCLE_LENGTH + 1):
            if recent[-length * REPEATS :] == recent[-length:] * REPEATS:
                self.reset()
                return True
        return False


def _is_polling(call: ToolCall, failed: bool) -> bool:
    """A slow failure, such as that of a test suite, is polling only if the call is one to wait."""
    text = call.command or call.name
    is_slow = time.monotonic() - call.began_at >= SLOW_CALL_S
    return bool(_SLEEPS.search(text) or (is_slow and (not failed or _MAY_WAIT.search(text))))
