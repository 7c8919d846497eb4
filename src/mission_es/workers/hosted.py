"""A Python function, named `module:function`, as a worker in a process of its own."""

import subprocess

from mission_es.config.mission_environment import MissionEnvironment
from mission_es.domain.refusal import Refusal
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.supervised import evidence
from mission_es.processes.tree import Exit
from mission_es.processes.usage import Usage
from mission_es.workers import host
from mission_es.workers.command import CommandWorker, Output
from mission_es.workspace.sandbox.sandbox import Sandbox

# With -P, a file of the mission's directory can't take the place of a module that the host needs.
_HOST = ("-P", "-u", "-X", "faulthandler", "-m", host.__name__)
_CHECK_LIMIT_S = 10


class HostedWorker(CommandWorker):
    """Runs `host.py` as its command, which imports the function and calls it."""

    def command(self, claim: Claim, sandbox: Sandbox) -> list[str]:
        return [
            sandbox.seen_inside(sandbox.machine.environment.python),
            *_HOST,
            claim.node.worker.target,
        ]

    def is_working(self, usage: Usage) -> bool:
        """Only the CPU of programs that the function runs counts as progress.

        The function itself calls `task.progress()`, but can't while it waits for such a program.
        """
        return usage.descendants_busy

    def conclude(self, claim: Claim, ending: Exit, output: Output) -> str:
        error = "The function exited before it returned." if ending.status == 0 else None
        raise Setback("vanished", evidence(output.tail, ending, error))


def check_importable(target: str, directory: str, environment: MissionEnvironment) -> None:
    """Refuse a function that does not exist. Other import errors show when it first runs."""
    try:
        checked = subprocess.run(
            [environment.python, *_HOST, target, host.CHECK],
            cwd=directory,
            env=environment.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=_CHECK_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        return
    said = checked.stderr.decode(errors="replace").splitlines()
    if checked.returncode == host.NOT_FOUND and said:
        raise Refusal("no-worker", said[-1])
