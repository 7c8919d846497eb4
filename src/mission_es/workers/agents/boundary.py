"""Notice the hosts and paths that the sandbox blocks, and tell the agent and the owner of them."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from mission_es.domain import access
from mission_es.domain.refusal import Refusal
from mission_es.engine.claim import Claim
from mission_es.workers.agents.calls import ToolCall
from mission_es.workers.agents.observer import Observer
from mission_es.workspace.sandbox.sandbox import Sandbox

BLOCKED = (
    "The sandbox does not let you {action}. Do without it if you can. If the work needs it, call "
    "`request_access` with `{entry}`: the owner is asked, and your round ends until they answer."
)
POLL_S = 0.25
SUSPECT_PROVIDER_AFTER_TRIES = 3
"""Some agents retry without reporting it. After this many blocked connections to one host, with no
output from the model yet, that host is suspected to be the model's provider.
"""
_WRAPPED_LINE = re.compile(r"^(.{78}\S.|.{79}\S)\n", re.MULTILINE)
"""Gemini runs commands in a terminal of 80 columns, and passes on the broken lines."""
_BACKGROUND_HOSTS = access.hosts(
    f"fetch:{name}"
    for name in (
        *("*.anthropic.com", "*.claude.ai", "*.claude.com", "*.datadoghq.com", "*.sentry.io"),
        *("*.statsig.com", "*.chatgpt.com", "*.oaiusercontent.com", "play.googleapis.com"),
        *("*.rum.aliyuncs.com", "github.com", "*.github.com"),
        *("*.githubusercontent.com", "169.254.169.254", "metadata.google.internal"),
    )
)
"""Where agents send telemetry, or look for updates and plug-ins. They work on without these."""


class Boundary:
    """`tell` passes a message on to the running agent."""

    def __init__(
        self, claim: Claim, sandbox: Sandbox, observer: Observer, tell: Callable[[str], None]
    ) -> None:
        self._claim, self._sandbox, self._observer, self._tell = claim, sandbox, observer, tell
        self._own_tries: Counter[str] = Counter()
        """Connections that the agent itself tried, with no tool running."""
        self._told: set[str] = set()
        self._asked = False
        observer.before_tool, observer.after_tool = self._note_own_tries, self._after_tool

    def refused(self, entry: str) -> str:
        """Record a tool call that was not let through, and return what the agent is to be told."""
        self._sandbox.record(entry)
        self._told.add(entry)
        return BLOCKED.format(action=_action(entry), entry=entry)

    async def watch_provider(self) -> None:
        """Until the model's first output, poll for signs that its provider's host is blocked.

        Asking early makes it likely that the owner is still at the terminal.
        """
        while not self._observer.outputs:
            await asyncio.sleep(POLL_S)
            self._note_own_tries()
            insists = any(
                count >= SUSPECT_PROVIDER_AFTER_TRIES for count in self._own_tries.values()
            )
            if self._observer.live and (insists or self._observer.retries.last_error):
                await self.ask_for_provider()

    async def ask_for_provider(self) -> None:
        """If a blocked host may be why the model does not answer, ask the owner to allow it."""
        self._note_own_tries()
        if self._own_tries and not (self._observer.outputs or self._asked):
            self._asked, [(entry, _)] = True, self._own_tries.most_common(1)
            reason = "The agent gets no answer from its model, and this may be its provider."
            with suppress(Refusal):
                await self._claim.builtin.request_access(entry, reason)

    def close(self) -> None:
        """Consume the agent's own blocked connections, so that they aren't reported as a tool's."""
        if not self._observer.tool_is_running:
            self._note_own_tries()

    def _note_own_tries(self) -> None:
        if not self._observer.tool_is_running:
            entries = self._sandbox.newly_blocked_hosts()
            self._own_tries.update(entry for entry in entries if not _is_background(entry))

    def _after_tool(self, call: ToolCall, output: str) -> None:
        output = _WRAPPED_LINE.sub(r"\1", output)
        if call.kind in ("execute", "fetch"):
            for entry in self._sandbox.newly_blocked_hosts():
                # An agent goes on with its own background calls while a command runs.
                named = entry.partition(":")[2] in f"{call} {output}"
                if named or not _is_background(entry) or "403" in output:
                    self._sandbox.record(entry)
        if call.kind == "execute" or call.status == "failed":  # to Codex, `cat` is a read
            self._sandbox.record_blocked_paths(output)
        # Many programs print the proxy's answer, which names the entry.
        self._told.update(entry for entry in self._sandbox.blocked if entry in output)
        if news := [entry for entry in self._sandbox.blocked if entry not in self._told]:
            self._tell("\n".join(map(self.refused, news)))


def _action(entry: str) -> str:
    return access.in_words(entry).removesuffix(" outside its sandbox")


def _is_background(entry: str) -> bool:
    if entry.startswith("fetch:registry."):  # OpenCode installs its plug-ins as packages
        return True
    return any(rule.covers(host) for host in access.hosts([entry]) for rule in _BACKGROUND_HOSTS)
