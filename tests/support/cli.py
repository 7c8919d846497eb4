"""The real `mission` command, for tests. Import the `mission` fixture into a conftest.py."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.processes import alive

PROGRAM = str(Path(sys.executable).with_name("mission"))
LIMIT_SECONDS = 90


def eventually(condition, limit_seconds=30):
    """The first true value of `condition`, for what another process does."""
    give_up_at = time.monotonic() + limit_seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "it did not happen in time"
        time.sleep(0.03)
    return value


def is_gone(pid):
    return not alive(pid)


class Mission:
    """Runs commands in `directory`, with `environment` added to the test's."""

    def __init__(self, home, directory):
        self.home, self.directory = Path(home), Path(directory)
        # A busy test machine must not close the memory gate.
        self.environment = {"MISSION_HOME": str(home), "MISSION_MEMORY_FLOOR": "0"}
        self.wrapper = []
        self._started = []

    def __call__(self, *words, status=0, input=None, **environment):
        """Run to the end and check the exit status, unless `status` is None."""
        done = subprocess.run(
            [*self.wrapper, PROGRAM, *map(str, words)],
            cwd=self.directory,
            env=os.environ | self.environment | environment,
            input=input or "",
            capture_output=True,
            encoding="utf-8",
            timeout=LIMIT_SECONDS,
        )
        assert "Traceback (most recent call last)" not in done.stderr.split("\n"), done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def detach(self, *words, **options):
        """`mission run --detach`, for the id."""
        return self.json("run", *words, "--detach", **options)["id"]

    def events(self, id):
        return [json.loads(line) for line in self("log", id, "--json").stdout.splitlines()]

    def start(self, *words, **options):
        """Start a command and leave it running."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*self.wrapper, PROGRAM, *map(str, words)],
            cwd=self.directory,
            env=os.environ | self.environment,
            encoding="utf-8",
            **pipes | options,
        )
        self._started.append(process)
        return process

    def serve(self, *words, port=0):
        """`mission serve` once it answers. What it says goes to `process.log`."""
        log = self.home / f"serve-{len(self._started)}.log"
        with log.open("w") as file:
            process = self.start("serve", "--port", port, *words, stdout=file, stderr=file)
        process.log = log
        process.url = eventually(lambda: re.search(r"Serving at (http\S+)", log.read_text()))[1]
        return process

    def address(self):
        """The `url`, operator's `token` and `pid` of the engine that runs, or None."""
        for path in self.home.glob("engines/*.json"):
            with contextlib.suppress(FileNotFoundError):
                if not is_gone((address := json.loads(path.read_text()))["pid"]):
                    return address
        return None

    def kill_engine(self):
        pid = eventually(self.address)["pid"]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: is_gone(pid))

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()
        if self.address():
            with contextlib.suppress(ProcessLookupError, TypeError):
                os.kill(self.address()["pid"], signal.SIGKILL)


@pytest.fixture
def mission(mission_home, tmp_path):
    command = Mission(mission_home, tmp_path)
    yield command
    command.close()
