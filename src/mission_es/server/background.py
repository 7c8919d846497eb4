"""The engine that a command starts when none runs. It exits when it has nothing left to do.

From standard input it reads three lines of JSON: its log's path, its settings, and a request for a
mission, which may be empty. It answers with one such line once it runs. To a request it then
answers with the mission, if it made one, and with `{}` when the command may turn to the API.
"""

import json
import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from mission_es import gc_tuning
from mission_es.domain.refusal import Refusal

if TYPE_CHECKING:
    from mission_es.app.engine import Engine

MAX_LOG_BYTES = 10 * 1024**2


def main() -> None:
    gc_tuning.relax()
    with gc_tuning.loading():
        _defer_schemas()
        import uvloop

        from mission_es.config.settings import Settings
        from mission_es.server.observability import logs
        from mission_es.server.service import Service

    def ready(service: Service) -> None:
        missions = service.engine.runtime.world.missions.values()
        if not answer({"unfinished": [m.id for m in missions if m.unfinished and not m.paused]}):
            request.clear()  # whoever has pressed Ctrl-C expects no mission to start

    async def create(engine: "Engine") -> None:
        from mission_es.server import first_mission

        try:
            if request and (mission := await first_mission.create(engine, **request)):
                answer({"created": mission})
                await first_mission.until_worker_is_up(engine, mission["id"])
        finally:
            answer({})

    if not (log := sys.stdin.buffer.readline()):  # the command was interrupted
        return
    answer = partial(_answer, _take_output(json.loads(log)))
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    request: dict[str, Any] = json.loads(sys.stdin.buffer.readline())
    logs.configure(settings)
    try:
        uvloop.run(
            Service(settings, ready, until_idle=True, head_start=create if request else None).run()
        )
    except Refusal as refusal:
        answer({"code": refusal.code, "detail": refusal.message})


def _defer_schemas() -> None:
    """FastAPI and the MCP SDK define hundreds of models, of which a run uses a handful."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True


def _take_output(log_path: str) -> int:
    """Send all output to the log from now on, and return a descriptor that reaches the command."""
    to_command = os.dup(sys.stdout.fileno())
    with open(log_path, "ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    return to_command


def _answer(to_command: int, document: dict[str, object]) -> bool:
    """False if the command no longer listens: it was interrupted, or has all that it waited for."""
    try:
        with open(to_command, "w", closefd=False) as pipe:
            print(json.dumps(document), file=pipe)
    except BrokenPipeError:
        return False
    return True
