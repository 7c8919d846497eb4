"""Real servers that differ from the usual one. Each works, or is refused with the cause."""

import sqlite3

import pytest

from mission_es import Engine
from mission_es.audit.verify import verify
from mission_es.projections import tables
from mission_es.queries import sql_views
from tests.store.test_postgres import echo, sql
from tests.support.cli import mission  # noqa: F401
from tests.support.postgres import Postgres
from tests.support.processes import until
from tests.support.story import refused

TEXT = "✓ 5 passed, \\ 'ünï' 😀\t\x01"


async def run_a_mission(engine):
    handle = await engine.create(TEXT, TEXT, weight=0.1 + 0.2)
    assert (await handle.wait()).result == TEXT
    assert (await engine.missions())[0]["result"] == TEXT
    for view in tables.VIEWS:
        assert await engine.query(
            lambda q, v=view: list(sql_views.rows(q.database, v, 1, None, None))
        )
    assert (await engine.stats("1d"))["usage"]
    report = await engine.query(lambda queries: verify(queries.read_models))
    assert report["ok"], report


async def works(url):
    async with Engine(url, worker=echo, memory_floor=0) as engine:
        await run_a_mission(engine)
        with refused("store-busy"):
            await Engine(url).__aenter__()


def test_an_encoding_that_lacks_characters_is_refused_everywhere(postgres, mission):  # noqa: F811
    url = postgres.create_database("ENCODING 'LATIN1' TEMPLATE template0")
    mission.environment["MISSION_DATABASE_URL"] = url
    assert "LATIN1" in mission("db", "upgrade", status=2).stderr
    assert "LATIN1" in mission("run", "x", "--command", "true", status=2).stderr
    assert sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(0,)]


async def test_sql_ascii_holds_any_text(postgres):
    await works(postgres.create_database("ENCODING 'SQL_ASCII' TEMPLATE template0"))


def set_defaults(url, *settings):
    name = url.rpartition("/")[2]
    sql(url, "; ".join(f"ALTER DATABASE {name} SET {each}" for each in settings))


async def test_the_servers_own_defaults_change_nothing(postgres_url):
    set_defaults(
        postgres_url,
        *("DateStyle = 'German, DMY'", "TimeZone = 'Asia/Kathmandu'", "IntervalStyle = iso_8601"),
        *("extra_float_digits = -5", "bytea_output = escape", "standard_conforming_strings = off"),
        *("default_transaction_isolation = serializable", "client_encoding = LATIN1"),
        *("lock_timeout = 1", "idle_in_transaction_session_timeout = 1"),
    )
    await works(postgres_url)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("default_transaction_read_only = on", "read-only"), ("search_path = absent", "no schema")],
)
async def test_a_default_that_leaves_nowhere_to_write_is_named(postgres_url, setting, cause):
    set_defaults(postgres_url, setting)
    with refused("store-unavailable", cause):
        await Engine(postgres_url).__aenter__()


@pytest.mark.timeout(1_000)  # the first run installs it
@pytest.mark.slow
async def test_the_newest_release_works():
    with Postgres(newest=True) as server:
        await works(server.create_database())


async def test_session_pooling_works(postgres, postgres_url):
    with postgres.pgbouncer(postgres_url, "session") as url:
        await works(url)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["transaction", "statement"])
async def test_other_pooling_is_refused_and_evicts_nobody(postgres, postgres_url, mode):
    async with Engine(postgres_url, worker=echo, memory_floor=0) as engine:
        with postgres.pgbouncer(postgres_url, mode) as url, refused("store-unavailable", "pooler"):
            await Engine(url).__aenter__()
        await run_a_mission(engine)


async def test_an_engine_follows_a_failover():
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        with refused("store-unavailable", "read-only standby"):
            await Engine(standby.url()).__aenter__()
        both = primary.url().replace("@", f"@127.0.0.1:{standby.port},")
        async with Engine(both, worker=echo, memory_floor=0) as engine:
            await run_a_mission(engine)
            [(written,)] = sql(primary.url(), "SELECT pg_current_wal_lsn()")
            await until(
                lambda: sql(standby.url(), f"SELECT pg_last_wal_replay_lsn() >= '{written}'")[0][0]
            )
            primary.kill()
            await until(lambda: engine.runtime.journal.store_error)
            standby.promote()
            await until(lambda: not engine.runtime.journal.store_error)
            await run_a_mission(engine)
            assert len(await engine.missions()) == 2


async def test_the_sqlite_writers_own_connection_is_fully_synced(monkeypatch):
    connect, writers = sqlite3.connect, set()

    def watched(*arguments, **options):
        made = connect(*arguments, **options)
        made.set_trace_callback(
            lambda sql: "INSERT INTO stored_events" in sql and writers.add(made)
        )
        return made

    monkeypatch.setattr(sqlite3, "connect", watched)
    async with Engine():
        [writer] = writers
        names = ("synchronous", "fullfsync", "checkpoint_fullfsync")
        assert [writer.execute(f"PRAGMA {name}").fetchone()[0] for name in names] == [2, 1, 1]
