"""The read models are disposable: whatever they lose, missions go on and reads are right."""

import asyncio

import pytest

from mission_es import Child, Engine, Split
from mission_es.audit.verify import verify
from mission_es.projections import rebuild, repair, tables
from mission_es.store import ddl
from tests.support import logs

LOG = logs.every_event()
SOME_ROWS = {
    "mission_rows": "NOT settled",
    "node_rows": "depth = 2",
    "attempt_rows": "number = 1",
    "tally_rows": "kind = 'sums'",
    "projection_positions": "name = 'missions'",
}
every_table = pytest.mark.parametrize("table", tables.metadata.tables)
every_loss = pytest.mark.parametrize("loss", ["emptied", "partly emptied", "dropped"])


def lose(queries, table, loss):
    postgres = not queries.database.is_local
    statement = {
        "emptied": f"TRUNCATE {table}" if postgres else f"DELETE FROM {table}",
        "partly emptied": f"DELETE FROM {table} WHERE {SOME_ROWS[table]}",
        "dropped": f"DROP TABLE {table}" + " CASCADE" * postgres,
    }
    logs.execute(queries, statement[loss])


def contents(queries):
    """All that SQL can see: the names in the schema, and the rows of each view."""
    with queries.database.reading() as connection:
        names = ddl.existing_names(connection)
    rows = [sorted(map(repr, logs.select(queries, f"SELECT * FROM {v}"))) for v in tables.VIEWS]
    return names, rows


class Work:
    """A root and two children, which wait until they are let go."""

    def __init__(self):
        self.both_running, self.go = asyncio.Barrier(3), asyncio.Event()

    async def run(self, task):
        if task.depth == 1 and not task.children:
            return Split("parts", [Child("a", "do"), Child("b", "do")])
        if not self.go.is_set():
            await self.both_running.wait()
            await self.go.wait()
        return "done"


def engine_for(url, work):
    return Engine(url, worker=work.run, capacity=4, memory_floor=0)


@pytest.mark.slow_after_first
@every_table
@every_loss
async def test_an_engine_resumes_its_missions(database_url, mission_home, table, loss):
    work = Work()
    async with engine_for(database_url, work) as engine:
        mission = await engine.create("tree", "do")
        await work.both_running.wait()
    with logs.store_of(database_url, mission_home) as queries:
        lose(queries, table, loss)
        work.go.set()
        async with engine_for(database_url, work) as engine:
            assert mission.id in engine.runtime.world.missions  # without being asked for it
            assert (await engine.wait(mission.id)).status == "done"
        assert verify(queries.read_models)["ok"]


@pytest.mark.slow_after_first
@every_table
@every_loss
async def test_a_running_engine_goes_on_and_answers_right(database_url, mission_home, table, loss):
    work = Work()
    async with engine_for(database_url, work) as engine:
        mission = await engine.create("tree", "do")
        await work.both_running.wait()
        listed = await engine.missions()
        with logs.store_of(database_url, mission_home) as queries:
            lose(queries, table, loss)
            assert await engine.missions() == listed
            work.go.set()
            assert (await mission.wait()).status == "done"
            await engine.runtime.projector.sync()
            assert verify(queries.read_models)["ok"]


@pytest.mark.slow_after_first
@every_table
@every_loss
def test_a_reader_without_an_engine_finds_all_as_it_was(database_url, mission_home, table, loss):
    with logs.store_of(database_url, mission_home, LOG[:-10]) as queries:
        queries.catch_up()  # which notices that the engine is gone
        right = contents(queries)
        lose(queries, table, loss)
        assert verify(queries.read_models)["read_models"]
    with logs.store_of(database_url, mission_home) as queries:
        assert contents(queries) == right


@pytest.mark.parametrize("table", ["mission_rows", "node_rows", "attempt_rows", "tally_rows"])
def test_a_table_that_was_restored_without_its_rows_is_filled(database_url, mission_home, table):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        right = contents(queries)
        logs.execute(queries, f"DELETE FROM {table}")
        logs.execute(queries, "UPDATE projection_positions SET error = NULL")
        repair.catch_up(queries.read_models)
        assert contents(queries) == right


def test_an_interrupted_rebuild_is_started_again(database_url, mission_home):
    def interrupt(_):
        raise KeyboardInterrupt

    with logs.store_of(database_url, mission_home, LOG) as queries:
        right = contents(queries)
        lose(queries, "tally_rows", "partly emptied")
        with pytest.raises(KeyboardInterrupt):
            repair.catch_up(queries.read_models, interrupt)
        repair.catch_up(queries.read_models)
        assert contents(queries) == right


def test_rows_that_are_lost_during_a_rebuild_cause_another(database_url, mission_home, monkeypatch):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        right, delete_orphans = contents(queries), rebuild._delete_orphans

        def after_a_loss(models):
            monkeypatch.undo()
            lose(queries, "node_rows", "partly emptied")
            delete_orphans(models)

        monkeypatch.setattr(rebuild, "_delete_orphans", after_a_loss)
        lose(queries, "mission_rows", "emptied")
        repair.catch_up(queries.read_models)
        assert contents(queries) == right


async def test_the_engine_s_own_writes_cause_no_rebuild(database_url, caplog):
    work = Work()
    async with engine_for(database_url, work) as engine:
        mission = await engine.create("tree", "do")
        await work.both_running.wait()
        await engine.missions()
        work.go.set()
        await mission.wait()
        assert [each["status"] for each in await engine.missions()] == ["done"]
    assert "rebuilt" not in caplog.text
