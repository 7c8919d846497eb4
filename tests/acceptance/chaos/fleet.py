"""`mission serve` processes on one store, restarted as a service manager would."""

import itertools
import os
import signal
import subprocess
import threading
from contextlib import contextmanager

from mission_es.client.address import AddressFile
from mission_es.config import settings
from tests.support.cli import LIMIT_SECONDS, PROGRAM, eventually
from tests.support.tools import program


class Fleet:
    def __init__(self, directory, url, size):
        self._directory, home = directory, directory / "home"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("MISSION_")}
        self.environment |= {"MISSION_HOME": str(home), "MISSION_MEMORY_FLOOR": "0"}
        self.environment |= {"MISSION_DATABASE_URL": url} if url else {}
        tools = [program("curl", debian=["curl"]), program("flock", debian=["util-linux"])]
        path = [self.environment["PATH"], *(str(tool.parent) for tool in tools)]
        self.environment["PATH"] = os.pathsep.join(path)
        self.address = AddressFile(settings.Settings(home=home, database_url=url)).read
        self._numbers = itertools.count(1)
        self._engines = {}
        self._closed, self._starting = False, threading.Lock()
        self._keepers = [threading.Thread(target=self._keep, daemon=True) for _ in range(size)]
        for keeper in self._keepers:
            keeper.start()

    def leader(self, but=None):
        """The process that has the store."""

        def found():
            engine = (address := self.address()) and self._engines.get(address.pid)
            return engine if engine is not but else None

        return eventually(found, LIMIT_SECONDS)

    def await_standby(self):
        def found():
            others = set(self._engines.values()) - {self.leader()}
            return any("stands by" in engine.log.read_text() for engine in others)

        eventually(found, LIMIT_SECONDS)

    def close(self):
        with self._starting:
            self._closed = True
        leader = getattr(self.address(), "pid", None)
        # The leader goes last, so that nobody takes over.
        for engine in sorted(self._engines.values(), key=lambda engine: engine.pid == leader):
            engine.send_signal(signal.SIGCONT)
            engine.terminate()
            try:
                engine.wait(LIMIT_SECONDS)
            finally:
                engine.kill()

    def _keep(self):
        while engine := self._start():
            engine.wait()
            del self._engines[engine.pid]

    def _start(self):
        with self._starting:
            if self._closed:
                return None
            name = f"engine-{next(self._numbers)}"
            log = self._directory / f"{name}.log"
            with log.open("w") as output:
                engine = subprocess.Popen(
                    [PROGRAM, "serve", "--port=0", "--capacity=12", "--max-concurrent=12"],
                    cwd=self._directory,
                    env=self.environment | {"PGAPPNAME": name},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            engine.name, engine.log = name, log
            self._engines[engine.pid] = engine
            return engine


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
