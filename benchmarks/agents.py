"""What a user waits for and pays with each real agent on an instant model, and with it alone.

`BENCHMARK_AGENTS=claude,codex` picks agents. Each runs in namespaces of its own, as in the tests.
"""

import itertools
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
PARTS = ("one", "two", "three")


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
    time.sleep(1)  # Qwen calls the model once more as it ends, which must not count for a mission
    return {"bare_s": first.at - began, "bare_bytes": first.size}


def run_mission(model, name, project, *steps):
    """From a start with no engine up. Returns the time to its first call, and its size."""
    model.on("Do the whole", first := Timed(steps[0]), *steps[1:])
    began = time.monotonic()
    command = ["mission", "run", "Do the whole", "--agent", name]
    ended = subprocess.run(command, cwd=project, capture_output=True, text=True)
    check_has(ended.stdout + ended.stderr, "all done")
    check(ended.returncode, 0)
    subprocess.run(["mission", "stop"], cwd=project, capture_output=True, check=True)
    return {"first_s": first.at - began, "bytes": first.size}


def in_a_tree(model, name, project):
    """A root whose children run one after the other."""
    children, results = [], []
    model.on("Do the whole")  # a child's prompt has this too, and the cue given last wins
    for part in PARTS:
        after = [child["title"] for child in children[-1:]]
        children.append({"title": part, "description": f"Do part {part}", "after": after})
        results.append(Timed(submit(part)))
        model.on(f"Do part {part}", results[-1])
    model.on("What your children concluded", submit("all done"))
    before = len(model.requests + model.side_requests)
    return run_mission(model, name, project, note("In parts."), decompose(*children)) | {
        "next_s": statistics.mean(b.at - a.at for a, b in itertools.pairwise(results)),
        "calls": (len(model.requests + model.side_requests) - before) / (len(PARTS) + 1),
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
            bare(model, name, project) | run_mission(model, name, project, submit("all done"))
            for _ in range(repeats - 1)
        ]
        runs.append(bare(model, name, project) | in_a_tree(model, name, project))
    medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    print(json.dumps(runs[-1] | medians))


def measure(bench):
    chosen = os.environ.get("BENCHMARK_AGENTS")
    for name in chosen.split(",") if chosen else bench.size(list(PRESETS), ["claude"]):
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", __name__, name, str(bench.size(5, 1))]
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
            detail="the script needs 1.5",
        )
        detail = f"{found['bare_bytes'] / 1000:.0f} kB from the bare agent"
        yield Figure(f"{name}: a node's first request", found["bytes"] / 1000, "kB", detail=detail)


if __name__ == "__main__":
    inside(sys.argv[1], int(sys.argv[2]))
