"""An engine that was frozen and replaced costs its successor's workers nothing when it goes on."""

import json
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import psutil
import pytest

from mission_es import Engine, Refusal
from tests.support.processes import until
from tests.workspace.plays import left, play, setbacks, touch, wait_for

FROZEN_ENGINE = Path(__file__).with_name("frozen_engine.py")


@pytest.fixture
async def take_over(postgres_url, caplog):
    """Replace an engine that freezes at a call, and let it go on once the next one `is_working`."""

    async def start():
        with suppress(Refusal):  # until the database has given up on the frozen one
            return await stack.enter_async_context(Engine(postgres_url, cooldown=0))

    async def take_over(function, call, command, is_working, **settings):
        words = [function, str(call), postgres_url, command, json.dumps(settings)]
        old = subprocess.Popen([sys.executable, FROZEN_ENGINE, *words])
        stack.callback(old.wait)
        stack.callback(old.kill)
        await until(lambda: psutil.Process(old.pid).status() == psutil.STATUS_STOPPED)
        engine = await until(start)
        await until(lambda: is_working() or "End that engine" in caplog.text)
        old.send_signal(signal.SIGCONT)
        await until(lambda: old.poll() is not None and is_working())
        [mission] = await engine.missions()
        return engine, mission["id"]

    async with AsyncExitStack() as stack:
        yield take_over


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("function", "call"),
    [("rounds.put_away", 1), ("branch.Branch.keep", 1), ("record.RoundRecord.write", 2)],
    ids=["before saving", "before moving the ref", "before noting that all is saved"],
)
async def test_wherever_it_froze_no_work_is_lost(repo, take_over, tmp_path, function, call):
    working, go_on = tmp_path / "working", tmp_path / "go on"
    second = f"{touch(working)}; {wait_for(go_on)}; echo hours > second.txt"
    command = play(root=["echo hours > first.txt", second])
    engine, id = await take_over(function, call, command, working.exists, in_place=False)
    go_on.touch()
    await engine.wait(id)

    assert {"first.txt", "second.txt"} < repo.files(f"mission/{id}")
    assert await left(engine, id) == {}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("method", ["__init__", "open", "record_blocked_hosts"])
async def test_it_leaves_the_next_sandbox_alone(repo, take_over, method):
    working = repo.path / "working"
    second = f"echo kept > /tmp/note; touch working; {wait_for('go on')}; cat /tmp/note"
    # Only an engine that froze after its round has run the command once already.
    first = "test -e ran || { touch ran; exit; }; " * (method == "record_blocked_hosts")
    function = f"sandbox.sandbox.Sandbox.{method}"
    engine, id = await take_over(function, 1, first + second, working.exists, sandbox=True)
    (repo.path / "go on").touch()

    assert (await engine.wait(id)).result == "kept"
    assert await setbacks(engine, id) == ["restart"]
