"""HTTP helpers of both APIs: refusals as problem documents, bearer tokens and JSON bodies."""

import json
from http import HTTPStatus
from typing import Any, NotRequired

from starlette.requests import Request
from starlette.responses import JSONResponse
from typing_extensions import TypedDict

from mission_es.domain.refusal import Code, Refusal
from mission_es.domain.text import repair
from mission_es.server.worker_api.bodies import checked_json

MAX_BODY = 64 * 1024**2
MAX_VALUES = 500_000
"""How many JSON values a body may have: enough for the largest decomposition that is allowed."""

_STATUS = {
    "not-found": 404,
    "not-owner": 403,
    "no-authority": 403,
    "unauthenticated": 401,
    "too-large": 413,
    "store-unavailable": 503,
    "store-busy": 503,
    **dict.fromkeys(("blank-text", "bad-input", "bad-setting", "bad-after", "no-children"), 422),
}


class Problem(TypedDict):
    """A refusal, as RFC 9457 has it."""

    type: str
    title: str
    status: int
    code: Code
    """Stable, for programs."""
    detail: str
    """The cause, and what to do instead."""
    follow_up: NotRequired[str]
    """Of a landing: the goal of a follow-up that would mend it."""


def problem(refusal: Refusal, status: int | None = None) -> JSONResponse:
    """An RFC 9457 problem document. A code that `_STATUS` lacks gives 409 Conflict."""
    status = status or _STATUS.get(refusal.code, 409)
    document: Problem = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": refusal.code,
        "detail": repair(refusal.message),
    }
    if refusal.follow_up:
        document["follow_up"] = repair(refusal.follow_up)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse(document, status, headers, "application/problem+json")


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Refusal("unauthenticated", "Send your token as `Authorization: Bearer TOKEN`.")
    return token.strip()


async def checked(request: Request) -> Request:
    return Request(request.scope, await checked_json(request, MAX_BODY, MAX_VALUES))


async def json_body(request: Request) -> dict[str, Any]:
    try:
        document = json.loads(await (await checked(request)).body())
    except ValueError as error:
        raise Refusal("bad-input", f"The body is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise Refusal("bad-input", "The body must be a JSON object.")
    return document
