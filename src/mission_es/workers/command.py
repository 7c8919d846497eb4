"""A shell command as a worker: the prompt goes in, and what it prints is its result."""

import asyncio
import copy
import hashlib
import os
import shlex
import sys
from pathlib import Path

from mission_es.config.private_files import atomic_write
from mission_es.domain.text import MAX_RESULT
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Returned, Setback
from mission_es.processes.masking import Secrets
from mission_es.processes.output import Lines, OutputTail, chunks
from mission_es.processes.supervised import SupervisedWorker, evidence, measure
from mission_es.processes.transcript import Transcript
from mission_es.processes.tree import Exit
from mission_es.processes.usage import Usage
from mission_es.workspace.sandbox.confinement import Needs
from mission_es.workspace.sandbox.sandbox import Sandbox, sandbox_for

_SHELL_EXIT_MESSAGES = {
    126: "A program of the command is missing or can't be executed",
    127: "A program of the command is missing",
}


class Output:
    """Reads a command's output, reports it as a sign of life, and writes it to the transcript.

    It keeps standard output for the result, and the last lines as evidence of a failure.
    """

    def __init__(self, claim: Claim, transcript: Transcript, secrets: Secrets) -> None:
        self._claim, self._transcript, self._secrets = claim, transcript, secrets
        self._lines = {"stdout": Lines(), "stderr": Lines()}
        self._stdout = bytearray()
        self.tail = OutputTail()

    async def read(self, name: str, stream: asyncio.StreamReader) -> None:
        async for chunk in chunks(stream):
            if name == "stdout":
                self._claim.progress()
                if len(self._stdout) <= MAX_RESULT:
                    self._stdout += chunk
            else:
                self._claim.activity()
            self._keep(name, self._lines[name].feed(chunk))
        self._keep(name, self._lines[name].feed(b""))

    def printed(self) -> str | None:
        """Standard output without its last line ends, or None if there was too much to keep."""
        if len(self._stdout) > MAX_RESULT:
            return None
        return self._secrets.mask(self._stdout.decode(errors="replace")).rstrip("\r\n")

    def so_far(self) -> Evidence:
        """The output until now, as evidence.

        It includes unfinished lines, since a command that went silent is often waiting at a prompt.
        """
        tail = copy.deepcopy(self.tail)
        for lines in self._lines.values():
            tail.add(self._secrets.mask(lines.unfinished))
        return evidence(tail)

    def _keep(self, name: str, text: str) -> None:
        if text:
            self._transcript.write(name, text)
            self.tail.add(self._secrets.mask(text))


class CommandWorker(SupervisedWorker):
    async def run(self, claim: Claim) -> Returned:
        environment, program = await claim.environment(), _mission_program(self.settings.home)
        async with sandbox_for(self.settings, claim, lambda _: Needs([program])) as sandbox:
            path = environment.get("PATH", os.defpath)
            environment["PATH"] = f"{program.parent}{os.pathsep}{path}"
            return await self._run_in(sandbox, claim, environment)

    async def _run_in(
        self, sandbox: Sandbox, claim: Claim, environment: dict[str, str]
    ) -> Returned:
        secrets = Secrets(environment, claim.builtin.token, also=claim.setup.mask)
        with self.transcript(claim, secrets) as transcript:
            output = Output(claim, transcript, secrets)
            tree = await self.start(claim, *sandbox.wrap(self.command(claim, sandbox), environment))
            reading = asyncio.gather(
                output.read("stdout", tree.stdout), output.read("stderr", tree.stderr)
            )
            measuring = asyncio.create_task(measure(claim, tree, self.is_working))
            try:
                claim.liveness.set_evidence_source(output.so_far)
                claim.started(pid=tree.pid, transcript=str(transcript.path))
                brief = claim.brief()
                transcript.write("prompt", brief.text)
                tree.stdin.write(brief.text.encode())
                tree.stdin.close()
                claim.delivered(brief)
                await tree.wait()
            finally:
                measuring.cancel()
                ending = await tree.end()
                await reading
                transcript.write("exit", f"The process {ending}.")
        sandbox.record_blocked_paths(str(output.tail))
        return self.conclude(claim, ending, output) if claim.held else None

    def command(self, claim: Claim, sandbox: Sandbox) -> list[str]:
        return ["/bin/sh", "-c", sandbox.seen_inside(claim.node.worker.target)]

    def is_working(self, usage: Usage) -> bool:
        return usage.busy

    def conclude(self, claim: Claim, ending: Exit, output: Output) -> str:
        """The result of a process that ended with its round still open, or a `Setback`."""
        error, printed = None, output.printed()
        if ending.status in _SHELL_EXIT_MESSAGES:
            said = output.tail.last_error or output.tail.last_line
            error = _SHELL_EXIT_MESSAGES[ending.status] + (f" ({said})." if said else ".")
        elif ending.status == 0:
            if claim.builtin.called_api:
                error = "The command called the task API, then exited without submitting."
            elif printed is None:
                error = f"The command printed more than the {MAX_RESULT:,} bytes of a result."
            elif printed.strip():
                return printed
            else:
                error = "The command printed nothing on standard output, and submitted nothing."
        raise Setback("vanished", evidence(output.tail, ending, error))


def _mission_program(home: Path) -> Path:
    """Write a `mission` script for the worker's PATH, in a directory of its own.

    Adding the directory of the installed `mission` instead would also put the engine's `python` on
    that PATH.
    """
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m mission_es "$@"\n'
    content = os.fsencode(script)
    directory = home / f"bin-{hashlib.sha256(content).hexdigest()[:8]}"
    try:
        if not (directory / "mission").exists():
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(directory / "mission") as draft:
                draft.write_bytes(content)
                draft.chmod(0o700)
    except OSError as error:
        failure = Evidence(error=f"Cannot write to {directory}: {error.strerror}.")
        raise Setback("spawn-failed", failure) from None
    return directory / "mission"
