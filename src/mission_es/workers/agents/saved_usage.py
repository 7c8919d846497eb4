"""What an agent spends, read from the history that it saves.

The protocol reports it late or in part, and not at all in the agent's own terminal interface. A
worker may have written these files, so no link is followed.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mission_es.workers.agents.claude_usage import ClaudeCalls, Rates
from mission_es.workers.agents.history import HistoryReader
from mission_es.workers.agents.presets import Agent
from mission_es.workers.agents.tokens import Tokens, amount, count
from mission_es.workers.agents.transport import get_in
from mission_es.workspace import files

MAX_SQLITE_STEPS = 10_000_000
_OPENCODE_SESSIONS = """
    SELECT id, parent_id, tokens_input + tokens_cache_write, tokens_cache_read,
           tokens_output + tokens_reasoning, cost
    FROM session
"""


class Spent(NamedTuple):
    tokens: Tokens
    cost: float = 0


Entry = tuple[object, Spent] | None
"""A model call under a key, since a history may repeat one."""


def _claude(line: Any, rates: Rates) -> Entry:
    if not get_in(line, "message", "usage"):
        return None
    call = ClaudeCalls(rates)
    call.on_stream_event({"type": "message_start", "message": line["message"]})
    return get_in(line, "message", "id"), Spent(call.tokens, call.estimated_cost)


def _codex(line: Any, _: Rates) -> Entry:
    if get_in(line, "type") != "token_usage_record":
        return None
    call = get_in(line, "payload")
    names = ("input_tokens", "cached_input_tokens", "total_tokens")
    return get_in(call, "response_id") or call, _call(get_in(call, "usage"), *names)


def _gemini(line: Any, _: Rates) -> Entry:
    if not (usage := get_in(line, "tokens")):
        return None
    return get_in(line, "id"), _call(usage, "input", "cached", "total")


def _qwen(line: Any, _: Rates) -> Entry:
    usage = get_in(line, "systemPayload", "uiEvent")
    if get_in(usage, "event.name") != "qwen-code.api_response":
        return None
    names = ("input_token_count", "cached_content_token_count", "total_token_count")
    return get_in(line, "uuid"), _call(usage, *names)


def _call(usage: Any, *names: str) -> Spent:
    """The names are those of all its input, the cached part of that, and all its tokens."""
    return Spent(Tokens.from_total(*(count(usage, name) for name in names)))


class _Format(NamedTuple):
    directory: str
    read: Callable[[Any, Rates], Entry]
    id_length: int | None = None
    """How much of a conversation's id the path of its file has."""


_OPENCODE = ".local/share/opencode"
_FORMATS = {
    ".claude": _Format("projects", _claude),
    ".codex": _Format("sessions", _codex),
    ".gemini": _Format("tmp", _gemini, 8),
    ".qwen": _Format("projects", _qwen),
}


class SavedUsage:
    """Counts from its creation on. Both that and `read` block on the disk.

    `folders` has the place of each of the agent's folders. Where they are the owner's own, only
    `conversation` counts; with None, all that is in them does.
    """

    def __init__(
        self, agent: Agent, folders: dict[str, Path], conversation: str | None, rates: Rates
    ) -> None:
        self._agent, self._folders, self._conversation = agent, folders, conversation
        self._rates = rates
        self._history = HistoryReader()
        self._entries: dict[str, Spent] = {}
        self._one_reader = threading.Lock()
        self._last_call = ""
        self.cost_so_far: tuple[str, float] | None = None
        """One of Claude's calls, and what its process had spent up to and including that."""
        self._before = self._total()
        self._calls_before, self.cost_so_far = len(self._entries), None

    @property
    def calls(self) -> int:
        return len(self._entries) - self._calls_before

    def read(self) -> Spent:
        """A cost of zero is an unknown one."""
        with self._one_reader:
            now, prices = self._total(), self._agent.profile.prices
        tokens = now.tokens.since(self._before.tokens)
        cost = tokens.cost(prices) if prices else now.cost - self._before.cost
        return Spent(tokens, max(0, round(cost, 8)))

    def _total(self) -> Spent:
        for name, top in self._folders.items():
            with suppress(OSError, sqlite3.Error):  # the next reading catches up
                if name == _OPENCODE:
                    self._entries.update(self._opencode_sessions(top))
                elif name in _FORMATS:
                    self._entries.update(self._new_calls(top, _FORMATS[name]))
        entries = self._entries.values()
        return Spent(sum((e.tokens for e in entries), Tokens()), sum(e.cost for e in entries))

    def _new_calls(self, top: Path, format: _Format) -> Iterator[tuple[str, Spent]]:
        id = (self._conversation or "")[: format.id_length]
        for record in self._history.new_records(top, format.directory, id):
            with suppress(ValueError, RecursionError):
                if entry := format.read(record, self._rates):
                    self._last_call = str(entry[0])
                    yield self._last_call, entry[1]
                elif get_in(record, "attachment", "type") == "budget_usd":
                    spent = amount(get_in(record, "attachment", "used"))
                    self.cost_so_far = self._last_call, spent or 0

    def _opencode_sessions(self, top: Path) -> Iterator[tuple[str, Spent]]:
        if not (file := files.open_regular(top, "opencode.db")):
            return
        file.close()
        url = f"{(top / 'opencode.db').absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(url, uri=True, timeout=1)) as database:
            database.set_progress_handler(lambda: True, MAX_SQLITE_STEPS)
            for id, parent, *tokens, cost in database.execute(_OPENCODE_SESSIONS):
                if self._conversation in (None, id, parent):
                    yield str(id), Spent(Tokens(*map(count, tokens)), amount(cost) or 0)
