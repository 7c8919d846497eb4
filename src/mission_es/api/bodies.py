"""How large the bodies of owners' requests may be."""

from starlette.requests import Request
from starlette.types import Receive

from mission_es.gateway import bodies
from mission_es.gateway.bodies import limited as limited

MAX_JSON_BYTES = 16 * 1024**2
MAX_UPLOAD_BYTES = 1024**3
MAX_VALUES = 50_000


async def checked_json(request: Request) -> Receive:
    return await bodies.checked_json(request, MAX_JSON_BYTES, MAX_VALUES)
