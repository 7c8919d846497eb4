"""Tell a provider's outage from any other error. Most agents pass on little but its text."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from acp import RequestError

from mission_es.domain.quantities import seconds
from mission_es.domain.values import OutageKind
from mission_es.workers.agents.transport import dig

_STATUS = r"(?:^|status\W*|code\W*|error\W*|HTTP\W*|[(\[])(?:{})\b"
_CODES: dict[int, OutageKind] = {
    -32000: "login",
    -32003: "quota",
    -32004: "server",
    401: "login",
    402: "quota",
    403: "login",
    429: "rate-limit",
    **dict.fromkeys((500, 502, 503, 504, 529), "server"),
}
# In order: a spent quota is often answered with the status of a rate limit.
_WORDS: dict[OutageKind, str] = {
    "quota": r"(?<!disk )quota|(usage|weekly|daily|monthly|spend(ing)?) limit|credit balance"
    rf"|billing.error|insufficient (credit|balance|funds)|out of credits|{_STATUS.format(402)}",
    "rate-limit": rf"rate.?limit|too many requests|resource.exhausted|{_STATUS.format(429)}",
    "login": r"api.?key|unauthori[sz]ed|authenticat|auth.?error|not (logged|signed) in|/login"
    rf"|credentials|token (has )?expired|missing environment variable"
    rf"|{_STATUS.format('401|403')}",
    "server": r"overloaded|server.error|service unavailable|bad gateway|gateway time|high demand"
    r"|ECONN(REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|(cannot|unable to) connect|fetch failed"
    rf"|connection error|request timed out|stream disconnected|{_STATUS.format('50[0234]|529')}",
}
_DELAY = re.compile(
    r"(?:try again|retry(?:ing)?|resets?) (?:in|after) ((?:\d[\d.]* ?[a-z]+(?: and |,? )?){1,4})",
    re.IGNORECASE,
)
_INSTANT = re.compile(
    r"(?:resets?|try again|until|regain access)\D{0,12}"
    r"(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+))",
    re.IGNORECASE,
)
MAX_DETAIL = 1_000
RETRY_PATIENCE_S = 60
LOGIN_RETRIES = 3


@dataclass(frozen=True)
class Trouble:
    kind: OutageKind
    detail: str
    reset_at: float | None = None
    """When the provider says that it will serve again, in seconds since the epoch."""


class Retries:
    """An agent's own retries since its model last answered. Some agents never stop."""

    def __init__(self) -> None:
        self.hopeless: asyncio.Future[Trouble] = asyncio.get_running_loop().create_future()
        self.clear()

    def clear(self) -> None:
        self.last_error: str | None = None
        self._count = 0
        self._since: float | None = None

    def add(self, error: str, wait_s: float) -> None:
        self.last_error = error
        self._count += 1
        now = time.monotonic()
        self._since = self._since or now
        if self.hopeless.done():
            return
        trouble = from_text(error) or Trouble("server", _detail(error))
        if wait_s > RETRY_PATIENCE_S:
            self.hopeless.set_result(replace(trouble, reset_at=time.time() + wait_s))
        elif now - self._since > RETRY_PATIENCE_S or (
            trouble.kind == "login" and self._count >= LOGIN_RETRIES
        ):
            self.hopeless.set_result(trouble)


def describe(error: RequestError) -> str:
    """An agent's error as a user can read it."""
    details = dig(error.data, "details") or dig(error.data, "message") or ""
    message = str(error).removeprefix("Internal error").removeprefix(": ")
    return ": ".join(filter(None, (message, str(details)))) or str(error)


def from_error(
    error: RequestError, retried: str | None = None, status: int | None = None
) -> Trouble | None:
    """`retried` is the error that the agent last retried after, `status` the provider's own."""
    text = describe(error)
    hints = f"{text} {dig(error.data, 'errorKind') or ''} {dig(error.data, 'errorName') or ''}"
    by_code, by_words = _CODES.get(status or error.code), _kind(hints)
    kind = "quota" if by_words == "quota" else by_code or by_words
    if kind is None and retried:
        kind = _kind(retried) or "server"
    if kind is None:
        return None
    reset_at = _instant(dig(error.data, "resetsAt")) or _reset_at(text)
    return Trouble(kind, _detail(text), reset_at)


def from_text(text: str) -> Trouble | None:
    """Only for text that is known to be an error: a model may well talk about rate limits."""
    kind = _kind(text)
    return Trouble(kind, _detail(text), _reset_at(text)) if kind else None


def _kind(text: str) -> OutageKind | None:
    head = text[:MAX_DETAIL]
    return next((kind for kind in _WORDS if re.search(_WORDS[kind], head, re.IGNORECASE)), None)


def _detail(text: str) -> str:
    with suppress(ValueError, RecursionError):  # some agents pass on the provider's whole answer
        text = str(dig(json.loads(text), "error", "message") or text)
    return text.strip()


def _reset_at(text: str) -> float | None:
    if delay := _DELAY.search(text):
        with suppress(ValueError):
            return time.time() + seconds(delay[1].removesuffix(" and ").rstrip(", "))
    stated = _INSTANT.search(text)
    return _instant(stated[1]) if stated else None


def _instant(text: object) -> float | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(text)).timestamp()
    return None
