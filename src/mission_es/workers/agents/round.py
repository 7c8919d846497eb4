"""One round with a running agent: open its conversation, run the turns, and classify a failure.

Each round is a new process, with MCP tools to keep notes, read other nodes, submit, split, ask the
owner and give up.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mission_es.domain.decide import budget
from mission_es.domain.prompts import environment
from mission_es.domain.quantities import format_duration
from mission_es.domain.values import Cause, Evidence
from mission_es.engine import gates
from mission_es.engine.claim import Claim
from mission_es.engine.worker import Setback
from mission_es.processes.supervised import measure
from mission_es.processes.tree import Tree
from mission_es.processes.usage import Usage
from mission_es.workers.agents import gate, opencode, outages, qwen
from mission_es.workers.agents.boundary import Boundary
from mission_es.workers.agents.claude_usage import Rates
from mission_es.workers.agents.json_rpc import METHOD_NOT_FOUND, RequestError
from mission_es.workers.agents.launch import Launch
from mission_es.workers.agents.observer import Observer
from mission_es.workers.agents.permission_handler import PermissionHandler
from mission_es.workers.agents.permissions import Policy
from mission_es.workers.agents.recorder import AgentRecorder
from mission_es.workers.agents.saved_usage import SavedUsage
from mission_es.workers.agents.session import AgentUnusable, Session
from mission_es.workers.agents.transport import AgentTransport
from mission_es.workers.agents.turns import (
    OwnLimitReached,
    ProviderError,
    Repeating,
    Turns,
    Unfinished,
)
from mission_es.workers.agents.usage_tracker import UsageTracker
from mission_es.workspace import trial
from mission_es.workspace.sandbox.sandbox import Sandbox

START_LIMIT_S = 180
WIND_DOWN_S = 2
READ_USAGE_S = 1
BACKGROUND_SAMPLE_S = 0.3
BACKGROUND_CORES = 0.2
"""More than an agent at rest uses, and less than a build does on a busy machine."""
QUIET_SAMPLES = 2
MAX_BACKGROUND_WAITS = 10
_FAILURES = (
    RequestError,
    ConnectionError,
    AgentUnusable,
    Unfinished,
    Repeating,
    ProviderError,
    OwnLimitReached,
)


class Round:
    def __init__(
        self,
        claim: Claim,
        launch: Launch,
        policy: Policy,
        sandbox: Sandbox,
        tree: Tree,
        recorder: AgentRecorder,
        rates: Rates,
        agent_folders: dict[str, Path],
    ) -> None:
        self._claim, self._launch, self._tree, self._recorder = claim, launch, tree, recorder
        self._sandbox, self._agent_folders, self._rates = sandbox, agent_folders, rates
        self._usage_tracker = usage_tracker = UsageTracker(claim, launch.agent, rates)
        self._observer = observer = Observer(claim, recorder, usage_tracker)
        transport = AgentTransport(tree.stdout, tree.stdin, recorder.other_output)
        self._session = Session(transport, self._handle)
        self._turns = turns = Turns(
            claim,
            self._session,
            observer,
            recorder,
            usage_tracker,
            launch.agent.preset,
            self._await_background_work,
        )
        self._background_waits = 0
        self._boundary = Boundary(claim, sandbox, observer, turns.tell)
        self._permission_handler = PermissionHandler(
            claim, policy, observer, recorder, self._boundary, turns
        )
        self._status: opencode.Status | None = None
        self._statistics: qwen.Statistics | None = None
        self._saved_usage: SavedUsage | None = None
        self._reading_usage = asyncio.Lock()
        self._has_asked_for_totals = False
        self._http_status: int | None = None
        self._helpers: list[asyncio.Task[object]] = []
        self._cause: Cause = "spawn-failed"
        """The cause to record if the round fails before the model has produced any output."""

    async def run(self, transcript: str) -> None:
        """Raises a `Setback` if the round comes to nothing. Either way the processes are gone."""
        with gates.opened(self._launch.gate_key, self._at_gate):
            await self._run(transcript)

    async def _run(self, transcript: str) -> None:
        self._claim.liveness.set_evidence_source(self._current_evidence)
        errors = asyncio.create_task(self._recorder.read_errors(self._tree.stderr))
        self._start_helper(measure(self._claim, self._tree, self._is_working))
        try:
            await self._open()
            self._claim.started(self._tree.pid, self._session.id, transcript)
            await self._claim.durable()
            self._start_helper(self._turns.pass_on_corrections())
            self._start_helper(self._turns.pass_on_notices())
            self._start_helper(self._boundary.watch_provider())
            self._start_helper(self._pass_on_trial())
            await self._turns.take()
            return
        except _FAILURES as error:
            failure = error
            await self._boundary.ask_for_provider()
            if self._status and isinstance(error, RequestError):
                self._http_status = await self._status.last_http_status()
        finally:
            try:
                await self._wind_down()
            finally:
                ending = await self._tree.end(self._launch.agent.preset.exit_patience_s)
                self._boundary.close()
                await errors
                await self._session.close()
                self._recorder.write("exit", f"The process {ending}.")
                await self._read_usage()
        if isinstance(failure, ConnectionError):
            evidence = self._recorder.evidence(ending=ending)
            # The agent's own program may have needed a file that is outside its sandbox.
            self._sandbox.record_blocked_paths(evidence.error or "")
            raise self._setback(evidence)
        raise self._setback_for(failure)

    async def _open(self) -> None:
        claim, launch, session = self._claim, self._launch, self._session
        preset = launch.agent.preset
        # Inside our sandbox the agent's own sandbox is turned off, since it would only keep the
        # agent from writing to its private copy.
        level = claim.node.worker.permissions
        is_free = level == "all" or (self._sandbox.confined and level != "read-only")
        unrestricted = is_free and preset.unrestricted_mode
        try:
            async with asyncio.timeout(START_LIMIT_S):
                tools_loaded = self._start_helper(self._load_tools())
                await session.initialize()
                with claim.liveness.paused():
                    await asyncio.wait([tools_loaded])
                self._cause = "wake-failed" if claim.conversation else "spawn-failed"
                servers = launch.mcp_servers(session.speaks_http, self._tree.url_inside)
                meta = launch.session_meta(budget.cost_left(claim.mission))
                await session.open(claim.conversation, self._sandbox.directory, servers, meta)
                if mode := unrestricted or preset.asking_mode:
                    await session.set_mode(mode)
                if preset.needs_title:
                    await session.set_title(f"mission node {claim.node.id}")
                if launch.model:
                    await session.set_model(launch.model)
        except TimeoutError:
            raise AgentUnusable(
                f"It was not ready after {format_duration(START_LIMIT_S * 1000)}."
            ) from None
        if address := launch.status_server:
            address.url = await self._tree.url_outside(address.url)
            self._status = opencode.Status(address, session.id, self._observer, self._usage_tracker)
            await self._status.read_usage()
            self._start_helper(self._status.follow())
        if preset.has_statistics:
            self._statistics = qwen.Statistics(session, self._usage_tracker)
            await self._statistics.read_usage()
        if preset.saves_failed_calls:
            calls = await asyncio.to_thread(qwen.FailedCalls, self._agent_folders, session.id)
            self._start_helper(calls.follow(self._observer))
        if preset.saves_usage:
            arguments = (launch.agent, self._agent_folders, session.id, self._rates)
            self._saved_usage = await asyncio.to_thread(SavedUsage, *arguments)
            self._start_helper(self._follow_usage())
        self._cause = "wake-failed" if claim.conversation else "vanished"

    async def _follow_usage(self) -> None:
        while True:
            await asyncio.sleep(READ_USAGE_S)
            await self._read_usage()

    async def _read_usage(self) -> None:
        """So that a spent budget stops the agent before it goes on."""
        if source := self._status or self._statistics:
            await source.read_usage()
        elif saved := self._saved_usage:
            async with self._reading_usage:
                self._usage_tracker.on_saved(saved, (await asyncio.to_thread(saved.read)).tokens)

    async def _at_gate(self, can_wait: bool = True) -> str:
        await self._read_usage()
        # Alone, an agent that holds back its cost keeps to the limit that it was started with.
        wants_totals = (
            not self._has_asked_for_totals  # a model without a price would be stopped each time
            and self._usage_tracker.cost_is_unknown
            and budget.cost_left(self._claim.mission) is not None
            and budget.is_shared(self._claim.node)
        )
        self._has_asked_for_totals |= wants_totals
        return await self._turns.at_gate(wants_totals, can_wait)

    async def _pass_on_trial(self) -> None:
        """Tell the agent how the trial run of the check went, if that ends after the prompt."""
        mission = self._claim.mission
        if await trial.until_ended(mission) and (words := environment.trial(mission)):
            self._turns.tell(words)

    async def _load_tools(self) -> None:
        """Make the worker API load its MCP tools, which it does on the first request.

        That way they load while the agent starts. An agent that had to wait for them itself might
        also time out, and go on without the tools.
        """
        url = urlsplit(self._launch.tools_url)
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        with closing(writer):
            # Without the token it is refused first. With no session to delete, it does no more.
            login = f"Authorization: Bearer {self._claim.builtin.token}"
            writer.write(f"DELETE {url.path} HTTP/1.0\r\n{login}\r\n\r\n".encode())
            await reader.readline()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Any:
        if is_notification:
            return self._observer.on_notification(method, params)
        if method == gate.QWEN_METHOD:
            await self._at_gate(can_wait=False)  # its turn can't end before it has an answer
            return gate.QWEN_ANSWER
        if method != "session/request_permission":
            raise RequestError(METHOD_NOT_FOUND, "Method not found")
        await self._read_usage()
        return await self._permission_handler.answer(params)

    async def _wind_down(self) -> None:
        for helper in self._helpers:
            helper.cancel()
        nears_gate = self._launch.agent.preset.counts_call_after_tools and (
            self._observer.tool_is_running and await self._tree.end_commands()
        )
        await self._turns.wind_down(WIND_DOWN_S, nears_gate)
        await asyncio.gather(*self._helpers, return_exceptions=True)
        if source := self._status or self._statistics:
            with suppress(TimeoutError):
                await asyncio.wait_for(source.read_usage(), WIND_DOWN_S)
        if self._status:
            status, self._status = self._status, None
            await status.close()

    def _start_helper(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Start a background task that is cancelled when the round ends."""
        self._helpers.append(task := asyncio.create_task(work))
        return task

    def _is_working(self, usage: Usage) -> bool:
        if not self._observer.live:
            return usage.busy
        if _runs_commands(usage) and not self._observer.tool_is_running:
            self._observer.loop_detector.reset()  # it may be polling a build
        return usage.descendants_busy and self._observer.tool_is_running

    async def _await_background_work(self) -> bool:
        """Wait while a command that the agent left running uses CPU. Return whether one did.

        An agent may end its turn in order to wait for such a command.
        """
        if self._background_waits >= MAX_BACKGROUND_WAITS:
            return False
        samples = quiet = 0
        self._tree.sample()
        for _ in range(
            round(self._claim.mission.limits.check_limit_ms / 1000 / BACKGROUND_SAMPLE_S)
        ):
            await asyncio.sleep(BACKGROUND_SAMPLE_S)
            usage = self._tree.sample()
            samples += 1
            quiet = 0 if usage and _runs_commands(usage) else quiet + 1
            if quiet >= (QUIET_SAMPLES if samples == quiet else 5 * QUIET_SAMPLES):
                break
            self._claim.liveness.busy()
        waited = samples > quiet
        self._background_waits += waited
        return waited and self._claim.held

    def _current_evidence(self) -> Evidence:
        if retried := self._observer.retries.last_error:
            return self._recorder.evidence(f"It was retrying after this error: {retried}")
        if not self._observer.live:
            return self._recorder.evidence("It was still starting.")
        idle = not self._observer.tool_is_running
        return self._recorder.evidence("It was waiting for its model." if idle else None)

    def _setback_for(self, failure: Exception) -> Setback:
        found, text = None, str(failure)
        if isinstance(failure, ProviderError):
            found = failure.error
        elif isinstance(failure, RequestError):
            retried = self._observer.retries.last_error
            found = outages.from_error(failure, retried, self._http_status)
            text = outages.describe(failure)
        elif isinstance(failure, Unfinished):
            self._cause = "vanished"
        elif isinstance(failure, OwnLimitReached):
            text = "Its agent had to start again, to take up the new cost limit."
        evidence = self._recorder.evidence(found.detail if found else text)
        self._recorder.write("error", evidence.error or "")
        if isinstance(found, outages.TemporaryError):
            return Setback("provider", evidence, outage=found.kind, reset_at=found.reset_at)
        if found:
            return Setback(found.kind, evidence)
        if isinstance(failure, Repeating):
            return Setback("repeating", evidence)
        if isinstance(failure, OwnLimitReached):
            return Setback("restart", evidence)
        return self._setback(evidence)

    def _setback(self, evidence: Evidence) -> Setback:
        """Before any output of the model, the cause says which stage failed.

        For a woken conversation that is `wake-failed`, since the conversation may be unusable.
        """
        return Setback("vanished" if self._observer.outputs else self._cause, evidence)


def _runs_commands(usage: Usage) -> bool:
    return usage.descendants_busy and usage.cores >= BACKGROUND_CORES
