"""Waiting for an actor, while the test answers for Ray."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from mission_es.engine.round_liveness import RoundLiveness
from mission_es.engine.round_setup import RoundSetup
from mission_es.engine.worker import Setback
from mission_es.processes.ray import placement
from mission_es.processes.ray.connection import Machine
from mission_es.processes.ray.placement import Placement, Request, request
from tests.support.processes import until

MACHINES = [Machine("a", "head", 0), Machine("b", "small", 2), Machine("c", "large", 8)]
PLACED = {"machine": "small"}


class Claim:
    def __init__(self, weight):
        self.attempt = SimpleNamespace(dispatch=SimpleNamespace(weight=weight))
        self.node = SimpleNamespace(id="1234abcd", longest_round_ms=1_000)
        self.node.mission = SimpleNamespace(limits=SimpleNamespace(stale_after_ms=40))
        self.liveness = RoundLiveness(self.node, SimpleNamespace(now=time.monotonic_ns))
        self.setup = RoundSetup(".")


@pytest.fixture
async def connection(driver):
    """Each request for an actor arrives in `asked`, as its CPUs and a way to answer it."""
    asked, requests = asyncio.Queue(), {}

    async def create(key, cpus, machine):
        answer = asyncio.get_running_loop().create_future()
        requests[key] = SimpleNamespace(answer=answer.set_result, killed=False)
        asked.put_nowait((cpus, requests[key]))
        return await answer

    async def kill(key):
        requests[key].killed = True

    client = await driver(create=create, kill=kill)
    return SimpleNamespace(driver=client, machines=MACHINES, asked=asked)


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


async def test_a_waiting_request_shrinks_when_the_largest_machine_leaves(connection):
    claim = Claim(8)
    placing = asyncio.create_task(Placement(connection, 300).place(claim, None))
    cpus, first = await connection.asked.get()
    connection.machines = MACHINES[:2]
    fewer, second = await connection.asked.get()
    second.answer(PLACED)
    await placing
    assert (cpus, fewer, claim.setup.machine) == (8, 2, "small")
    assert first.killed


async def test_cancelling_a_wait_withdraws_the_request(connection):
    placing = asyncio.create_task(Placement(connection, 300).place(Claim(1), None))
    _, actor = await connection.asked.get()
    placing.cancel()
    await until(lambda: actor.killed)
    assert placing.cancelled()


async def test_a_node_that_has_waited_long_for_ray_holds_back_the_next(connection, caplog):
    waiting, light = Placement(connection, 0), Claim(1)
    heavy = asyncio.create_task(waiting.place(Claim(8), None))
    _, actor = await connection.asked.get()
    await until(lambda: "others now wait" in caplog.text)
    later = asyncio.create_task(waiting.place(light, None))
    for _ in range(3):
        began_at = light.liveness.clocks.began_at
        await until(lambda before=began_at: light.liveness.clocks.began_at > before)
    assert connection.asked.empty()
    actor.answer(PLACED)
    (await connection.asked.get())[1].answer(PLACED)
    await asyncio.gather(heavy, later)


async def test_a_conversation_whose_machine_stays_full_is_given_up(connection):
    with pytest.raises(Setback, match=r"wake-failed.*small, has had no room"):
        await Placement(connection, 0.1).place(Claim(1), "small")


async def test_a_machine_that_dies_under_a_request_takes_only_its_conversation(connection):
    placing = asyncio.create_task(Placement(connection, 300).place(Claim(1), "large"))
    _, actor = await connection.asked.get()
    actor.answer({"lost": "The actor is not schedulable"})
    await until(lambda: actor.killed)
    connection.machines = MACHINES[:2]
    with pytest.raises(Setback, match=r"wake-failed.*large, has left"):
        await placing


async def test_actors_that_keep_dying_end_the_wait_with_rays_reason(connection, monkeypatch):
    monkeypatch.setattr(placement, "RETRY_PAUSE_S", 0)
    placing = asyncio.create_task(Placement(connection, 300).place(Claim(1), None))
    for _ in range(placement.TRIES):
        (await connection.asked.get())[1].answer({"lost": "The actor died"})
    with pytest.raises(Setback, match=r"restart.*The actor died"):
        await placing
