"""The engine that a command starts when none runs. It exits when it has nothing left to do.

It reads its settings from standard input, and answers with one line of JSON.
"""

import json
import os
import sys
from contextlib import suppress

import uvloop

from mission_es.config.settings import Settings
from mission_es.domain.refusal import Refusal
from mission_es.server.observability import logs
from mission_es.server.service import Service

MAX_LOG_BYTES = 10 * 1024**2


def _answer(document: dict[str, object]) -> None:
    with suppress(BrokenPipeError):  # the command was interrupted
        os.write(sys.stdout.fileno(), json.dumps(document).encode() + b"\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def _ready(service: Service) -> None:
    missions = service.engine.runtime.world.missions.values()
    _answer({"unfinished": [each.id for each in missions if each.unfinished and not each.paused]})


def main() -> None:
    if os.fstat(sys.stderr.fileno()).st_size > MAX_LOG_BYTES:
        os.ftruncate(sys.stderr.fileno(), 0)
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    logs.configure(settings)
    try:
        uvloop.run(Service(settings, _ready, until_idle=True).run())
    except Refusal as refusal:
        _answer({"code": refusal.code, "detail": refusal.message})
