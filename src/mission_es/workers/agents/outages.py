"""Classify an agent's error as a provider's temporary outage, or as a permanent error.

Codes decide where an agent passes them on. Wording decides where there is no code, or where one
code has several meanings: 429 is also a spent quota, 403 also moderation, and Gemini gives 500 to
every error that has no status. Only errors are read here, never what a model has said.

An agent's own retries count as an outage after a minute, or after 5 minutes with no word from it.
"""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from mission_es.domain.values import OutageKind
from mission_es.workers.agents import reset_times
from mission_es.workers.agents.json_rpc import RequestError
from mission_es.workers.agents.transport import get_in

PermanentKind = Literal["unknown-model", "bad-request"]
_Kind = TypeVar("_Kind", bound=str)

_STATUS = r"(?:^|status\W*|code\W*|error\W*|HTTP\W*|[(\[])(?:{})\b"
# The protocol's codes, HTTP statuses, and the `errorKind` of Claude or the `errorName` of OpenCode.
_OUTAGE_CODES: dict[int | str, OutageKind] = {
    **dict.fromkeys((-32000, 401, 403, "ProviderAuthError", "authentication_failed"), "login"),
    **dict.fromkeys(("oauth_org_not_allowed", "account_on_hold"), "login"),
    **dict.fromkeys(("verification_required", "cloud_credential_error"), "login"),
    **dict.fromkeys((-32003, 402, "billing_error"), "quota"),
    **dict.fromkeys((429, "rate_limit"), "rate-limit"),
    **dict.fromkeys((-32004, 408, 500, 502, 503, 504, 529, "overloaded", "server_error"), "server"),
}
_UNAVAILABLE = frozenset({502, 503, 504, 529})
_PERMANENT_CODES: dict[int | str, PermanentKind] = {
    "model_not_found": "unknown-model",
    **dict.fromkeys((400, 404, 413, 422, "invalid_request", "ContextOverflowError"), "bad-request"),
}
_BAD_ACCOUNT = (
    r"api.?key (is )?(not valid|invalid|expired)|(invalid|incorrect) api.?key|upgrade to plus"
    r"|(organi[sz]ation|workspace|account) (is|has been) (disabled|deactivated|suspended)"
    r"|location is not supported"
)
"""These count even with the status of a bad request, which may name a field such as `api_key`."""
# In order: a spent quota is often answered with the status of a rate limit.
_OUTAGE_WORDS: dict[OutageKind, str] = {
    "quota": r"(?<!disk )quota(?!increase)|(?<!not your )usage limit|spend(ing)? (limit|cap)"
    r"|(weekly|daily|monthly|session|key|hard) limit|budget has been exceeded|check your billing"
    r"|free usage exceeded|no payment method|requires more credits|exhausted your capacity"
    r"|(hit|reached) your (?!rate)([\w-]+ )?limit|\d-hour limit|credit balance|billing.error"
    r"|out of credits|out of (extra )?usage|limit will reset|arrearage|account is in good standing"
    rf"|insufficient (credit|balance|funds)|credits (are )?(required|depleted)"
    rf"|{_STATUS.format(402)}",
    "rate-limit": r"rate.?limit|too many requests|resource.exhausted|throttl|rate exceeded"
    rf"|too many tokens.*please wait|{_STATUS.format(429)}",
    "login": r"api.?key|unauthori[sz]ed|authenticat|auth.?error|not (logged|signed) in|/login"
    rf"|credentials|token (has )?expired|missing environment variable"
    r"|security token .* is (expired|invalid)|token could not be refreshed|(log|sign) in again"
    rf"|{_BAD_ACCOUNT}|{_STATUS.format('401|403')}",
    "server": r"overloaded|server.error|service unavailable|bad gateway|gateway time|high demand"
    r"|at capacity|ECONN(REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|(cannot|unable to) connect"
    r"|fetch failed|connection (error|failed)|upstream connect error|stream disconnected"
    r"|no capacity available|E(HOST|NET)UNREACH|error sending request|deadline (expired|exceeded)"
    r"|error (occurred )?while processing your request|an internal error has occurred"
    r"|socket hang up|socket connection was closed|connection (reset|closed)|network error"
    r"|(request|operation|stream idle) time(d )?out|premature close|(^|: )terminated( \(|$)"
    rf"|{_STATUS.format('50[0234]|52[0-49]')}",
}
_PERMANENT_WORDS: dict[PermanentKind, str] = {
    "unknown-model": r"model.not.found|(unknown|invalid|unsupported) model\b|not a valid model"
    r"|\bmodels?(/\S+| \S+)? (is |was )?(not found|does not exist)|model is not supported"
    r"|issue with the selected model|n[o']t have access to (the )?model\b|no endpoints found"
    r"|requested entity was not found|model not exist|model identifier is invalid|^model: \S+$"
    r"|deployment for this resource does not|been decommissioned|be verified to use the model",
    "bad-request": r"moderation|(was|been) flagged|(usage|content( management)?) polic"
    r"|content.filter|inappropriate content|(prompt|input) is too long|context.(window|length)"
    r"|request.(entity.)?too.large|exceeds the maximum number of tokens"
    r"|content exists risk|prohibited.content|range of input length"
    r"|context is too large|conversation too long|autocompact is thrashing",
}
_NO_STATUS = "Unknown stream execution error"
"""Gemini's words for an error of its own, which it too gives the status 500."""
MAX_DETAIL = 1_000
MAX_RETRYING_S = 60
MAX_SILENCE_S = 300
"""After a retry. Codex sleeps as long as the provider asks, and doesn't say how long that is."""
LOGIN_RETRIES = 3
MAX_RATE_LIMIT_S = 900
"""Providers mix up "quota" and "rate limit". A stated wait longer than this means a quota."""


@dataclass(frozen=True)
class TemporaryError:
    """A provider's temporary outage: the same request may succeed later."""

    kind: OutageKind
    detail: str
    reset_at: float | None = None
    """When the provider says that it will serve again, in seconds since the epoch."""


@dataclass(frozen=True)
class PermanentError:
    """An error that the same request would meet again."""

    kind: PermanentKind
    detail: str


class Retries:
    """Counts an agent's own retries since its model last answered.

    Some agents retry for ever. The future `final_error` gets the error once it is not worth waiting
    for them any longer.
    """

    def __init__(self) -> None:
        self.final_error: asyncio.Future[TemporaryError | PermanentError]
        self.final_error = asyncio.get_running_loop().create_future()
        self._silence: asyncio.TimerHandle | None = None
        self.clear()

    def clear(self) -> None:
        self._stop_timer()
        self.last_error: str | None = None
        self._count = 0
        self._since: float | None = None

    def add(self, error: str, wait_s: float) -> None:
        self.last_error = error
        self._count += 1
        now = time.monotonic()
        self._since = self._since or now
        self._stop_timer()
        if self.final_error.done():
            return
        found = from_text(error) or TemporaryError("server", _detail(error))
        if isinstance(found, PermanentError):
            self.final_error.set_result(found)
        elif wait_s > MAX_RETRYING_S:
            self.final_error.set_result(replace(found, reset_at=time.time() + wait_s))
        elif now - self._since > MAX_RETRYING_S or (
            found.kind == "login" and self._count >= LOGIN_RETRIES
        ):
            self.final_error.set_result(found)
        else:
            loop = asyncio.get_running_loop()
            self._silence = loop.call_later(MAX_SILENCE_S, self.final_error.set_result, found)

    def _stop_timer(self) -> None:
        if self._silence:
            self._silence.cancel()


def describe(error: RequestError) -> str:
    """An agent's error as a user can read it."""
    details = get_in(error.data, "details") or get_in(error.data, "message") or ""
    message = str(error).removeprefix("Internal error").removeprefix(": ")
    return ": ".join(filter(None, (message, str(details)))) or str(error)


def from_error(
    error: RequestError, retried: str | None = None, status: int | None = None
) -> TemporaryError | PermanentError | None:
    """`retried` is the error that the agent last retried after, `status` the provider's own."""
    text = describe(error)
    if text.startswith(_NO_STATUS):
        return None
    name = str(get_in(error.data, "errorKind") or get_in(error.data, "errorName"))
    found = _classify(text, (name, status or error.code))
    if found is None and retried:
        return from_text(retried) or TemporaryError("server", _detail(text))
    if isinstance(found, TemporaryError) and (
        at := reset_times.iso_time(get_in(error.data, "resetsAt"))
    ):
        return replace(found, reset_at=at)
    return found


def from_text(text: str) -> TemporaryError | PermanentError | None:
    """Only for text that is known to be an error: a model may well talk about rate limits."""
    return _classify(text, ())


def _classify(text: str, codes: tuple[int | str, ...]) -> TemporaryError | PermanentError | None:
    head, detail = text[:MAX_DETAIL], _detail(text)
    by_code = next(filter(None, map(_OUTAGE_CODES.get, codes)), None)
    permanent = next(filter(None, map(_PERMANENT_CODES.get, codes)), None)
    if permanent == "unknown-model":
        return PermanentError(permanent, detail)
    is_certain = by_code == "quota" or not _UNAVAILABLE.isdisjoint(codes)
    if not is_certain and (named := _match(_PERMANENT_WORDS, head)):
        return PermanentError(named, detail)
    if not (by_code or permanent) and _says(_STATUS.format("400|404|413|422"), head):
        permanent = "bad-request"
    by_words = _match(_OUTAGE_WORDS, head)
    # Google answers a bad key with 400, and Anthropic an empty account.
    if permanent and by_words != "quota" and not _says(_BAD_ACCOUNT, head):
        return PermanentError(permanent, detail)
    kind = "quota" if by_words == "quota" else by_code or by_words
    if kind is None:
        return None
    delay_s = reset_times.stated_delay_s(head)
    if delay_s is None:
        return TemporaryError(kind, detail, reset_times.stated_time(head, time.time()))
    if kind in ("quota", "rate-limit"):
        kind = "quota" if delay_s > MAX_RATE_LIMIT_S else "rate-limit"
    return TemporaryError(kind, detail, time.time() + delay_s)


def _match(patterns: dict[_Kind, str], text: str) -> _Kind | None:
    return next((kind for kind in patterns if _says(patterns[kind], text)), None)


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _detail(text: str) -> str:
    with suppress(ValueError, RecursionError):  # some agents pass on the provider's whole answer
        body = json.loads(text)
        text = str(get_in(body, "error", "message") or get_in(body, "detail") or text)
    return text.strip()
