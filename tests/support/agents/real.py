"""Run a test with a real coding agent, cut off from the network and from the user's logins."""

import asyncio
import functools
import inspect
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.agent_packages import PACKAGES, install
from tests.support.tools import bubblewrap, program

from .configuration import configure
from .model import ScriptedModel
from .namespace import isolated

INSIDE = "TEST_AGENT_NAMESPACE"
MODEL_PORT = 18080  # always free: the namespace is the test's own
UNNEEDED_PLUGINS = ("cacheprovider", "hypothesispytest", "schemathesis")  # slow to load
TEST_LIMIT_SECONDS = 300
INSTALL_AND_TEST_LIMIT_SECONDS = 1200


@dataclass(frozen=True)
class RealAgent:
    name: str
    model: ScriptedModel

    def processes(self):
        """The command lines of all that lives in the namespace, apart from Python."""
        return [
            " ".join(process.info["cmdline"])
            for process in psutil.process_iter(["cmdline"])
            if process.info["cmdline"] and "python" not in Path(process.info["cmdline"][0]).name
        ]


def real_agents(*names, slow=(), no_others=False, needs=()):
    """Run the test once for each agent, which it gets as its `agent` argument.

    The test runs in a pytest of its own, in new namespaces, with an environment that holds only
    what the agent needs. Engines and commands that it starts inherit all that. It may be async and
    may use fixtures, but no other parameters. `TEST_AGENTS=codex,qwen` runs it with other agents,
    unless `no_others` is set. With the agents in `slow` it runs too, as a slow test. `needs` are
    functions that install a program for it, which can't be done once it has no network.
    """
    chosen = not no_others and os.environ.get("TEST_AGENTS")
    names, slow = (chosen.split(","), ()) if chosen else (names, slow)
    assert set(names) <= set(PACKAGES), f"the agents are {', '.join(PACKAGES)}"

    def decorate(test):
        wrapper = _inside(test) if INSIDE in os.environ else _outside(needs)
        on_request = [pytest.param(name, marks=pytest.mark.slow) for name in slow]
        return pytest.mark.parametrize("agent", [*names, *on_request])(wrapper)

    return decorate


def environment_for(name, home):
    """Everything that is in the environment inside the namespace."""
    tools = [
        bubblewrap(),
        program("make", debian=["make"]),
        program("cc", debian=["gcc", "libc6-dev"]),
    ]
    path = [*install(name), Path(sys.executable).parent, *(tool.parent for tool in tools)]
    path += ["/usr/bin", "/bin"]
    return {
        **configure(name, home, f"http://127.0.0.1:{MODEL_PORT}"),
        "PATH": os.pathsep.join(map(str, path)),
        "LANG": "C.UTF-8",
        "TEST_AGENTS": name,
        INSIDE: "1",
    }


def _outside(needs):
    @pytest.mark.timeout(INSTALL_AND_TEST_LIMIT_SECONDS)
    def test(agent, request, tmp_path):
        for install_program in needs:
            install_program()
        home, scratch = tmp_path / "home", tmp_path / "tmp"
        home.mkdir()
        scratch.mkdir()
        options = [f"--basetemp={tmp_path / 'test'}", f"--timeout={TEST_LIMIT_SECONDS}"]
        options += ["-q", "--tb=short", *(f"-pno:{plugin}" for plugin in UNNEEDED_PLUGINS)]
        ended = subprocess.run(
            isolated([sys.executable, "-m", "pytest", *options, request.node.nodeid]),
            cwd=request.config.rootpath,
            env={**environment_for(agent, home), "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if ended.returncode:
            pytest.fail(ended.stdout, pytrace=False)

    return test


def _inside(test):
    @functools.wraps(test)
    async def with_model(agent, **fixtures):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        with ScriptedModel(MODEL_PORT) as model:
            call = functools.partial(test, agent=RealAgent(agent, model), **fixtures)
            await (call() if inspect.iscoroutinefunction(test) else asyncio.to_thread(call))

    return with_model
