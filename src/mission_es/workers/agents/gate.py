"""How each agent is made to wait at the engine's gate between two model calls. Cheap to import.

At that moment the last call's usage is known, its tools' results are in the agent's history, and
the next call is not yet paid for. So it is where a turn is stopped: because a limit is reached,
because the round is over, or to pass on a correction. The protocol has no such moment.

    Claude     a hook after each batch of tool calls, whose answer can end the turn
    Gemini     a hook before each call, whose answer can end the turn
    Codex      a hook before each call, which is kept waiting while the turn is cancelled
    OpenCode   instructions that it fetches from a URL before each call; likewise
    Qwen       its request for queued messages, after each batch of tool calls

Where the user has turned hooks off, nothing comes to the gate, and turns are cancelled instead.
"""

import shlex
import sys
from pathlib import Path
from typing import Any

KEY_VARIABLE = "MISSION_GATE"
"""It holds the gate's path, which ends in its key."""
QWEN_METHOD = "craft/drainMidTurnQueue"
QWEN_ANSWER = {"messages": [], "hasQueuedPrompt": False}
END_TURN = '{"continue": false, "stopReason": "The engine has ended this turn."}'
HOOK_LIMIT_S = 30

_SCRIPT = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("gate_hook.py"))])
# To some agents a failed hook is a reason to block the call.
_COMMAND = f'{_SCRIPT} "$MISSION_URL" "${KEY_VARIABLE}" 2>/dev/null || true'


def hook(timeout: int = HOOK_LIMIT_S) -> dict[str, Any]:
    """The hook's entry in an agent's settings. `timeout` is in that agent's unit."""
    return {"type": "command", "command": _COMMAND, "timeout": timeout}
