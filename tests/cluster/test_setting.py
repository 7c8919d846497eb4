"""What the setting asks of Ray, and what happens where there is none."""

import socket
import subprocess
import sys

import pytest

from mission_es import Engine, Refusal
from mission_es.workers.cluster.link import Machine
from mission_es.workers.cluster.placement import Request, request

MACHINES = [Machine("a", "head", 0), Machine("b", "small", 2), Machine("c", "large", 8)]


@pytest.mark.parametrize(
    ("weight", "home", "wanted"),
    [
        (0.25, None, Request(0.25, None)),
        (64, None, Request(8, None)),
        (1, "small", Request(1, "b")),
        (4, "small", Request(2, "b")),
        (1, "gone", None),
        (1, "head", None),
    ],
)
def test_the_request_is_the_weight_as_far_as_a_machine_can_meet_it(weight, home, wanted):
    assert request(weight, MACHINES, home) == wanted


def test_a_cluster_without_cpus_is_asked_for_the_whole_weight():
    assert request(4, MACHINES[:1], None) == Request(4, None)


@pytest.mark.parametrize("address", ["local", "head", "ray://head:10001", "head:70000", "head:0"])
def test_an_address_that_names_no_head_is_refused(address):
    with pytest.raises(Refusal, match="ray_address is not valid: it must be auto, or the head's"):
        Engine(ray_address=address)


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(Refusal, match=r"needs Ray; install it with .*mission-es\[ray\]"):
        await Engine(ray_address="auto").__aenter__()


async def test_an_unreachable_cluster_is_one_sentence_and_leaves_the_store_free():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Refusal) as refusal:
            await Engine(ray_address=address).__aenter__()
    assert str(refusal.value) == f"Can't join the Ray cluster at {address}: nothing listens there."
    async with Engine() as engine:
        assert await engine.missions() == []


def test_without_the_setting_nothing_of_the_cluster_is_imported(tmp_path):
    script = """import asyncio, sys
from mission_es import Engine
async def main():
    async with Engine(memory_floor=0) as engine:
        print((await (await engine.create("a", "b", command="echo done")).wait()).result)
asyncio.run(main())
print([name for name in sys.modules if name == "ray" or ".cluster" in name])"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.split() == ["done", "[]"]
