"""The start-up trial of isolated missions, with a random length and outcome and no processes."""

import asyncio
from random import Random
from typing import Literal

from mission_es.domain import events as e
from mission_es.domain.state import Mission
from mission_es.domain.values import Evidence
from mission_es.engine.claim import Claim

MAX_HOLD_S = 30
HOSTS = ("fetch:one.example.com", "fetch:two.example.com")
_OUTCOMES: tuple[Literal["passed", "failed", "unable"], ...] = ("passed", "failed", "unable")


class RandomTrials:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._running: dict[Mission, tuple[asyncio.Task[None], float]] = {}
        """Each trial, and until when it holds back starts. A new engine has new `Mission`s."""

    async def hold_start(self, claim: Claim) -> None:
        """Begin the mission's trial if it needs one, and wait for it as long as a start may."""
        mission, loop = claim.mission, asyncio.get_running_loop()
        if not (mission.created.workspace and mission.root.checks) or mission.trial:
            return
        if mission not in self._running:
            task = loop.create_task(self._run(claim))
            self._running[mission] = task, loop.time() + MAX_HOLD_S
            task.add_done_callback(lambda _: self._running.pop(mission))
        task, hold_until = self._running[mission]
        while not task.done() and (left_s := hold_until - loop.time()) > 0:
            await asyncio.wait([task], timeout=min(left_s, 5))
            claim.liveness.restart()

    async def _run(self, claim: Claim) -> None:
        mission, rng = claim.mission, Random(f"{self._seed} trial {claim.node.id} {claim.number}")
        await asyncio.sleep(rng.choice([0.5, 3, 3, MAX_HOLD_S + 4]))
        if mission.paused:
            return
        outcome = rng.choice(_OUTCOMES)
        evidence = None if outcome == "passed" else Evidence(error="The check failed.")
        blocked = HOSTS[:1] if outcome == "unable" and mission.created.worker.sandbox else ()
        claim.builtin.trial_ended(e.TrialEnded(outcome=outcome, evidence=evidence, blocked=blocked))
        if outcome == "unable":
            claim.builtin.pause_mission(e.Paused(cause="trial", reason="Its check can't start."))
