"""The OpenAPI document, generated from the routes' parameters and return types.

It is built when it is first asked for, so it adds nothing to the time that a server takes to start.
"""

import inspect
from collections.abc import Iterator
from types import GenericAlias
from typing import Any, get_args, get_origin

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts
from pydantic import ConfigDict, TypeAdapter
from sse_starlette import EventSourceResponse

from mission_es.queries.reads import READS
from mission_es.server.owner_api.guard import UPLOADS, is_open
from mission_es.server.owner_api.routing import Json
from mission_es.server.worker_api.problems import Problem

INTRODUCTION = """\
Start, follow and steer missions. Send a token from `mission owners add` as the bearer.

An `id` is a mission's or a node's, or a unique prefix of one. Another owner's is unknown.
An answer comes once all that it shows is committed. A refusal is an RFC 9457 problem document
with a stable `code`. Only the operator can land, attach, clean and import.

A feed starts after `Last-Event-ID` or `after`, so a reader that reconnects has no gap and no
repeat. An `Idempotency-Key` never expires. A request is refused if its `Host` is neither the
server's own nor in `public_urls`, or if it comes from a page of another origin.

`POST /v1/mcp` has the owner's MCP tools, over streamable HTTP and with the same token.
"""

_REFUSALS = {
    "401": "The token is missing, unknown or revoked.",
    "403": "This token, or this site, may not do it.",
    "404": "Nothing of yours has this id.",
    "4XX": "409: the state does not allow it. 413: too large. 400 and 422: bad input.",
    "503": "The store is away; try again.",
}
_FILE = {
    "description": "A file from `mission export`, as it is.",
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
_NEXT = {"description": 'The next page, as `rel="next"`.', "schema": {"type": "string"}}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=INTRODUCTION, routes=app.routes
    )
    routes = [route for route in iter_route_contexts(app.routes) if route.path in document["paths"]]
    answers = {str(route.name): _answer_type(route.endpoint) for route in routes}
    json_types = {name: kind for name, kind in answers.items() if not _media_types(name, kind)}
    schemas, definitions = _schemas(json_types | {"problem": Problem})
    components = document["components"]
    components["schemas"] |= definitions
    for unused in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][unused]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if is_open(method.upper(), path) and method == "get":
                operation["security"] = []
            if path in UPLOADS:
                operation["requestBody"] = _FILE
            operation["responses"] = _responses(operation, schemas, answers)
    return document


def _responses(
    operation: dict[str, Any], schemas: dict[str, Any], answers: dict[str, Any]
) -> dict[str, Any]:
    name = operation["operationId"]
    answer: dict[str, Any] = {
        "description": "Done.",
        "content": {kind: {} for kind in _media_types(name, answers[name])}
        or {"application/json": {"schema": schemas[name]}},
    }
    if name in ("list", "log"):
        answer["headers"] = {"Link": _NEXT}
    problem = {"application/problem+json": {"schema": schemas["problem"]}}
    responses = {min(operation["responses"]): answer} | {
        status: {"description": words, "content": problem}
        for status, words in _REFUSALS.items()
        if "security" not in operation or status == "403"
    }
    if name == "readiness":
        responses["503"] = answer | {"description": "Commits fail or are slow."}
    return responses


def _answer_type(endpoint: Any) -> Any:
    """The return type of a route's function, without any `Json[...]` around it."""
    annotation = inspect.signature(endpoint, eval_str=True).return_annotation
    return get_args(annotation)[0] if get_origin(annotation) is Json else annotation


def _schemas(types: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The JSON schema of each type, and the definitions that those refer to."""
    # Wrapped in one tuple, the types share their definitions and take over this configuration.
    together: Any = GenericAlias(tuple, tuple(types.values()))
    adapter = TypeAdapter(together, config=ConfigDict(use_attribute_docstrings=True))
    schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
    return dict(zip(types, schema["prefixItems"], strict=True)), schema["$defs"]


def _media_types(name: str, answer_type: Any) -> list[str]:
    """The media types of a route that does not answer with one JSON document."""
    if answer_type is EventSourceResponse:
        return ["text/event-stream"]
    if get_origin(answer_type) is Iterator:
        return [READS[name].media_type]
    return ["text/plain", "application/openmetrics-text"] if name == "metrics" else []
