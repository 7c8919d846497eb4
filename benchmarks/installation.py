"""mission-es as a user has it: a state directory, a store, the command and a server."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2

from benchmarks.harness import PATIENCE_S, until
from mission_es.client.address import AddressFile
from mission_es.config import settings

PROGRAM = Path(sys.executable).with_name("mission")
HOLD = 'touch "$BENCHMARK_MARKS/$MISSION_NODE"; exec sleep 3600'
"""A worker that shows that it runs, and keeps its place."""


class Installation:
    """Without a `url`, its store is the embedded one."""

    def __init__(self, folder, url):
        self.folder, self.url = Path(folder), url
        self.home, self.work, self.marks = (self.folder / n for n in ("home", "work", "marks"))
        self.work.mkdir()
        self.marks.mkdir()

    def engine(self, **keywords):
        from mission_es import Engine

        return Engine(self.url, home=self.home, **keywords)

    def __call__(self, *words):
        """Run a command to its end, for what it prints."""
        with self._start(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise RuntimeError(f"mission {words[0]} failed: {errors[-2000:]} {output[:500]}")
        return output

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    @contextmanager
    def serving(self, *words):
        """`mission serve`, from the moment its process exists."""
        for mark in self.marks.iterdir():
            mark.unlink()
        with (
            (self.folder / "serve.log").open("w") as log,
            self._start(["serve", "--port=0", *words], stdout=log, stderr=log) as self._server,
        ):
            try:
                yield self._server
            finally:
                self._server.terminate()

    def wait_for_workers(self, count=1):
        """Until that many `HOLD` workers have started under this server."""
        self._served(lambda: len(os.listdir(self.marks)) >= count)

    def api(self):
        """The operator's client of the server."""
        address = AddressFile(settings.load({"home": self.home, "database_url": self.url}))
        self._served(address.read)
        url, token, *_ = address.read()
        return httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            event_hooks={"response": [_insist]},
            timeout=PATIENCE_S,
            trust_env=False,
        )

    def _served(self, condition):
        until(lambda: condition() or self._server.poll() is not None)
        if self._server.returncode is not None:
            raise RuntimeError(f"The server ended: {(self.folder / 'serve.log').read_text()}")

    def _start(self, words, **pipes):
        environment = {"MISSION_HOME": str(self.home), "BENCHMARK_MARKS": str(self.marks)}
        environment |= {"MISSION_DATABASE_URL": self.url} if self.url else {}
        return subprocess.Popen(
            [PROGRAM, *map(str, words)],
            cwd=self.work,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            **pipes,
        )

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "_server"}


def _insist(response):
    if response.is_error:
        raise RuntimeError(f"{response.url.path} was refused: {response.read()[:500]}")


@contextmanager
def installed(url=None):
    with tempfile.TemporaryDirectory(prefix="mission-benchmark-") as folder:
        yield Installation(folder, url)
