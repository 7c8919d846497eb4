import asyncio
import threading
from itertools import count

import pytest

from mission_es import Child, Engine, Split
from mission_es.audit.verify import verify
from mission_es.projections import rebuild as rebuilding
from mission_es.projections import tables, tallies
from mission_es.projections.rebuild import differences, rebuild
from mission_es.queries import mission_list
from tests.support import logs

LOG = logs.every_event()
TABLES = (tables.missions, tables.nodes, tables.attempts, tables.tallies)


def contents(queries):
    return [set(logs.select(queries, f"SELECT * FROM {table.name}")) for table in TABLES]


def empty(queries):
    logs.execute(queries, *(f"DELETE FROM {table.name}" for table in TABLES))


async def work(task):
    await asyncio.sleep(0.001)
    if task.title == "stuck":
        await asyncio.Event().wait()
    if task.children or task.depth == 3:
        return "done"
    if task.attempt == 1 and task.depth == 2:
        raise ValueError("once")
    return Split("parts", [Child(f"{task.title}.{n}", "do") for n in range(3)])


async def test_rebuilt_read_models_equal_live_ones(database_url):
    async with Engine(database_url, worker=work, capacity=2, memory_floor=0) as engine:
        await (await engine.create("tree", "do")).wait()
        for unit in ("a", "a/b", "c", "d"):
            await engine.create("stuck", "do", unit=unit)
        queries = await engine.query(lambda queries: queries)
        live = contents(queries)
        empty(queries)
        await asyncio.to_thread(rebuild, queries.read_models)
        assert contents(queries) == live
        waits = logs.select(queries, "SELECT waiting_for FROM nodes WHERE status = 'ready'")
        assert sorted(waits) == [("capacity",), ("unit",)]


DAMAGE = {
    "emptied": [f"DELETE FROM {table.name}" for table in TABLES],
    "wrong values": ["UPDATE node_rows SET attempts = 99", "UPDATE mission_rows SET cost = 7"],
    "wrong mission": ["UPDATE node_rows SET mission = NULL WHERE depth = 2"],
    "lost attempt": ["DELETE FROM attempt_rows WHERE number = 2"],
    "stray mission": ["INSERT INTO mission_rows (id) VALUES ('x')"],
    "stray node": [f"INSERT INTO node_rows (id, mission) VALUES ('x', '{logs.MINE}')"],
    "stray attempt": [f"INSERT INTO attempt_rows (node, number) VALUES ('{logs.MINE}', 9)"],
    "no JSON": ["UPDATE attempt_rows SET waited = 'x'"],
    "wrong sums": ["UPDATE tally_rows SET amount = amount + 0.5 WHERE kind = 'waits'"],
    "lost sums": ["DELETE FROM tally_rows WHERE kind = 'sums'"],
    "stray sum": ["INSERT INTO tally_rows VALUES (1, 'x', 'x', 'sums', 'attempts', 1)"],
    "no position": ["DELETE FROM projection_positions"],
    "position ahead": ["UPDATE projection_positions SET position = 999"],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_and_mended(database_url, mission_home, damage):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        right = contents(queries)
        logs.execute(queries, *DAMAGE[damage])
        assert not verify(queries.read_models)["ok"]
        counted = []
        rebuild(queries.read_models, counted.append)
        assert contents(queries) == right and verify(queries.read_models)["ok"]
        assert sum(counted) == len(LOG)


@pytest.mark.parametrize("write", [2, 3], ids=["settled missions", "missions in play"])
def test_what_is_written_between_a_fold_and_its_rows_is_kept(
    database_url, mission_home, monkeypatch, write
):
    with (
        logs.store_of(database_url, mission_home, LOG[:-4]) as queries,
        logs.store_of(database_url, mission_home) as engine,
    ):
        writing, writes = queries.database.writing, count(1)

        def overtaken(**options):
            if next(writes) == write:
                logs.append(engine, LOG[-4:])
            return writing(**options)

        monkeypatch.setattr(queries.database, "writing", overtaken)
        rebuild(queries.read_models)
        assert mission_list.select(queries, archived=True)[0]["archived"]
        assert list(differences(queries.read_models)) == []


def test_two_rebuilds_at_once_correct_the_sums_once(database_url, mission_home, monkeypatch):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        right, corrections = contents(queries), tallies.corrections
        logs.execute(queries, "DELETE FROM tally_rows")

        def overtaken(snapshot):
            found = corrections(snapshot)
            monkeypatch.undo()
            rebuild(queries.read_models)
            return found

        monkeypatch.setattr(tallies, "corrections", overtaken)
        rebuild(queries.read_models)
        assert contents(queries) == right


async def test_beside_a_busy_engine_readers_always_see_whole_missions(database_url, monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_EVENTS", 100)
    done, torn = threading.Event(), []

    def watch(queries):
        counted = "(SELECT count(*) FROM nodes WHERE mission = missions.id)"
        while not done.wait(0.002):
            torn.extend(
                logs.select(queries, f"SELECT id FROM missions WHERE node_count <> {counted}")
            )

    def audit(queries):
        try:
            for _ in range(4):
                rebuild(queries.read_models)
                assert verify(queries.read_models)["ok"]
        finally:
            done.set()

    async with Engine(database_url, worker=work, capacity=8, memory_floor=0) as engine:
        await (await engine.create("first", "do")).wait()
        with logs.store_of(database_url, engine.settings.home) as queries:
            beside = asyncio.gather(*(asyncio.to_thread(job, queries) for job in (watch, audit)))
            for _ in range(40):
                if not done.is_set():
                    assert (await (await engine.create("tree", "do")).wait()).status == "done"
            await beside
            assert not torn and await engine.query(lambda q: verify(q.read_models)["ok"])
