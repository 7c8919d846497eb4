"""The trial: the set-up and the checks run once on the starting commit, before money is spent.

It tells a check that can't start, which only the owner can mend, from one that fails already,
which is no worker's fault.
"""

import asyncio
import copy
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from mission_es.domain import access
from mission_es.domain import events as e
from mission_es.domain.state import Mission
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.worker import Setback
from mission_es.processes.supervised import SupervisedWorker
from mission_es.workspace.check_runner import CheckRunner
from mission_es.workspace.git import GitError
from mission_es.workspace.rounds import check_copy

MAX_HOLD_S = 30.0
"""A slower trial goes on beside the workers."""
SUFFIX = "-trial"
_POLL_S = 0.25
_CANNOT_START = re.compile(
    r"^\S*python[\d.]*: (No module named|can't open file)|^(npm (error|ERR!)) +Missing script"
    r"|^error: Failed to spawn|^make(\[\d+\])?: (\S+: No such file|\*\*\* .*Error 127$)"
    r"|^make: \*\*\* No (rule to make target '[^']+'\.|targets specified)|^bwrap: "
    r"|^The sandbox could not be entered",
    re.MULTILINE,
)
"""How programs that run another say that it is missing, where a shell would exit with 127."""
_MISSING = re.compile(
    r"no such file|not a directory|not found|does(n't| not) exist|ENOENT|No module named"
    r"|No rule to make|\b(can'?t|cannot|could ?n[o']t|unable to|failed to) "
    r"(find|open|load|import|read|resolve|access|cd|change)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Trial:
    task: asyncio.Task[None]
    hold_until: float
    halted_ms: int
    """The mission's, when it began. After a pause it differs, and a trial may be run again."""


_trials: dict[Mission, _Trial] = {}


async def hold_start(worker: SupervisedWorker, claim: Claim) -> None:
    """Begin the mission's trial if it needs one, and wait for it as long as a start may wait."""
    mission, loop = claim.mission, asyncio.get_running_loop()
    workspace, trial = mission.created.workspace, _trials.get(mission)
    if not (workspace and (workspace.setup or mission.root.checks)):
        return
    if mission.trial and mission.trial.outcome != "unable":
        return
    if trial is None or (trial.task.done() and trial.halted_ms != mission.halted_ms):
        for ended in [other for other in _trials if other.root.terminal]:
            del _trials[ended]
        task = asyncio.create_task(_run_until_halted(worker, _beside(claim)))
        worker.background.add(task)
        task.add_done_callback(worker.background.discard)
        trial = _trials[mission] = _Trial(task, loop.time() + MAX_HOLD_S, mission.halted_ms)
    while not trial.task.done() and (left_s := trial.hold_until - loop.time()) > 0:
        await asyncio.wait([trial.task], timeout=min(left_s, claim.liveness.sample_interval_s))
        claim.liveness.restart()  # the wait is no part of the round


async def until_ended(mission: Mission) -> bool:
    """Wait for a trial that is still running, and say whether there was one."""
    trial = _trials.get(mission)
    if trial is None or trial.task.done():
        return False
    await asyncio.wait([trial.task])
    return True


def _beside(claim: Claim) -> Claim:
    """The same claim with a directory and clocks of its own, so that it disturbs no round."""
    other = copy.copy(claim)
    other.setup = RoundSetup(claim.mission.created.directory, suffix=SUFFIX)
    other.liveness = copy.copy(claim.liveness)
    other.liveness.restart()
    return other


async def _run_until_halted(worker: SupervisedWorker, claim: Claim) -> None:
    mission, running = claim.mission, asyncio.create_task(_run(worker, claim))
    try:
        while not (running.done() or mission.paused or mission.root.terminal):
            await asyncio.wait([running], timeout=_POLL_S)
    finally:
        running.cancel()
        # Where no copy can be made, the round that follows says so.
        with suppress(asyncio.CancelledError, GitError, OSError):
            await running


async def _run(worker: SupervisedWorker, claim: Claim) -> None:
    mission, runner, blocked = claim.mission, CheckRunner(worker, claim), list[str]()
    assert mission.created.workspace
    runner.on_blocked, is_set_up, evidence = blocked.append, False, None
    lacking: list[str] = []
    async with check_copy(worker.settings, claim, mission.created.workspace.base):
        try:
            await runner.set_up("check-failed")
            is_set_up = True
            for check in mission.root.checks:
                await runner.run("check", check, "check-failed")
        except Setback as setback:
            if setback.cause != "check-failed":
                return
            evidence = setback.evidence or Evidence()
            lacking = _complained_of(await runner.left_out(), evidence.output or "")
    unable = evidence is not None and (
        not is_set_up or bool(lacking) or _could_not_start(evidence, blocked)
    )
    # Having resumed the mission after one such trial, the owner wants it to go on regardless.
    stops = unable and mission.trial is None
    claim.builtin.trial_ended(
        e.TrialEnded(
            outcome="unable" if unable else "failed" if evidence else "passed",
            evidence=evidence,
            blocked=tuple(map(claim.setup.masked, dict.fromkeys(blocked))),
        )
    )
    if evidence and stops:
        reason = _cause_and_fix(evidence, is_set_up, blocked, lacking)
        claim.builtin.pause_mission(e.Paused(cause="trial", reason=claim.setup.masked(reason)))


def _could_not_start(evidence: Evidence, blocked: list[str]) -> bool:
    output = evidence.output or ""
    lacks_a_host = any(host.name in output for host in access.hosts(blocked))
    return evidence.exit_status in (126, 127) or lacks_a_host or bool(_CANNOT_START.search(output))


def _complained_of(paths: list[str], output: str) -> list[str]:
    """Those that the output calls missing, by their path or as a module."""
    errors = (line for line in output.splitlines() if "warn" not in line.lower())
    complaints = "\n".join(filter(_MISSING.search, errors))

    def is_named(path: PurePath) -> bool:
        name, module = re.escape(path.name), re.escape(path.name.partition(".")[0])
        # A name such as `build` is also a word, so it counts only where it is written as a path.
        forms = [rf"[/'\"`]{name}(?![\w.-])", rf"(?<![\w.-]){name}/", rf"(: |cd to ){name}(: |$)"]
        if module and path.suffix:
            forms += [rf"(?<![\w.-]){name}\b", rf"(?i:module|import name).*['\"./]{module}['\"]"]
        return bool(re.search("|".join(forms), complaints, re.MULTILINE))

    return [
        path
        for path in paths
        if PurePath(path).name.partition(".")[0] in complaints and is_named(PurePath(path))
    ]


def _cause_and_fix(
    evidence: Evidence, is_set_up: bool, blocked: list[str], lacking: list[str]
) -> str:
    what = "check can't start" if is_set_up else "set-up fails"
    if blocked:
        fix = f"Run the mission again with --allow {blocked[0]}."
    elif lacking:
        fix = (
            f"It seems to need {', '.join(lacking[:5])}, which git ignores and a private copy "
            "leaves out. Give a `setup` command that builds that, or, if it is not made from the "
            "project's code, name it in .worktreeinclude."
        )
    elif is_set_up:
        fix = (
            "Install what it lacks in your checkout, or give a `setup` command that does, or name "
            "the ignored files that it needs in .worktreeinclude."
        )
    else:
        fix = "Mend `setup`, or give one that works, and run the mission again."
    cause = (evidence.error or "").rstrip(".")
    return (
        f"Its {what} on the starting commit, so no work could count. {cause}. {fix} "
        "If the work itself is to mend that, resume it."
    )
