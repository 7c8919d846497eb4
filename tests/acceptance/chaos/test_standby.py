"""A second engine on one PostgreSQL. The storm has it take over under load."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest

from mission_es import Engine, Refusal
from mission_es.projections import read_models
from mission_es.projections.queries import Queries
from mission_es.workers.command import CommandWorker
from tests.acceptance.chaos.fleet import frozen
from tests.support.cli import eventually, is_gone

END_THE_WRITER = """
    SELECT pg_terminate_backend(pid, 5000) FROM pg_locks
    WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# The first attempt shrugs off SIGTERM. A later one succeeds only if nothing is left of that.
STUBBORN = """
    exec 9>lock; flock -n 9 || exit 1
    [ -e pid ] && echo alone && exit
    trap '' TERM; echo $$ >new; mv new pid; sleep 600
"""


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(statement).fetchall()


@pytest.mark.slow
def test_a_standby_replaces_a_frozen_engine_that_keeps_their_port(mission, postgres_url, tmp_path):
    mission.environment["MISSION_DATABASE_URL"] = postgres_url
    first = mission.serve()
    second = mission.start("serve", "--port", first.url.rpartition(":")[2])
    id = mission.detach("goal", "--command", STUBBORN)
    assert "stands by" in second.stderr.readline()
    eventually((tmp_path / "pid").exists)

    with frozen(first):
        assert second.stdout.readline().startswith("Serving at")
        assert is_gone(int((tmp_path / "pid").read_text()))
        done = mission.json("wait", id)
        assert (done["result"], done["nodes"][0]["failures"]) == ("alone", 0)
        before = sql(postgres_url, "SELECT max(position) FROM events")[0][0]

    assert first.wait() == 2
    assert "taken over by another engine" in first.log.read_text()
    since = sql(postgres_url, f"SELECT type FROM events WHERE position > {before}")
    assert set(since) <= {("notified",), ("result-read",)}
    assert mission.address()["pid"] == second.pid


async def test_an_engine_replaced_just_after_a_dispatch_never_runs_its_command(
    postgres_url, tmp_path, monkeypatch
):
    start, tried = CommandWorker.start, asyncio.get_running_loop().create_future()

    async def take_over():
        sql(postgres_url, END_THE_WRITER)
        async with Engine(postgres_url, memory_floor="1000 GiB"):
            pass

    async def start_after_a_freeze(self, claim, *rest):
        await claim.durable()
        with ThreadPoolExecutor() as threads:
            threads.submit(asyncio.run, take_over()).result()
        tried.set_result(asyncio.ensure_future(start(self, claim, *rest)))
        return await asyncio.shield(tried.result())

    monkeypatch.setattr(CommandWorker, "start", start_after_a_freeze)
    async with Engine(postgres_url, memory_floor=0) as engine:
        with suppress(Refusal):
            await engine.create("title", "work", command="touch ran", directory=tmp_path)
        with pytest.raises(Refusal, match="taken over"):
            await (await tried)
    assert not (tmp_path / "ran").exists()


async def test_an_engine_whose_connection_was_cut_takes_the_store_back_to_confirm(postgres_url):
    async with Engine(postgres_url) as engine:
        assert sql(postgres_url, END_THE_WRITER) == [(True,)]
        await engine.runtime.journal.confirm()
        assert sql(postgres_url, END_THE_WRITER) == [(True,)]


async def test_a_transaction_that_a_frozen_engine_left_open_is_ended(postgres_url, mission_home):
    async with Engine(postgres_url):
        pass
    queries = Queries.open(postgres_url, mission_home)
    with (
        closing(queries.log.database) as database,
        pytest.raises(Refusal, match="administrator command"),
        database.writing() as connection,
    ):
        read_models.read_checkpoint(connection, read_models.NAME, lock=True)
        await asyncio.sleep(1.5)  # less than that is not taken for frozen
        async with Engine(postgres_url) as successor:
            assert await successor.missions() == []
