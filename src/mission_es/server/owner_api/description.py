"""The OpenAPI document. It is made when it is first asked for, so that it costs a start nothing."""

import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any, get_origin

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from mission_es.queries.reads import READS
from mission_es.server.owner_api import documents
from mission_es.server.owner_api.guard import UPLOADS, is_open

INTRODUCTION = """\
Start, follow and steer missions. Send a token from `mission owners add` as the bearer.

An `id` is a mission's or a node's, or a unique prefix of one. Another owner's is unknown.
An answer comes once all that it shows is committed. A refusal is a problem document with a `code`.

`POST /v1/mcp` has the owner's MCP tools, over streamable HTTP and with the same token.
"""

_REFUSALS = {
    "401": "The token is missing, unknown or revoked.",
    "403": "This token, or this site, may not do it.",
    "404": "Nothing of yours has this id.",
    "4XX": "409: the state does not allow it. 413: too large. 400 and 422: bad input.",
    "503": "The store is away; try again.",
}
_STREAMS = {
    "feed": ["text/event-stream"],
    "mission_feed": ["text/event-stream"],
    "metrics": ["text/plain", "application/openmetrics-text"],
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
    shapes = documents.BY_ROUTE | {"problem": documents.Problem}
    found, definitions = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(shape)) for name, shape in shapes.items()],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {name: schema for (name, _), schema in found.items()}
    components = document["components"]
    components["schemas"] |= definitions["$defs"]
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
            operation["responses"] = _responses(operation, schemas)
    return document


def _responses(operation: dict[str, Any], schemas: dict[str, Any]) -> dict[str, Any]:
    name = operation["operationId"]
    answer: dict[str, Any] = {
        "description": "Done.",
        "content": {kind: {} for kind in _media_types(name)}
        or {"application/json": {"schema": schemas.get(name, {})}},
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


def _media_types(name: str) -> list[str]:
    """Those of an answer that is not one JSON document."""
    if read := READS.get(name):
        signature = inspect.signature(pkgutil.resolve_name(read.function), eval_str=True)
        return [read.media_type] if get_origin(signature.return_annotation) is Iterator else []
    return _STREAMS.get(name, [])
