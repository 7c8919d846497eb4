"""The mission for which a command has started an engine. It is made before the API is loaded.

Loading the API takes longer than making the mission and its private copy, and it would compete with
a starting agent for the cores.
"""

import asyncio
import json
from contextlib import suppress

from mission_es.app.engine import Engine
from mission_es.domain.refusal import Refusal
from mission_es.domain.view_types import MissionView
from mission_es.server.owner_api.access import OPERATOR
from mission_es.server.owner_api.guard import MAX_JSON_BYTES, MAX_VALUES
from mission_es.server.owner_api.mission_request import MissionRequest
from mission_es.server.worker_api.bodies import check_shape

MAX_HEAD_START_S = 4
FIRST_CALL_S = 0.6
"""About how long an agent takes from opening its conversation to its first model call."""


async def create(engine: Engine, key: str, body: object) -> MissionView | None:
    """None on any error. The command then asks the API with the same key, which says why."""
    with suppress(Exception):
        if len(content := json.dumps(body).encode()) <= MAX_JSON_BYTES:
            check_shape(content, MAX_VALUES)
            return await MissionRequest.model_validate(body).create(engine, OPERATOR, "cli", key)
    return None


async def until_worker_is_up(engine: Engine, id: str) -> None:
    """Returns at once if no worker of the mission is starting, and soon if one is slow to."""
    with suppress(TimeoutError, Refusal):
        mission = (await engine.find(id)).mission
        if attempts := [node.live for node in mission.nodes.values() if node.live]:
            async with asyncio.timeout(MAX_HEAD_START_S):
                while not any(each.pid or each.outcome for each in attempts):
                    await engine.runtime.until(mission, lambda _: True)
            if any(each.conversation and not each.outcome for each in attempts):
                await asyncio.sleep(FIRST_CALL_S)
