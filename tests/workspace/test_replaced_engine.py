"""An engine that was frozen and replaced costs its successor's workers nothing when it goes on."""

import signal
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import psutil
import pytest

from mission_es import Engine, Refusal
from tests.support.processes import until
from tests.workspace.plays import left, play, touch, wait_for

FROZEN_ENGINE = Path(__file__).with_name("frozen_engine.py")


@pytest.mark.parametrize(
    ("function", "call"),
    [("rounds.put_away", 1), ("branch.Branch.keep", 1), ("record.RoundRecord.write", 2)],
    ids=["before saving", "before moving the ref", "before noting that all is saved"],
)
async def test_wherever_it_froze_no_work_is_lost(
    repo, postgres_url, tmp_path, caplog, function, call
):
    working, go_on = tmp_path / "working", tmp_path / "go on"
    second = f"{touch(working)}; {wait_for(go_on)}; echo hours > second.txt"
    command = play(root=["echo hours > first.txt", second])
    old = subprocess.Popen(
        [sys.executable, FROZEN_ENGINE, function, str(call), postgres_url, command]
    )
    async with AsyncExitStack() as stack:
        stack.callback(old.wait)
        stack.callback(old.kill)

        async def take_over():
            with suppress(Refusal):  # until the database has given up on the frozen one
                return await stack.enter_async_context(Engine(postgres_url, cooldown=0))

        await until(lambda: psutil.Process(old.pid).status() == psutil.STATUS_STOPPED)
        engine = await until(take_over)
        await until(lambda: working.exists() or "End that engine" in caplog.text)
        old.send_signal(signal.SIGCONT)
        await until(lambda: old.poll() is not None and working.exists())
        go_on.touch()
        [mission] = await engine.missions()
        outcome = await engine.wait(mission["id"])

        assert {"first.txt", "second.txt"} < repo.files(f"mission/{outcome.id}")
        assert await left(engine, outcome.id) == {}
