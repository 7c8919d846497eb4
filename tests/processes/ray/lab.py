"""Two machines with Ray on them, joined by a wire that leads nowhere else.

Each has its own network, processes and host name, and both see this machine's files. They lie
side by side inside one more namespace, so that ending that one ends everything.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from mission_es.processes.sweep import MARKER
from tests.support import tools
from tests.support.agents import namespace
from tests.support.cli import LIMIT_SECONDS, PROGRAM, eventually, is_gone

HEAD, SECOND = "192.0.2.1", "192.0.2.2"
ADDRESS = f"{HEAD}:6379"
_KINDS = ["--net", "--pid", "--uts"]
_FETCH = """import os, sys, urllib.request as web
headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
sys.stdout.buffer.write(web.urlopen(web.Request(sys.argv[1], headers=headers)).read())"""


class Namespace:
    def __init__(self, environment, outer=None):
        self.environment = environment
        root = os.geteuid() == 0
        self._user = [] if root else ["--user", "--preserve-credentials"]
        unshare = ["unshare", *_KINDS, "--fork", "--mount-proc", "--kill-child"]
        unshare += [] if root or outer else ["--map-root-user"]
        # The shell ends with its input, and so with the test run, however that ends.
        init = [sys.executable, "-I", namespace.__file__, "/bin/sh", "-c", "echo; read _"]
        self._process = subprocess.Popen(
            outer.inside(*unshare, *init) if outer else [*unshare, *init],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout.readline(), "the tests need permission to make namespaces"
        self.init = _last_descendant(self._process.pid).parent()
        self._pids = os.readlink(f"/proc/{self.init.pid}/ns/pid")

    def inside(self, *command, directory="/"):
        enter = ["nsenter", f"--target={self.init.pid}", *self._user, *_KINDS, "--mount"]
        return [*enter, "env", f"--chdir={directory}", *map(str, command)]

    def run(self, *command, directory="/", status=0, **environment):
        done = subprocess.run(
            self.inside(*command, directory=directory),
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=LIMIT_SECONDS,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def processes(self):
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.readlink(f"/proc/{process.pid}/ns/pid") == self._pids:
                    yield process, process.cmdline(), process.environ()

    def kill(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.init.kill()
        self._process.communicate()


class Lab:
    """The head has `HEAD_CPUS` and the engine; the second machine has `SECOND_CPUS`."""

    HEAD_CPUS, SECOND_CPUS = 1, 2

    def __init__(self):
        self._ip = tools.program("ip", debian=["iproute2"], directories=["/usr/sbin", "/sbin"])
        self._directory = tempfile.mkdtemp(prefix="ray", dir="/tmp")  # short, for Ray's sockets
        self._environment = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": self._directory,
            "RAY_TMPDIR": self._directory,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_memory_monitor_refresh_ms": "0",
            "RAY_worker_niceness": "0",
        }
        self._outer = Namespace(self._environment)
        self.head = self.second = None
        self._wires = 0

    def start(self):
        """Bring up whichever machine is not running."""
        if self.head is None:
            self.head = self._machine("head")
            self.head.run(self._ip, "link", "add", "switch", "type", "bridge")
            self._bring_up(self.head, "switch", HEAD)
            options = [
                "--head",
                "--include-dashboard=false",
                "--disable-usage-stats",
                "--no-monitor",
            ]
            self._start_ray(self.head, HEAD, self.HEAD_CPUS, *options)
        if self.second is None or is_gone(self.second.init.pid):
            self.second = self._machine("second")
            self._wires += 1
            wire, ends = f"wire{self._wires}", [self._pid(self.head), self._pid(self.second)]
            pair = ["netns", ends[0], "type", "veth", "peer", "name", "wire", "netns", ends[1]]
            self._outer.run(self._ip, "link", "add", wire, *pair)
            self.head.run(self._ip, "link", "set", wire, "master", "switch", "up")
            self.head.run(self._ip, "neighbour", "flush", "all")
            self._bring_up(self.second, "wire", SECOND)
            self._start_ray(self.second, SECOND, self.SECOND_CPUS, f"--address={ADDRESS}")

    def cut_the_wire(self):
        self.second.run(self._ip, "link", "set", "wire", "down")

    def leftovers(self):
        """The command lines of workers, supervisors and actors, on both machines."""
        return [
            command
            for machine in (self.head, self.second)
            for _, command, environment in machine.processes()
            if MARKER in environment or any("RemoteSupervisor" in word for word in command)
        ]

    def close(self):
        self._outer.kill()
        for machine in filter(None, (self.head, self.second)):
            machine.kill()
        shutil.rmtree(self._directory)

    def _machine(self, name):
        machine = Namespace(self._environment, self._outer)
        machine.run("hostname", name)
        return machine

    def _pid(self, machine):
        """Its first process, as the outer namespace numbers it."""
        status = Path(f"/proc/{machine.init.pid}/status").read_text()
        return status.partition("NSpid:")[2].splitlines()[0].split()[-2]

    def _bring_up(self, machine, device, address):
        machine.run(self._ip, "address", "add", f"{address}/24", "dev", device)
        machine.run(self._ip, "link", "set", device, "up")

    def _start_ray(self, machine, address, cpus, *options):
        sizes = [f"--num-cpus={cpus}", "--num-gpus=0", f"--object-store-memory={80 << 20}"]
        options += (f"--node-ip-address={address}", "--include-log-monitor=false")
        machine.run("ray", "start", *sizes, *options)


class Server:
    """`mission serve` on the head, and the commands that go with it."""

    def __init__(self, lab, directory, name="serve", **settings):
        self._head, self.directory = lab.head, directory
        self._home, self._log = directory / "home", directory / f"{name}.log"
        settings = {"home": self._home, "ray_address": ADDRESS, **settings}
        self.environment = {f"MISSION_{k.upper()}": str(v) for k, v in settings.items()}
        self._process = None

    def start(self, until="Serving"):
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._head.inside(PROGRAM, "serve", "--port=0", directory=self.directory),
                env=self._head.environment | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: until in self.said or self._process.poll(), LIMIT_SECONDS)
        assert self.running, self.said

    @property
    def said(self):
        return self._log.read_text()

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def signal(self, number):
        psutil.Process(self._process.pid).children()[0].send_signal(number)
        if number != signal.SIGSTOP:
            self._process.send_signal(signal.SIGCONT)  # nsenter stops when its child does

    def wait(self):
        return self._process.wait(LIMIT_SECONDS)

    def kill(self):
        if self.running:
            self.signal(signal.SIGKILL)
            self.wait()

    def __call__(self, *words, directory=None, status=0, **environment):
        place, environment = directory or self.directory, self.environment | environment
        return self._head.run(PROGRAM, *words, directory=place, status=status, **environment)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def detach(self, *words, **options):
        return self.json("run", *words, "--detach", **options)["id"]

    def get(self, path):
        """Quicker than a command."""
        address = json.loads(next(self._home.glob("engines/*.json")).read_text())
        fetch = [sys.executable, "-IS", "-c", _FETCH, address["url"] + path]
        return json.loads(self._head.run(*fetch, TOKEN=address["token"]).stdout)

    def events(self, id, kind):
        events = self.get(f"/v1/missions/{id}/events")["events"]
        return [event for event in events if event["type"] == kind]


def _last_descendant(pid):
    process = psutil.Process(pid)
    while children := process.children():
        process = children[0]
    return process
