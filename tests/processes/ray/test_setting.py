"""The setting, where there is no cluster to join."""

import socket
import subprocess
import sys

import pytest

from mission_es import Engine, Refusal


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
print([name for name in sys.modules if name == "ray" or ".ray" in name])"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.split() == ["done", "[]"]
