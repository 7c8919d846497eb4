"""The public `Engine`, on both databases."""

import asyncio
import itertools
import threading

import pytest

from mission_es import Child, Engine, GiveUp, Refusal, Split
from tests.support.story import refused


async def worker(task):
    if task.title == "endless":
        await asyncio.Future()
    if task.title == "flaky" and task.attempt == 1:
        return GiveUp("Not now.")
    if task.title == "tree" and not task.children:
        return Split("Two parts.", [Child("left", "part"), Child("right", "part")])
    return "+".join(child.result for child in task.children) or task.description


@pytest.fixture
def start(database_url):
    return lambda **options: Engine(
        database_url, **{"worker": worker, "capacity": 8, "memory_floor": 0, **options}
    )


async def listed(engine, **options):
    return {mission["id"]: mission for mission in await engine.missions(**options)}


async def test_a_caller_reads_its_own_writes(start):
    async with start() as engine:
        id = (await engine.create("endless", "work")).id
        assert (await listed(engine))[id]["paused"] is None
        await engine.pause(id)
        assert (await listed(engine))[id]["paused"]
        await engine.cancel(id)
        assert (await listed(engine))[id]["status"] == "failed"


async def test_finished_missions_stay_readable_and_deleted_ones_keep_only_their_log(start):
    async with start() as engine:
        mission = await engine.create("tree", "work")
        await mission.wait()
        await engine.finish(mission.id)
        assert await listed(engine) == {} and mission.id in await listed(engine, archived=True)
        assert (await engine.result(mission.id)).result == "part+part"
        await engine.delete(mission.id)
        assert await listed(engine, archived=True) == {}
        with refused("not-found", "was deleted"):
            await engine.show(mission.id)
        assert (await engine.events(mission.id))[-1]["type"] == "deleted"


async def test_the_summary_counts_unfinished_missions_and_names_unread_ones(start):
    async with start() as engine:
        await engine.create("endless", "work")
        await (await engine.create("read", "work")).wait()
        unread = await engine.create("endless", "work")
        await engine.cancel(unread.id)
        summary = await engine.summary()
        assert (summary["unfinished"], summary["unread"]) == (1, [unread.id])
        assert summary["by_status"]["failed"] == 1 and "running" in summary["by_status"]
        assert f'{unread.id} "endless" (failed)' in summary["line"]


async def test_a_settled_mission_leaves_memory_and_comes_back_when_it_is_needed(start):
    async with start() as engine:
        mission = await engine.create("flaky", "work")
        assert (await mission.wait()).status == "failed"
        await engine.missions()
        assert engine.runtime.world.nodes == {}
        await engine.retry(mission.id[:6])
        assert (await mission.wait()).result == "work"


async def test_a_start_loads_only_unfinished_missions(start):
    async with start() as engine:
        ended = await engine.create("tree", "work")
        await ended.wait()
        endless = await engine.create("endless", "work")
    async with start() as engine:
        assert list(engine.runtime.world.missions) == [endless.id]
        assert len((await engine.show(ended.id))["nodes"]) == 3


async def test_ids_are_unique_in_the_store_even_if_their_source_repeats_itself(start):
    ids = []
    for _ in range(2):
        source = (f"{n // 2:08x}" for n in itertools.count())
        async with start(ids=source.__next__) as engine:
            mission = await engine.create("tree", "work")
            await mission.wait()
            ids += [node["id"] for node in (await engine.show(mission.id))["nodes"]]
    assert len(set(ids)) == 6


async def test_an_unknown_id_and_another_owners_mission_are_refused(start):
    async with start() as engine:
        mission = await engine.create("endless", "work", owner="one")
        assert len(mission.id) == 8 and int(mission.id, 16) >= 0
        with refused("not-found"):
            await engine.show("no such id\0")
        with refused("no-authority"):
            await engine.cancel(mission.id, owner="two")
        assert await listed(engine, owner="two") == {}


async def test_only_an_owner_who_is_surely_missing_loses_their_missions(start, caplog):
    answers = dict.fromkeys(["here", "missing", "unsure", "unreachable"], True)

    async def exists(owner):
        return answers[owner]

    async with start(owner_probe=exists) as engine:
        ids = {name: (await engine.create("endless", "work", owner=name)).id for name in answers}
        answers = {"here": True, "missing": False, "unsure": None}
        assert await engine.check_owners() == answers | {"unreachable": None}
        left = {m["owner"]: m["status"] for m in await engine.missions()}
        assert left == dict.fromkeys(["here", "unsure", "unreachable"], "running")
        assert {"failed", "deleted"} <= {x["type"] for x in await engine.events(ids["missing"])}
        assert "Can't tell whether the owner 'unsure' exists" in caplog.text


async def test_at_a_start_nothing_is_dispatched_for_an_owner_who_is_gone(start, caplog):
    async def exists(owner):
        await asyncio.sleep(0.05)
        return {"gone": False}[owner]

    async with start() as engine:
        ids = [(await engine.create("endless", "work", owner=o)).id for o in ("gone", "unknown")]
    async with start(owner_probe=exists) as engine:
        gone, unknown = [[x["type"] for x in await engine.events(id)] for id in ids]
        assert (gone.count("dispatched"), "deleted" in gone) == (1, True)
        assert "deleted" not in unknown and "KeyError('unknown')" in caplog.text


async def test_broken_text_and_a_long_result_come_back_from_the_store(start):
    text = "a\0b\ud800\t\n\\😀" + "x" * 100_000
    async with start() as engine:
        mission = await engine.create("\0", text)
        await mission.wait()
    async with start() as engine:
        assert (await engine.result(mission.id)).result == "a\ufffdb\ufffd" + text[4:]
        assert len((await listed(engine))[mission.id]["result"]) < 2_100


async def test_a_waiting_caller_is_told_when_the_engine_stops(start):
    async with start() as engine:
        waiting = asyncio.create_task((await engine.create("endless", "work")).wait())
    with refused("closed", "unfinished work is kept"):
        await waiting


async def test_a_plain_function_is_ended_by_its_next_call_once_it_is_cancelled():
    began, go_on, codes = threading.Event(), threading.Event(), []

    def plain(task):
        began.set()
        go_on.wait()
        try:
            task.progress()
        except Refusal as refusal:
            codes.append(refusal.code)
            raise

    async with Engine(worker=plain, memory_floor=0) as engine:
        mission = await engine.create("plain", "work")
        await asyncio.to_thread(began.wait)
        await engine.cancel(mission.id)
        go_on.set()
    assert codes == ["terminal"]
