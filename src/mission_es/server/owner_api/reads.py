"""A route for each read in the table of `queries/reads.py`."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from mission_es.queries.reads import READS
from mission_es.server.owner_api.access import require_visible
from mission_es.server.owner_api.dependencies import Reader, TheEngine
from mission_es.server.owner_api.routing import Json, api_router

router = api_router("reads")


def _endpoint(name: str, read: Callable[..., Any]) -> Callable[..., Any]:
    async def endpoint(
        caller: Reader, engine: TheEngine, request: Request, **parameters: Any
    ) -> Response:
        if parameters.get("before"):
            await require_visible(engine, parameters["before"], caller.owner)
        answer: object
        if name == "show" and parameters.get("at") is None:  # no need to fold what is in memory
            answer = await engine.show(parameters["id"], owner=caller.owner)
        else:
            answer = await engine.query(lambda queries: read(queries, caller.owner, **parameters))
        if isinstance(answer, Iterator):
            return StreamingResponse(answer, media_type=READS[name].media_type)
        response = Json(answer)
        if onward := _next_page(name, answer, parameters):
            url = request.url.include_query_params(**onward)
            response.headers["Link"] = f'<?{url.query}>; rel="next"'
        return response

    # FastAPI and OpenAPI see the read's own parameters, after `queries` and `owner`, and its type.
    signature = inspect.signature(read, eval_str=True)
    dependencies = list(inspect.signature(endpoint).parameters.values())[:3]
    endpoint.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[*dependencies, *list(signature.parameters.values())[2:]]
    )
    endpoint.__doc__ = read.__doc__
    return endpoint


def _next_page(name: str, page: Any, parameters: dict[str, Any]) -> dict[str, object]:
    if name == "list" and len(page) == parameters["limit"]:
        return {"before": page[-1]["id"]}
    return {"after": page["next"]} if name == "log" and page["more"] else {}


for _name, _read in READS.items():
    router.get(_read.path, name=_name)(_endpoint(_name, pkgutil.resolve_name(_read.function)))
