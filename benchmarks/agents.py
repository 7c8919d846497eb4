"""What a user waits for and pays with each real agent on an instant model, and with it alone.

`BENCHMARK_AGENTS=claude,codex` picks agents. Each runs in namespaces of its own, as in the tests.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Figure, check, check_has
from mission_es.workers.agents.presets import PRESETS
from tests.support.agents import Say, decompose, note, submit
from tests.support.agents.model import ScriptedModel
from tests.support.agents.namespace import isolated
from tests.support.agents.real import MODEL_PORT, environment_for

ROOT = Path(__file__).parents[1]
NODES = 3


class Timed:
    """A step of the script that remembers when it was last asked for, and with how many bytes."""

    def __init__(self, reply):
        self.reply = reply

    def __call__(self, request):
        self.at, self.size = time.monotonic(), len(json.dumps(request.body))
        return self.reply


def bare(model, name, project):
    """The agent with its own defaults, driven over its protocol with nothing in between."""
    model.on("Just answer", first := Timed(Say("Done.")))
    began = time.monotonic()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(PRESETS[name].command, cwd=project, text=True, **pipes) as agent:

        def call(method, **params):
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=agent.stdin, flush=True)
            answers = (json.loads(line) for line in agent.stdout if line.startswith("{"))
            return next(answer for answer in answers if answer.get("id") == method)["result"]

        try:
            call("initialize", protocolVersion=1, clientCapabilities={})
            session = call("session/new", cwd=str(project), mcpServers=[])["sessionId"]
            call(
                "session/prompt",
                sessionId=session,
                prompt=[{"type": "text", "text": "Just answer"}],
            )
        finally:
            agent.terminate()
    return {"bare_s": first.at - began, "bare_bytes": first.size}


def in_a_mission(model, name, project):
    """A root with two children, one after the other, from a start with no engine up."""
    children = [
        {"title": "One", "description": "Do part one"},
        {"title": "Two", "description": "Do part two", "after": ["One"]},
    ]
    model.on("Do both parts", first := Timed(note("Two parts.")), decompose(*children))
    model.on("Do part one", result := Timed(submit("one")))
    model.on("Do part two", following := Timed(submit("two")))
    model.on("What your children concluded", submit("both done"))
    before, began = len(model.requests), time.monotonic()
    command = ["mission", "run", "Do both parts", "--agent", name]
    ended = subprocess.run(command, cwd=project, capture_output=True, text=True)
    check_has(ended.stdout + ended.stderr, "both done")
    check(ended.returncode, 0)
    subprocess.run(["mission", "stop"], cwd=project, capture_output=True, check=True)
    return {
        "first_s": first.at - began,
        "next_s": following.at - result.at,
        "calls": (len(model.requests) - before) / NODES,
        "bytes": first.size,
    }


def inside(name, repeats):
    project = Path.home() / "project"
    project.mkdir()
    (project / "README").write_text("A project.\n")
    git = ["git", "-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *words], cwd=project, check=True)
    with ScriptedModel(MODEL_PORT) as model:
        bare(model, name, project)  # its first start sets up its home directory
        runs = [
            bare(model, name, project) | in_a_mission(model, name, project) for _ in range(repeats)
        ]
    print(json.dumps({key: statistics.median(run[key] for run in runs) for key in runs[0]}))


def measure(bench):
    chosen = os.environ.get("BENCHMARK_AGENTS")
    for name in chosen.split(",") if chosen else bench.size(list(PRESETS), ["claude"]):
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", __name__, name, str(bench.size(3, 1))]
            env = environment_for(name, Path(home))
            found = json.loads(subprocess.check_output(isolated(command), cwd=ROOT, env=env))
        yield Figure(
            f"{name}: first model call, later than the bare agent's",
            found["first_s"] - found["bare_s"],
            "s",
            ("≤", 1),
            f"{found['first_s']:.1f} s against {found['bare_s']:.1f} s",
        )
        yield Figure(f"{name}: from a result to the next node's first call", found["next_s"], "s")
        yield Figure(
            f"{name}: model calls for a node",
            found["calls"],
            "calls",
            detail="the script needs 1.7",
        )
        detail = f"{found['bare_bytes'] / 1000:.0f} kB from the bare agent"
        yield Figure(f"{name}: a node's first request", found["bytes"] / 1000, "kB", detail=detail)


if __name__ == "__main__":
    inside(sys.argv[1], int(sys.argv[2]))
