"""What all routes of the API share: typed JSON answers, and a router that allows them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from fastapi import APIRouter, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json
from typing_extensions import TypedDict

T = TypeVar("T")


class Json(Response, Generic[T]):
    """A JSON answer of the type `T`. A route's OpenAPI schema follows from its `-> Json[T]`.

    mypy checks the content, so it is serialised as it is. FastAPI's own validation and encoding
    would visit every value, which costs more than all the rest of a request.
    """

    media_type = "application/json"

    if TYPE_CHECKING:

        def __init__(
            self, content: T, status_code: int = 200, headers: dict[str, str] | None = None
        ) -> None: ...

    def render(self, content: object) -> bytes:
        return to_json(content)


class Ok(TypedDict):
    ok: bool


class _Route(APIRoute):
    """Keeps FastAPI from building a response model, which it can't do for `Json[T]`."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["response_model"] = None
        super().__init__(path, endpoint, **options)


def api_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)
