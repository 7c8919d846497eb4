"""The process of an engine that a command starts. Cheap to import."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from mission_es.config.private_files import open_private
from mission_es.domain.refusal import Refusal

_CODE = "import mission_es.server.background as b; b.main()"


class EngineProcess:
    """It loads its code at once, but touches no store before `start`, and without that is killed.

    So a command can have it load while the command itself finds out whether it needs one.
    """

    def __init__(self) -> None:
        # If a worker runs this command, the engine must not inherit that worker's marker, or it
        # would be killed with the worker's processes.
        environment = {k: v for k, v in os.environ.items() if k != "MISSION_PROCESS_TREE"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _CODE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )
        self._is_started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def discard(self) -> None:
        if not self._is_started:
            with self._process:
                self._process.kill()

    def start(self, settings_json: str, log: Path) -> list[str]:
        """Return the ids of the unfinished missions that the engine carries on with."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        answer: dict[str, Any] = {}
        with open_private(log, "a") as errors, replies:
            self._is_started = True
            with suppress(BrokenPipeError), requests:  # it has crashed, and its output says why
                requests.write(f"{json.dumps(str(log))}\n{settings_json}\n".encode())
            for line in replies:
                if line.startswith(b"{"):
                    answer = json.loads(line)
                    break
                errors.write(line.decode(errors="replace"))
        if "code" in answer:
            raise Refusal(answer["code"], answer["detail"])
        if not answer:
            raise Refusal("store-unavailable", f"The engine did not start; see {log}.")
        return list(answer["unfinished"])
