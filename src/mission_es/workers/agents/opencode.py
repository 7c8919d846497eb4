"""OpenCode's own HTTP server, which knows what its protocol updates leave out.

Over the protocol it gives the cost only after a turn, the tokens of the last model call only, and
no word of retries or of an error's status.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import secrets
import shlex
import shutil
import socket
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mission_es.workers.agents import gate, jsonc
from mission_es.workers.agents.tokens import Tokens, amount, count
from mission_es.workers.agents.transport import get_in, listed
from mission_es.workers.agents.usage_tracker import UsageTracker

if TYPE_CHECKING:
    from mission_es.workers.agents.observer import Observer

ANSWER_LIMIT_S = 5
INTERVAL_S = 1
SETTINGS_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_SUBSTITUTION = re.compile(jsonc.STRING + r'|(\{(?:env|file):[^}"\\]+\})')
_QUOTED = re.compile(r'"\\u0000([^"]+)"')
_POSIX_SHELLS = ("bash", "zsh", "sh", "dash", "ksh")


def with_own_settings(given: str | None) -> str:
    """The user's inline settings, with the gate, and without the unreported call for a title.

    Its snapshots are off too: they scan the project around each model call, for an undo that
    nobody is there to use.
    """
    try:
        settings = jsonc.loads(_quote_substitutions(given or "{}"))
        url = f"{{env:MISSION_URL}}{{env:{gate.KEY_VARIABLE}}}"
        settings["instructions"] = [*settings.get("instructions", ()), url]
        settings.setdefault("agent", {}).setdefault("title", {})["disable"] = True
        settings.setdefault("snapshot", False)
    except (ValueError, TypeError, AttributeError):
        return given or ""  # OpenCode will say what is wrong with them
    return _QUOTED.sub(r"\1", json.dumps(settings, ensure_ascii=False))


def _quote_substitutions(text: str) -> str:
    """OpenCode fills in `{env:NAME}` and `{file:PATH}` first, so they may stand for any value."""
    return _SUBSTITUTION.sub(
        lambda found: f'"\\u0000{found[2]}"' if found[2] else found[0], jsonc.without_comments(text)
    )


def real_shell(env: Mapping[str, str]) -> str:
    """The user's shell, unless that is missing or has a syntax of its own, as fish does."""
    given = env.get("SHELL", "")
    names = [given, "bash"] if os.path.basename(given) in _POSIX_SHELLS else ["bash"]
    return next(filter(None, (shutil.which(n, path=env.get("PATH")) for n in names)), "/bin/sh")


def shell_wrapper(shell: str) -> tuple[str, str]:
    """The relative path and the text of a script that stands in for the user's shell.

    OpenCode misses the end of a command that dies of a signal, and waits for its time limit. The
    script exits with a status instead. It has the shell's name, which OpenCode tells the model.
    """
    script = f'#!/bin/sh\ntrap : TERM\nexport SHELL={shlex.quote(shell)}\n"$SHELL" "$@"\nexit\n'
    return f"shell-{zlib.crc32(os.fsencode(shell)):x}/{os.path.basename(shell)}", script


class Address:
    """Where the server is to listen. With a password, other users of the machine can't drive it."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.login = ("opencode", secrets.token_hex(16))
        self.arguments = ["--hostname", "127.0.0.1", "--port", str(port)]
        self.env = {
            "OPENCODE_SERVER_USERNAME": self.login[0],
            "OPENCODE_SERVER_PASSWORD": self.login[1],
        }


class Status:
    """Polls the server for usage and retries.

    Call `read_usage` once before the first prompt: that reading is the usage of earlier rounds,
    which is subtracted from later ones.
    """

    def __init__(
        self, address: Address, conversation: str, observer: Observer, usage_tracker: UsageTracker
    ) -> None:
        self._conversation, self._observer, self._usage_tracker = (
            conversation,
            observer,
            usage_tracker,
        )
        import httpx2  # slow to load, and no other agent needs it

        self._address, self._errors = address, (httpx2.HTTPError, ValueError)
        # Without proxies, and without certificates, whose loading would block the event loop.
        self._client = httpx2.AsyncClient(timeout=ANSWER_LIMIT_S, trust_env=False, verify=False)
        self._one_at_a_time = asyncio.Lock()
        self._before: Tokens | None = None
        self._retry_at = 0

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_S)
            await self.read_usage()
            state = get_in(await self._get("/session/status"), self._conversation)
            if get_in(state, "type") == "retry" and count(state, "next") != self._retry_at:
                self._retry_at = count(state, "next")
                wait_s = self._retry_at / 1000 - time.time()
                self._observer.retrying(str(get_in(state, "message")), wait_s)

    async def read_usage(self) -> None:
        async with self._one_at_a_time:
            session = await self._get(f"/session/{self._conversation}")
        if used := get_in(session, "tokens"):
            tokens = Tokens(
                count(used, "input") + count(used, "cache", "write"),
                count(used, "cache", "read"),
                count(used, "output") + count(used, "reasoning"),
            )
            self._before = self._before or tokens
            self._usage_tracker.on_totals(
                tokens.since(self._before), amount(get_in(session, "cost"))
            )

    async def last_http_status(self) -> int | None:
        """The HTTP status of the provider's error, if the last message is such an error."""
        messages = listed(await self._get(f"/session/{self._conversation}/message?limit=1"))
        return count(messages and messages[-1], "info", "error", "data", "statusCode") or None

    async def close(self) -> None:
        await self._client.aclose()

    async def _get(self, path: str) -> Any:
        with suppress(*self._errors):
            answer = await self._client.get(self._address.url + path, auth=self._address.login)
            return answer.raise_for_status().json()
        return None
