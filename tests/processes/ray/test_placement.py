"""Waiting for a station, while the test answers for Ray."""

import asyncio
import sys
import time
from types import SimpleNamespace

import pytest

from mission_es.engine.round_liveness import RoundLiveness
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.worker import Setback
from mission_es.processes.ray import placement
from mission_es.processes.ray.link import Machine
from mission_es.processes.ray.pipe import Pipe
from mission_es.processes.ray.placement import Placement, Request, request
from mission_es.processes.ray.tunnel import Tunnel
from tests.support.processes import until

MACHINES = [Machine("a", "head", 0), Machine("b", "small", 2), Machine("c", "large", 8)]
PLACED = {"machine": "small", "error": None}


class Claim:
    def __init__(self, weight):
        self.attempt = SimpleNamespace(dispatch=SimpleNamespace(weight=weight))
        self.node = SimpleNamespace(id="1234abcd", longest_round_ms=1_000)
        self.node.mission = SimpleNamespace(limits=SimpleNamespace(stale_after_ms=40))
        self.liveness = RoundLiveness(self.node, SimpleNamespace(now=time.monotonic_ns))
        self.setup = RoundSetup(".")


@pytest.fixture
async def link(socket_pair):
    """Each request to the liaison arrives in `asked`, as its CPUs and its channel."""
    asked = asyncio.Queue()

    async def place(channel, cpus, machine):
        asked.put_nowait((cpus, channel))
        await channel.reader.read()

    near, far = await socket_pair()
    ends = Tunnel(near, {}, leads=True), Tunnel(far, {"place": place}, leads=False)
    running = asyncio.gather(*(end.run() for end in ends))
    yield SimpleNamespace(tunnel=ends[0], machines=MACHINES, asked=asked)
    ends[0].close()
    await running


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


async def test_a_waiting_request_shrinks_when_the_largest_machine_leaves(link):
    claim = Claim(8)
    placing = asyncio.create_task(Placement(link, 300).place(claim, None))
    cpus, first = await link.asked.get()
    link.machines = MACHINES[:2]
    fewer, second = await link.asked.get()
    second.say(PLACED)
    await placing
    assert (cpus, fewer, claim.setup.machine) == (8, 2, "small")
    assert first.writer.is_closing()


async def test_cancelling_a_wait_withdraws_the_request(link):
    placing = asyncio.create_task(Placement(link, 300).place(Claim(1), None))
    _, channel = await link.asked.get()
    placing.cancel()
    await until(channel.writer.is_closing)
    assert placing.cancelled()


async def test_a_node_that_has_waited_long_for_ray_holds_back_the_next(link, caplog):
    waiting, light = Placement(link, 0), Claim(1)
    heavy = asyncio.create_task(waiting.place(Claim(8), None))
    _, channel = await link.asked.get()
    await until(lambda: "others now wait" in caplog.text)
    later = asyncio.create_task(waiting.place(light, None))
    for _ in range(3):
        began_at = light.liveness.clocks.began_at
        await until(lambda before=began_at: light.liveness.clocks.began_at > before)
    assert link.asked.empty()
    channel.say(PLACED)
    (await link.asked.get())[1].say(PLACED)
    await asyncio.gather(heavy, later)


async def test_a_conversation_whose_machine_stays_full_is_given_up(link):
    with pytest.raises(Setback, match=r"wake-failed.*small, has had no room"):
        await Placement(link, 0.1).place(Claim(1), "small")


async def test_a_machine_that_dies_under_a_request_takes_only_its_conversation(link):
    placing = asyncio.create_task(Placement(link, 300).place(Claim(1), "large"))
    _, channel = await link.asked.get()
    channel.say({"lost": "The actor is not schedulable"})
    await until(channel.writer.is_closing)
    link.machines = MACHINES[:2]
    with pytest.raises(Setback, match=r"wake-failed.*large, has left"):
        await placing


async def test_actors_that_keep_dying_end_the_wait_with_rays_reason(link, monkeypatch):
    monkeypatch.setattr(placement, "RETRY_PAUSE_S", 0)
    placing = asyncio.create_task(Placement(link, 300).place(Claim(1), None))
    for _ in range(placement.TRIES):
        (await link.asked.get())[1].say({"lost": "The actor died"})
    with pytest.raises(Setback, match=r"restart.*The actor died"):
        await placing


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["/not/shared/python"], "/not/shared/python: No such file"),
        ([sys.executable, "-m", "not_installed"], "No module named not_installed"),
    ],
)
async def test_a_machine_without_the_engines_python_is_a_failed_start(link, command, cause):
    placing = asyncio.create_task(Placement(link, 300).place(Claim(1), None))
    (await link.asked.get())[1].say({"machine": "small", "error": Pipe().open(command)})
    with pytest.raises(Setback, match=f"spawn-failed.*small can't run mission-es.*{cause}"):
        await placing
