"""Running the owner's set-up command and checks."""

import asyncio

from mission_es.domain.quantities import format_duration
from mission_es.domain.text import one_line
from mission_es.domain.values import Cause, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.masking import Secrets
from mission_es.processes.output import Lines, OutputTail, chunks
from mission_es.processes.supervised import SupervisedWorker, evidence, measure
from mission_es.processes.transcript import Transcript

SHOWN_CHARACTERS = 3_800
"""What a prompt has room for."""
_ONE_STREAM = ("/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1')


class CheckRunner:
    """Runs the owner's commands in `claim.setup.directory`, without the claim's authority."""

    def __init__(self, worker: SupervisedWorker, claim: Claim) -> None:
        self._worker, self._claim = worker, claim
        self.shown_as: dict[str, str] = {}
        """Paths to replace in the evidence."""

    async def set_up(self, cause: Cause) -> bool:
        """Prepare a copy that is new to its node or check. Returns whether a command ran in it."""
        workspace = self._claim.mission.created.workspace
        if not (workspace and workspace.setup):
            return False
        await self.run("set-up", workspace.setup, cause)
        return True

    async def refresh(self, cause: Cause) -> bool:
        """Prepare a copy that was brought up to date. Returns whether a command ran in it."""
        return False

    async def run(self, role: str, command: str, cause: Cause) -> None:
        """Raises a setback of that `cause` unless the command passes within the time limit."""
        claim, limit_ms = self._claim, self._claim.mission.limits.check_limit_ms
        environment = await claim.environment()
        secrets = Secrets(environment, claim.builtin.token, also=claim.setup.mask)
        for name in ("MISSION_TOKEN", "MISSION_URL"):
            environment.pop(name, None)
        with self._worker.transcript(claim, secrets) as transcript:
            transcript.write(role, command)
            output = _Output(transcript, secrets, self.shown_as)
            tree = await self._worker.start(claim, [*_ONE_STREAM, command], environment)
            tree.stdin.close()
            reading = asyncio.create_task(output.read(tree.stdout))
            measuring = asyncio.create_task(measure(claim, tree, lambda _: True))
            late = False
            try:
                if claim.attempt.dispatch.review:
                    claim.started(pid=tree.pid, transcript=str(transcript.path))
                await asyncio.wait_for(tree.wait(), limit_ms / 1000)
            except TimeoutError:
                late = True
            finally:
                measuring.cancel()
                ending = await tree.end()
                await reading
                how = (
                    f"was stopped at its time limit of {format_duration(limit_ms)}"
                    if late
                    else ending
                )
                transcript.write("exit", f"The {role} {how}.")
        if late or ending.status != 0:
            said = output.tail.error or output.tail.last_line
            error = f"The {role} `{one_line(secrets.mask(command), 200)}` {how}"
            error += f": {said}" if said else "."
            seen = Evidence() if late else evidence(output.tail, ending)
            fields = seen.model_dump() | {"error": error, "output": output.shown() or None}
            raise Setback(cause, Evidence.model_validate(fields))


class _Output:
    def __init__(self, transcript: Transcript, secrets: Secrets, paths: dict[str, str]) -> None:
        self._transcript, self._secrets, self._paths = transcript, secrets, paths
        self._end = ""
        self.tail = OutputTail()

    async def read(self, stream: asyncio.StreamReader) -> None:
        lines = Lines()
        async for chunk in chunks(stream):
            self._keep(lines.feed(chunk))
        self._keep(lines.feed(b""))

    def shown(self) -> str:
        """All of it, or else its errors and as much of its end as fits."""
        if len(self._end) <= SHOWN_CHARACTERS:
            return self._end.rstrip()
        errors = str(self.tail)[: SHOWN_CHARACTERS // 3]
        return f"{errors}\n[…]\n{self._end[len(errors) - SHOWN_CHARACTERS :].rstrip()}"

    def _keep(self, text: str) -> None:
        if not text:
            return
        self._transcript.write("stdout", text)
        text = self._secrets.mask(text)
        for path, shown in self._paths.items():
            text = text.replace(path, shown)
        self.tail.add(text)
        self._end = (self._end + text)[-SHOWN_CHARACTERS - 1 :]
