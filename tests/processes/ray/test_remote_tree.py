"""A tree behind a station, with a plain socket in the place of Ray."""

import asyncio
import os
import random
import shlex
import signal
import sys
from types import SimpleNamespace

import pytest

from mission_es import Refusal
from mission_es.processes.ray import port_forward
from mission_es.processes.ray.remote import RemoteTree
from mission_es.processes.ray.remote_supervisor import RemoteSupervisor
from mission_es.processes.ray.tunnel import WINDOW_BYTES, Tunnel
from mission_es.processes.tree import Exit, StartError
from tests.support.processes import alive, pids_in, until

STUBBORN = "trap '' TERM; setsid sleep 600 & echo $$ $! > pids; wait"


@pytest.fixture
async def start(tmp_path, socket_pair):
    """Starts a shell command. The tree gains `cut()`, after which no byte gets through."""
    made = []

    async def start(command, lease_s=15, cwd=tmp_path, confirm=None, **env):
        (engine, near), (far, station) = await socket_pair(), await socket_pair()
        wire = asyncio.gather(
            port_forward.copy(near.reader, far.writer), port_forward.copy(far.reader, near.writer)
        )
        excuses = []
        tree = RemoteTree(engine, 0.05, lambda: excuses.append(True), lease_s)
        tree.cut, tree.excuses = wire.cancel, excuses
        running = asyncio.create_task(RemoteSupervisor(station, lease_s).run())
        made.append(SimpleNamespace(wire=wire, ends=(near, far), running=running))
        order = {"cwd": str(cwd), "env": os.environ | env, "marker": tmp_path.name}
        await tree.start(["/bin/sh", "-c", command], confirm=confirm, **order)
        return tree

    yield start
    for each in made:
        for end in each.ends:
            end.writer.close()
        await asyncio.gather(each.wire, return_exceptions=True)
        await each.running


async def test_bytes_pass_unchanged_in_both_directions(start):
    sent = random.Random(1).randbytes(6 * WINDOW_BYTES)
    tree = await start('cat; printf "$ODD" >&2; exit 3', ODD="caf\udce9")
    tree.stdin.write(sent)
    tree.stdin.close()
    assert await tree.stdout.read() == sent
    assert await tree.stderr.read() == b"caf\xe9"
    assert await tree.wait() == Exit(status=3)


async def test_output_that_nobody_reads_is_bounded_and_holds_up_no_ending(start):
    tree = await start("exec yes")
    await until(lambda: tree.sample() and not tree.sample().busy)
    assert (await tree.end()).signal == signal.SIGTERM
    assert WINDOW_BYTES < len(await tree.stdout.read()) < 5 * WINDOW_BYTES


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
    tree.cut()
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


async def test_a_station_gets_to_no_port_of_the_engines_machine_but_the_gateway(socket_pair):
    visitors = []

    async def start(channel, **order):
        stray = station.open("connect", port=private.sockets[0].getsockname()[1])
        await stray.reader.read()
        channel.say({"error": "Turned away."})

    async with await asyncio.start_server(lambda *_: visitors.append(1), "127.0.0.1") as private:
        near, far = await socket_pair()
        station = Tunnel(far, {"start": start}, leads=False)
        running = asyncio.create_task(station.run())
        with pytest.raises(StartError, match="Turned away"):
            order = {"cwd": "/", "env": {"MISSION_URL": "http://127.0.0.1:1"}, "marker": "none"}
            await RemoteTree(near, 1, lambda: None).start(["true"], **order)
        await running
    assert not visitors
