"""The round in which the owner works in a node's copy, with its agent's own interface or a shell.

The program runs as any worker does: supervised, and in the node's sandbox. It gets a
pseudo-terminal that the owner's client relays, so it never holds the owner's real terminal.
"""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mission_es.config import mission_settings
from mission_es.domain.decide.budget import reached_limit
from mission_es.domain.state import Node
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes import terminal_exec
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workers.agents import presets
from mission_es.workers.agents.agent_home import AgentHome
from mission_es.workers.agents.claude_usage import Rates
from mission_es.workers.agents.launch import Launch
from mission_es.workers.agents.saved_usage import SavedUsage
from mission_es.workers.agents.worker import RATES_FILE, sharing_logins
from mission_es.workspace.sandbox.confinement import Needs
from mission_es.workspace.sandbox.machine import machine_for
from mission_es.workspace.sandbox.sandbox import Sandbox, node_directory, sandbox_for
from mission_es.workspace.threads import run_uncancellable

USAGE_INTERVAL_S = 1
_FOR_NOBODY = ("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "PAGER", "GIT_PAGER")
"""A worker gets values for these that never wait for a person. Here there is one."""


@dataclass
class Attachment:
    terminal: int
    """The pseudo-terminal's secondary end. While it is open, its path can't name another one."""
    shell: str
    shell_only: bool
    term: str
    began: asyncio.Event = field(default_factory=asyncio.Event)

    def say(self, line: str) -> None:
        with suppress(OSError):  # the client has gone, and the program will find that too
            os.write(self.terminal, f"{line}\n".encode())


attachments: dict[Node, Attachment] = {}
"""The owners who are at a terminal now. After a restart there is none, and the round just ends."""


class AttachedWorker(SupervisedWorker):
    async def run(self, claim: Claim) -> None:
        if attachment := attachments.get(claim.node):
            attachment.began.set()
            clocks = asyncio.create_task(_hold_clocks(claim))
            try:
                await self._open(claim, attachment)
            finally:
                clocks.cancel()
        seen = Evidence(error="The owner had taken over, and may have changed its files.")
        raise Setback("paused", seen)

    async def _open(self, claim: Claim, attachment: Attachment) -> None:
        given = await claim.environment()
        variables = {name: value for name, value in given.items() if name not in _FOR_NOBODY}
        variables["TERM"] = attachment.term
        launch = None if attachment.shell_only else self._interface(claim, variables, attachment)
        if launch:
            status = await self._run_agent(claim, attachment, launch)
            if not (status and status < 128) or claim.attempt.usage:
                return
            attachment.say(f"`{launch.command[0]}` exited with {status}, so here is a shell.")
        del variables["MISSION_TOKEN"]
        needs = Needs(programs=[Path(attachment.shell)])
        async with sandbox_for(self.settings, claim, lambda _: needs) as sandbox:
            await self._run(claim, attachment, sandbox, [attachment.shell, "-i"], variables)

    async def _run_agent(self, claim: Claim, attachment: Attachment, launch: Launch) -> int | None:
        owners_home = machine_for(self.settings, claim.mission).owners_home
        private = node_directory(self.settings, claim)
        home = AgentHome(launch.agent.preset, launch.env, owners_home, private)

        def agents_needs(sandbox: Sandbox) -> Needs:
            return launch.needs(home, Path(claim.mission.created.directory), sandbox.directory)

        async with (
            sandbox_for(self.settings, claim, agents_needs) as sandbox,
            sharing_logins(home, sandbox),
        ):
            usage = await run_uncancellable(
                SavedUsage,
                launch.agent,
                home.places(sandbox.confined),
                None if sandbox.confined else claim.conversation,
                Rates(self.settings.home / RATES_FILE),
            )
            async with _counting(claim, usage):
                return await self._run(claim, attachment, sandbox, launch.command, launch.env)

    def _interface(
        self, claim: Claim, variables: dict[str, str], attachment: Attachment
    ) -> Launch | None:
        """How to open the node's conversation in its agent's own interface, if that can be done."""
        spec = claim.node.worker_of(claim.attempt)
        if spec.kind != "agent":
            return None
        settings = mission_settings.load(self.settings.home, claim.mission.id, self.settings)
        agent = presets.resolve(spec.target, settings)
        launch = Launch(agent, variables, self.settings.home, spec.model)
        words = agent.preset.resume_command
        mission = claim.mission
        if mission.paused and (spent := reached_limit(mission, mission.budget, mission.updated_at)):
            obstacle = spent.removesuffix(".")
        elif not words:
            obstacle = "This agent has no known way to open a conversation"
        elif not claim.conversation:
            obstacle = "This node has no conversation to open"
        elif not shutil.which(words[0], path=launch.env.get("PATH")):
            obstacle = f"`{words[0]}` is not on the mission's PATH"
        else:
            launch.command, launch.status_server = [*words, claim.conversation], None
            if (flag := agent.preset.model_flag) and (model := spec.model or agent.profile.model):
                launch.command += [flag, model]
            return launch
        attachment.say(f"{obstacle}, so here is a shell.")
        return None

    async def _run(
        self,
        claim: Claim,
        attachment: Attachment,
        sandbox: Sandbox,
        command: list[str],
        variables: dict[str, str],
    ) -> int | None:
        """The program's exit status, if it has one."""
        command, variables = sandbox.wrap(command, variables)
        try:
            terminal = os.ttyname(attachment.terminal)
        except OSError:  # the client has gone meanwhile
            return None
        on_terminal = [sys.executable, "-I", "-S", terminal_exec.__file__, terminal]
        then = (
            "The mission stays paused."
            if claim.mission.paused
            else "Exit, and the mission goes on."
        )
        attachment.say(f"You have node {claim.node.id}. {then}")
        async with await self.start(claim, [*on_terminal, *command], variables) as tree:
            claim.started(pid=tree.pid)
            return (await tree.wait()).status


@asynccontextmanager
async def _counting(claim: Claim, usage: SavedUsage) -> AsyncIterator[None]:
    """Report as it is spent, so that the budget holds and a crash loses next to nothing."""
    over = asyncio.Event()

    async def report() -> None:
        while True:
            was_over = over.is_set()
            tokens, cost = await asyncio.to_thread(usage.read)
            if tokens.total > 0:
                claim.used(tokens.input + tokens.cached_input, tokens.output, cost or None)
            if was_over:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(over.wait(), USAGE_INTERVAL_S)

    reporting = asyncio.create_task(report())
    try:
        yield
    finally:
        over.set()
        await reporting


async def _hold_clocks(claim: Claim) -> None:
    """Neither the stale window nor the round limit is meant for a person."""
    while True:
        claim.liveness.restart()
        await asyncio.sleep(claim.liveness.sample_interval_s)
