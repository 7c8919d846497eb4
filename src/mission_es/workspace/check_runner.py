"""Running the owner's set-up command and checks, and installing a copy's dependencies."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from mission_es.domain.access import Host
from mission_es.domain.quantities import format_duration
from mission_es.domain.text import one_line
from mission_es.domain.values import Cause, Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.masking import Secrets
from mission_es.processes.output import Lines, OutputTail, chunks
from mission_es.processes.supervised import SupervisedWorker, evidence, measure
from mission_es.processes.transcript import Transcript
from mission_es.processes.tree import Exit
from mission_es.workspace.dependencies.provisioning import ProvisionedCopy
from mission_es.workspace.fence import Fence
from mission_es.workspace.git import GitError
from mission_es.workspace.sandbox.confinement import Needs
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sandbox import Sandbox, sandbox_for
from mission_es.workspace.threads import run_uncancellable

Role = Literal["set-up", "install", "check"]

SHOWN_CHARACTERS = 3_800
"""What a prompt has room for."""
_ONE_STREAM = ("/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1')
_shared_networks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class CheckRunner:
    """Runs commands in `claim.setup.directory`, without the claim's authority."""

    def __init__(self, worker: SupervisedWorker, claim: Claim) -> None:
        self._worker, self._claim = worker, claim
        self._machine = machine_for(worker.settings, claim.mission)
        self._fence = Fence.of(worker.settings, claim)
        self.shown_as: dict[str, str] = {}
        """Paths to replace in the evidence."""
        self.on_blocked: Callable[[str], None] = claim.builtin.blocked

    async def look_ahead(self) -> None:
        """Find what the first copy will need while git still writes it. `set_up` reports errors."""
        with suppress(GitError, OSError):
            await run_uncancellable(lambda: (self._machine.support, self._machine.dependencies))

    async def set_up(self, cause: Cause) -> bool:
        """Prepare a copy that is new to its node or check. Returns whether a command ran in it."""
        await run_uncancellable(self._machine.refresh_dependencies)
        await self._fence.run(lambda: self._provisioned().provide())
        return await self._install(cause, is_new=True)

    async def refresh(self, cause: Cause) -> bool:
        """Prepare a copy that was brought up to date. Returns whether a command ran in it."""
        await self._fence.run(lambda: self._provisioned().follow_commit())
        return await self._install(cause, is_new=False)

    async def left_out(self) -> list[str]:
        """The ignored paths of the owner's checkout that the copy lacks."""
        return await run_uncancellable(lambda: self._provisioned().left_out())

    async def run(self, role: Role, command: str, cause: Cause) -> None:
        """Raises a setback of that `cause` unless the command passes within the time limit."""
        claim = self._claim
        variables = await claim.environment()
        secrets = Secrets(variables, claim.builtin.token, also=claim.setup.mask)
        for name in ("MISSION_TOKEN", "MISSION_URL"):
            variables.pop(name, None)
        needs = Needs(hosts=[Host("*")] if role == "set-up" else [])
        async with sandbox_for(self._worker.settings, claim, lambda _: needs) as sandbox:
            sandbox.on_blocked = self.on_blocked
            with self._worker.transcript(claim, secrets) as transcript:
                transcript.write(role, command)
                output = _Output(transcript, secrets, self.shown_as)
                words = sandbox.wrap([*_ONE_STREAM, sandbox.seen_inside(command)], variables)
                async with self._turn_at_the_network(sandbox, role):
                    ending = await self._execute(*words, output, str(transcript.path))
                limit = format_duration(claim.mission.limits.check_limit_ms)
                how = ending or f"was stopped at its time limit of {limit}"
                transcript.write("exit", f"The {role} {how}.")
            if ending and ending.status == 0:
                return
            sandbox.record_blocked_paths(output.shown())
        said = output.tail.error or output.tail.last_line
        error = f"The {role} `{one_line(secrets.mask(command), 200)}` {how}"
        error += f": {said}" if said else "."
        if sandbox.blocked:
            error = f"The sandbox blocked {', '.join(sandbox.blocked[:5])}. {error}"
        if role == "check" and claim.setup.copy:
            stale = await run_uncancellable(lambda: self._provisioned().explain_stale())
            error = f"{stale} {error}".lstrip()
        seen = evidence(output.tail, ending) if ending else Evidence()
        fields = seen.model_dump() | {"error": error, "output": output.shown() or None}
        raise Setback(cause, Evidence.model_validate(fields))

    def _provisioned(self) -> ProvisionedCopy:
        assert self._claim.setup.copy
        machine = self._machine
        return ProvisionedCopy(self._claim.setup.copy, machine.dependencies, machine.support)

    async def _install(self, cause: Cause, is_new: bool) -> bool:
        """The owner's `setup` if there is one, or else what the changed manifests call for."""
        claim, workspace = self._claim, self._claim.mission.created.workspace
        assert workspace
        confined = bool(claim.node.worker.sandbox)
        commands = await run_uncancellable(
            lambda: self._provisioned().pending_installs(confined, is_new)
        )
        if not (commands or (is_new and workspace.setup)):
            return False
        is_installed = False
        try:
            if workspace.setup:
                await self.run("set-up", workspace.setup, cause)
            else:
                await self.run("install", " && ".join(f"({each})" for each in commands), cause)
            is_installed = True
        except Setback as setback:
            if cause == "check-failed" or not commands:
                raise
            # The work has changed the manifests, and only a worker can mend that: so let it start.
            error = setback.evidence.error if setback.evidence else ""
            claim.setup.remarks = (claim.setup.remarks or "") + (
                f"\n## The project's new dependencies are not installed\n\n{error}\n"
            )
        await self._fence.run(lambda: self._provisioned().undo_install(workspace.setup))
        if is_installed:
            await self._fence.run(lambda: self._provisioned().mark_installed())
        return True

    async def _execute(
        self, command: list[str], variables: dict[str, str], output: "_Output", transcript: str
    ) -> Exit | None:
        """None if it ran past the time limit."""
        claim = self._claim
        tree = await self._worker.start(claim, command, variables)
        tree.stdin.close()
        reading = asyncio.create_task(output.read(tree.stdout))
        measuring = asyncio.create_task(measure(claim, tree, lambda _: True))
        if claim.setup.suffix:  # it runs beside the round, whose own worker is being measured
            measuring.cancel()
        try:
            if claim.attempt.dispatch.review:
                claim.started(pid=tree.pid, transcript=transcript)
            return await asyncio.wait_for(tree.wait(), claim.mission.limits.check_limit_ms / 1000)
        except TimeoutError:
            return None
        finally:
            measuring.cancel()
            await tree.end()
            await reading

    @asynccontextmanager
    async def _turn_at_the_network(self, sandbox: Sandbox, role: Role) -> AsyncIterator[None]:
        """Two runs of one project's tests would take the same ports, unless each has a network."""
        if role != "check" or sandbox.has_own_network:
            yield
            return
        liveness = self._claim.liveness
        lock = _shared_networks.setdefault(self._machine.repository, asyncio.Lock())
        waiting = asyncio.ensure_future(lock.acquire())
        try:
            while not (await asyncio.wait([waiting], timeout=liveness.sample_interval_s))[0]:
                liveness.restart()  # the wait is no part of the round
            yield
        finally:
            if not waiting.cancel():
                lock.release()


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
