import asyncio
import io
import os
import signal
import subprocess
import sys
import uuid
from types import SimpleNamespace

import psutil
import pytest
import uvloop

from mission_es.processes import processes
from mission_es.processes.processes import Exit, ProcessTree, StartError
from mission_es.processes.sweep import sweep
from tests.support.processes import alive, pids_in, until

# Three descendants that ignore SIGTERM: in a session of its own, orphaned by a double fork, and
# both of these with an empty environment as well. Each writes its pid to `pids`.
ELUSIVE = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
for orphan, environment in [(False, os.environ), (True, os.environ), (True, {})]:
    if os.fork() == 0:
        os.setsid()
        if orphan and os.fork():
            os._exit(0)
        os.execve("/bin/sh", ["sh", "-c", "echo $$ >> pids; exec sleep 600"], environment)
time.sleep(600)
"""
ENGINE = """
import asyncio, os, sys
from mission_es.processes.processes import ProcessTree
async def main():
    tree = await ProcessTree.start(sys.argv[2:], cwd=".", env=os.environ, marker=sys.argv[1])
    print(tree.pid, flush=True)
    await tree.wait()
asyncio.run(main())
"""


@pytest.fixture
def start(tmp_path):
    def start(*command, **options):
        defaults = {"cwd": tmp_path, "env": os.environ, "marker": uuid.uuid4().hex}
        return ProcessTree.start(command, **defaults | options)

    return start


@pytest.fixture
def stranger():
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as process:
        yield process
        process.kill()


def start_engine(directory, marker, *command):
    engine = subprocess.Popen(
        [sys.executable, "-c", ENGINE, marker, *command], cwd=directory, stdout=subprocess.PIPE
    )
    with engine.stdout:
        return engine, int(engine.stdout.readline())


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_a_process_gets_its_pipes_directory_and_environment(start, tmp_path, run):
    async def converse():
        script = 'cat; pwd; echo "$GREETING${HOME-}${LC_CTYPE-}" >&2; exit 3'
        async with await start("sh", "-c", script, env={"GREETING": "héllo"}) as tree:
            tree.stdin.write(b"in\n")
            tree.stdin.close()
            return await tree.wait(), await tree.stdout.read(), await tree.stderr.read()

    assert run(converse()) == (Exit(status=3), f"in\n{tmp_path}\n".encode(), "héllo\n".encode())


async def test_a_fatal_signal_is_reported_by_name(start):
    ending = await (await start("sh", "-c", "kill -SEGV $$")).wait()
    assert (ending, str(ending)) == (Exit(signal=signal.SIGSEGV), "was killed by SIGSEGV")


@pytest.mark.parametrize(("counts", "blamed"), [((4, 5), True), ((4, 4), False)])
async def test_a_kill_is_blamed_on_memory_when_the_system_counted_one(
    start, monkeypatch, counts, blamed
):
    monkeypatch.setattr(processes, "out_of_memory_kills", iter(counts).__next__)
    ending = await (await start("sh", "-c", "kill -KILL $$")).wait()
    assert ("out of memory" in str(ending)) == ending.out_of_memory == blamed


async def test_what_cannot_start_says_why(start, tmp_path):
    (tmp_path / "plain").write_text("text")
    with pytest.raises(StartError, match="Cannot run no-such-agent: no such program"):
        await start("no-such-agent")
    with pytest.raises(StartError, match="plain: Permission denied"):
        await start("./plain")
    with pytest.raises(StartError, match=r"Cannot run true in .*gone: No such file"):
        await start("true", cwd=tmp_path / "gone")


async def test_ending_reaches_every_descendant_and_no_stranger(start, tmp_path, stranger):
    tree = await start(sys.executable, "-c", ELUSIVE)
    pids = await pids_in(tmp_path / "pids", 3)
    assert await tree.end() == Exit(signal=signal.SIGKILL)
    assert not any(map(alive, [tree.pid, *pids]))
    assert stranger.poll() is None


async def test_a_process_may_clean_up_on_sigterm(start):
    tree = await start("sh", "-c", "trap 'echo tidy; exit 7' TERM; echo up; sleep 600 & wait")
    await tree.stdout.readline()
    assert await tree.end() == Exit(status=7)
    assert await tree.stdout.read() == b"tidy\n"


async def test_patience_lets_a_process_leave_when_its_input_closes(start):
    assert await (await start("cat")).end(patience_s=30) == Exit(status=0)


async def test_what_a_finished_process_left_running_is_ended(start):
    tree = await start("sh", "-c", "sleep 600 & echo $!")
    assert await tree.wait() == Exit(status=0)
    assert not alive(int(await tree.stdout.read()))


async def test_output_ends_though_an_outsider_holds_the_pipe(start):
    tree = await start("sh", "-c", "read go; echo last")
    with open(f"/proc/{tree.pid}/fd/1", "wb"):
        tree.stdin.close()
        assert await tree.stdout.read() == b"last\n"
    await tree.wait()


async def test_a_cancelled_ending_still_finishes_first(start, tmp_path):
    tree = await start(sys.executable, "-c", ELUSIVE)
    pids = await pids_in(tmp_path / "pids", 3)
    ending = asyncio.create_task(tree.end(patience_s=600))
    for _ in range(3):
        await asyncio.sleep(0)
        ending.cancel()
    with pytest.raises(asyncio.CancelledError):
        await ending
    assert not any(map(alive, pids))


async def test_a_start_cancelled_at_any_step_leaves_nothing(start):
    me = psutil.Process()
    before = set(me.children()), me.num_fds()
    for steps in range(1, 20):
        starting = asyncio.create_task(start("sleep", "600"))
        for _ in range(steps):
            await asyncio.sleep(0)
        starting.cancel()
        await asyncio.wait([starting])
        if not starting.cancelled():
            await starting.result().end()
    await until(lambda: set(me.children()) <= before[0] and me.num_fds() <= before[1])


async def test_a_tree_ends_when_its_engine_is_killed(tmp_path):
    engine, top = start_engine(tmp_path, uuid.uuid4().hex, sys.executable, "-c", ELUSIVE)
    pids = await pids_in(tmp_path / "pids", 3)
    engine.kill()
    engine.wait()
    await until(lambda: not any(map(alive, [top, *pids])))


async def test_a_tree_ends_when_its_supervisor_is_killed(start):
    tree = await start("sh", "-c", "env -i sleep 600 & echo $!; wait")
    child = int(await tree.stdout.readline())
    psutil.Process(tree.pid).parent().kill()
    assert await tree.wait() == Exit()
    assert not alive(tree.pid) and not alive(child)


async def test_a_sweep_finds_a_tree_that_lost_engine_and_supervisor(start, tmp_path, stranger):
    marker = uuid.uuid4().hex
    script = "trap '' TERM; (env -i sleep 600 & echo $! >> pids); sleep 600 & echo $! >> pids; wait"
    engine, top = start_engine(tmp_path, marker, "sh", "-c", script)
    pids = [top, *await pids_in(tmp_path / "pids", 2)]
    supervisor = psutil.Process(top).parent()
    supervisor.suspend()
    engine.kill()
    engine.wait()
    supervisor.kill()
    await until(lambda: not alive(supervisor.pid))
    async with await start("sleep", "600") as other:
        assert await sweep(lambda found: found == marker) == 3
        assert not any(map(alive, pids))
        assert alive(other.pid) and stranger.poll() is None


async def test_the_meter_tells_a_busy_descendant_from_a_busy_top_and_from_rest(start):
    spin = "while :; do :; done"
    async with await start("sh", "-c", f"({spin}) & wait") as tree:
        usage = await until(lambda: sample_if_busy(tree))
        assert usage.descendants_busy and usage.cores > 0 and usage.memory_bytes > 0
    async with await start("sh", "-c", spin) as tree:
        assert not (await until(lambda: sample_if_busy(tree))).descendants_busy
    async with await start("sleep", "600") as tree:
        assert not await sample_if_busy(tree)
    assert tree.meter.sample() is None


async def sample_if_busy(tree):
    await asyncio.sleep(0.15)
    usage = tree.meter.sample()
    return usage.busy and usage


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_each_pipe_is_closed_exactly_once(run, monkeypatch):
    twice = []

    class Watched(io.FileIO):
        def close(self):
            try:
                super().close()
            except OSError as error:
                twice.append(error)

    async def descriptors_after_a_tree():
        async with await ProcessTree.start(["true"], cwd="/", env=os.environ, marker="pipes") as t:
            await t.wait()
        await asyncio.sleep(0.05)
        return psutil.Process().num_fds()

    async def main():
        first = await descriptors_after_a_tree()
        assert await descriptors_after_a_tree() <= first

    files = SimpleNamespace(open=lambda number, mode, _: Watched(number, mode))
    monkeypatch.setattr(subprocess, "io", files)
    run(main())
    assert twice == []
