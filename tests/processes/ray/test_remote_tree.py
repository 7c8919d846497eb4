"""A `RemoteTree` and its `RemoteSupervisor` in one process, with direct calls in place of Ray."""

import asyncio
import os
import random
import shlex
import signal
import socket
import sys

import pytest

from mission_es import Refusal
from mission_es.processes.ray.actor import Actor
from mission_es.processes.ray.remote_supervisor import CHUNK_BYTES, RemoteSupervisor
from mission_es.processes.ray.remote_tree import RemoteTree
from mission_es.processes.sweep import sweep
from mission_es.processes.tree import Exit, StartError
from tests.support.processes import alive, pids_in, until

STUBBORN = "trap '' TERM; setsid sleep 600 & echo $$ $! > pids; wait"


@pytest.fixture
async def start(tmp_path, driver):
    """Starts a shell command. While the tree's `wire` is cleared, no call gets through."""
    supervisors = []

    async def start(command, lease_s=15, cwd=tmp_path, confirm=None, **env):
        supervisors.append(supervisor := RemoteSupervisor(lease_s, exit=lambda: None))
        wire, excuses = asyncio.Event(), []
        wire.set()

        async def call(key, method, *arguments):
            await wire.wait()
            result = await getattr(supervisor, method)(*arguments)
            await wire.wait()
            return result

        async def kill(key):
            await wire.wait()
            supervisor.expire()

        actor = Actor(await driver(call=call, kill=kill))
        tree = RemoteTree(actor, 0.05, lambda: excuses.append(True), lease_s)
        tree.wire, tree.excuses, tree.supervisor = wire, excuses, supervisor
        order = {"cwd": str(cwd), "env": os.environ | env, "marker": tmp_path.name}
        await tree.start(["/bin/sh", "-c", command], confirm=confirm, **order)
        return tree

    yield start
    for supervisor in supervisors:
        await supervisor.expire()


async def test_bytes_pass_unchanged_in_both_directions(start):
    sent = random.Random(1).randbytes(48 * CHUNK_BYTES)
    tree = await start('cat; printf "$ODD" >&2; exit 3', ODD="caf\udce9")
    tree.stdin.write(sent)
    tree.stdin.close()
    assert await tree.stdout.read() == sent
    assert await tree.stderr.read() == b"caf\xe9"
    assert await tree.wait() == Exit(status=3)


async def test_a_workers_commands_can_be_ended_without_it(start):
    tree = await start("setsid sh -c 'echo began; exec sleep 600' & wait; echo outlived")
    assert await tree.stdout.readline() == b"began\n"
    assert await tree.end_commands()
    assert await tree.stdout.read() == b"outlived\n"
    await tree.wait()


async def test_output_that_nobody_reads_is_bounded_and_holds_up_no_ending(start):
    tree = await start("exec yes")
    await until(lambda: tree.sample() and not tree.sample().busy)
    assert (await tree.end()).signal == signal.SIGTERM
    assert 2 * CHUNK_BYTES < len(await tree.stdout.read()) < 40 * CHUNK_BYTES


async def test_a_silent_computation_is_seen(start):
    async with await start("while :; do :; done") as tree:
        await until(lambda: tree.sample() and tree.sample().busy)


async def test_ending_a_tree_returns_when_all_of_it_is_gone(start, tmp_path):
    tree = await start(STUBBORN)
    pids = await pids_in(tmp_path / "pids", 2)
    assert (await tree.end()).signal == signal.SIGKILL
    assert not any(map(alive, pids))


async def test_a_directory_that_the_machine_lacks_is_named(start):
    with pytest.raises(StartError, match="in /not/shared: No such file"):
        await start("true", cwd="/not/shared")


async def test_an_engine_that_has_been_replaced_starts_nothing(start, tmp_path):
    async def confirm():
        raise Refusal("store-busy", "Another engine has taken over.")

    with pytest.raises(StartError, match="Another engine has taken over"):
        await start("touch ran", confirm=confirm)
    assert not (tmp_path / "ran").exists()


async def test_a_tree_that_is_cut_off_ends_by_itself_and_its_silence_is_excused(start, tmp_path):
    tree = await start("echo $$ > pids; exec sleep 600", lease_s=2)
    (pid,) = await pids_in(tmp_path / "pids")
    tree.wire.clear()
    tree.excuses.clear()
    assert await tree.wait() == Exit(lost=True)
    assert not alive(pid)
    assert len(tree.excuses) > 5


async def test_the_gateway_is_reached_on_the_machines_own_loopback(start):
    async def shout(reader, writer):
        writer.write((await reader.read()).upper())
        writer.close()

    client = """import os, socket
link = socket.create_connection(("127.0.0.1", os.environ["MISSION_URL"].rpartition(":")[2]))
link.sendall(os.environ["MISSION_URL"].encode())
link.shutdown(socket.SHUT_WR)
print(link.makefile().read())"""
    async with await asyncio.start_server(shout, "127.0.0.1", 0) as gateway:
        url = f"http://127.0.0.1:{gateway.sockets[0].getsockname()[1]}"
        tree = await start(
            f'{shlex.quote(sys.executable)} -Ic "$CLIENT"', MISSION_URL=url, CLIENT=client
        )
        inside = (await tree.stdout.read()).decode().strip().lower()
        await tree.wait()
    assert url != inside and tree.url_inside(f"{url}/v1/task") == f"{inside}/v1/task"


async def test_a_server_of_the_tree_is_reached_from_the_engine(start):
    server = """import socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
listener.accept()[0].sendall(b"status")
input()"""
    async with await start(f'{shlex.quote(sys.executable)} -Ic "$SERVER"', SERVER=server) as tree:
        url = await tree.url_outside(f"http://127.0.0.1:{int(await tree.stdout.readline())}")
        reader, writer = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2])
        assert await reader.read() == b"status"
        writer.close()


async def test_a_port_where_nothing_listens_closes_the_connection(start):
    async with await start("cat") as tree:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            url = await tree.url_outside(f"http://127.0.0.1:{closed.getsockname()[1]}")
            reader, writer = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2])
            assert await reader.read() == b""
            writer.close()


async def test_the_last_input_arrives_before_an_ending(start):
    tree = await start("cat")
    tree.stdin.write(b"goodbye")
    assert await tree.end(patience_s=30) == Exit(status=0)
    assert await tree.stdout.read() == b"goodbye"


async def test_an_ending_by_the_lease_is_a_loss_and_not_the_workers_exit(start):
    tree = await start("exec sleep 600", lease_s=1)
    await tree.supervisor.expire()
    assert await tree.wait() == Exit(lost=True)


async def test_one_failed_read_is_a_loss_and_not_the_end_of_the_output(start):
    async def fail(stream):
        raise ConnectionError("The actor is unavailable.")

    tree = await start("read line; echo $line; exec sleep 600", lease_s=1)
    tree.supervisor.read = fail
    tree.stdin.write(b"first\n")
    assert await tree.wait() == Exit(lost=True)


async def test_a_start_that_is_cancelled_leaves_no_process(start, tmp_path):
    async def confirm():
        starting.cancel()

    starting = asyncio.create_task(start("exec sleep 600", confirm=confirm))
    await asyncio.wait([starting])
    assert starting.cancelled()
    assert await sweep(tmp_path.name.__eq__) == 0
