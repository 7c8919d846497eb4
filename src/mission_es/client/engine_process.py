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
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._is_started = self._is_engine = False
        self._request: dict[str, object] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()
        self._replies.close()

    def discard(self) -> None:
        if not self._is_started:
            with self._process:
                self._process.kill()

    def offer(self, key: str, body: object) -> None:
        """Have `start` pass on a request for a mission, with its idempotency key."""
        self._request = {"key": key, "body": body}

    def start(self, settings_json: str, log: Path) -> list[str]:
        """Return the ids of the unfinished missions that the engine carries on with."""
        lines = (json.dumps(str(log)), settings_json, json.dumps(self._request), "")
        answer: dict[str, Any] = {}
        with open_private(log, "a") as errors:
            self._is_started = True
            with suppress(BrokenPipeError), self._requests:  # it crashed, and its output says why
                self._requests.write("\n".join(lines).encode())
            for line in self._replies:
                if line.startswith(b"{"):
                    answer = json.loads(line)
                    break
                errors.write(line.decode(errors="replace"))
        if "code" in answer:
            raise Refusal(answer["code"], answer["detail"])
        if not answer:
            raise Refusal("store-unavailable", f"The engine did not start; see {log}.")
        self._is_engine = True
        return list(answer["unfinished"])

    def created(self) -> Any:
        """The mission that the offered request has made. None if it is not known to have."""
        line = self._replies.readline() if self._is_engine else b""
        return json.loads(line).get("created") if line.endswith(b"\n") else None

    def wait_for_worker(self) -> None:
        """After `created`, wait a few seconds at most for that mission's first worker to be up."""
        self._replies.readline()
