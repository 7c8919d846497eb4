"""The engine that a command starts when none runs. It exits when it has nothing left to do.

It reads its log's path and its settings from standard input, a line of JSON each, and answers with
one such line.
"""

import json
import os
import sys
from contextlib import suppress

from mission_es import gc_tuning
from mission_es.domain.refusal import Refusal

MAX_LOG_BYTES = 10 * 1024**2


def main() -> None:
    gc_tuning.relax()
    _defer_schemas()
    import uvloop

    from mission_es.config.settings import Settings
    from mission_es.server.observability import logs
    from mission_es.server.service import Service

    def ready(service: Service) -> None:
        missions = service.engine.runtime.world.missions.values()
        _answer({"unfinished": [m.id for m in missions if m.unfinished and not m.paused]})

    if not (log := sys.stdin.buffer.readline()):  # the command was interrupted
        return
    _write_errors_to(json.loads(log))
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    logs.configure(settings)
    try:
        uvloop.run(Service(settings, ready, until_idle=True).run())
    except Refusal as refusal:
        _answer({"code": refusal.code, "detail": refusal.message})


def _defer_schemas() -> None:
    """FastAPI and the MCP SDK define hundreds of models, of which a run uses a handful."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True


def _write_errors_to(path: str) -> None:
    with open(path, "ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        os.dup2(log.fileno(), sys.stderr.fileno())


def _answer(document: dict[str, object]) -> None:
    with suppress(BrokenPipeError):  # the command was interrupted
        os.write(sys.stdout.fileno(), json.dumps(document).encode() + b"\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
