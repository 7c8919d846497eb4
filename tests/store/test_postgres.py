"""What can go wrong only with a server: its address, its password and the way to it."""

import asyncio
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

import psycopg
import pytest

from mission_es import Engine, Refusal
from tests.support.story import refused

PASSWORD = "hunter2"


async def echo(task):
    return task.description


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Proxy:
    """Passes traffic on, and cuts a connection once at each of its `markers`."""

    def __init__(self, port, markers, delivered):
        self.port, self.markers, self.delivered = port, markers, delivered

    async def serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.port)
        held_back = None

        async def ask():
            nonlocal held_back
            while data := await from_client.read(1 << 20):
                if self.markers and self.markers[0] in data:
                    self.markers.pop(0)
                    if not self.delivered:
                        return
                    held_back = b""
                to_server.write(data)

        async def answer():
            nonlocal held_back
            while data := await from_server.read(1 << 20):
                if held_back is None:
                    to_client.write(data)
                # The server is ready again after the insert, so that has been committed.
                elif b"INSERT 0 " in (held_back := held_back + data) and data.endswith(b"\x05I"):
                    return

        async def until_cut(pump):
            with suppress(ConnectionError), closing(to_client), closing(to_server):
                await pump()

        await asyncio.gather(until_cut(ask), until_cut(answer))

    @asynccontextmanager
    async def before(self, url):
        async with await asyncio.start_server(self.serve, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            yield url.replace(f":{self.port}/", f":{port}/") + "?sslmode=disable"


@pytest.mark.parametrize("delivered", [True, False], ids=["answer lost", "request lost"])
async def test_a_connection_cut_at_a_commit_repeats_and_loses_nothing(
    postgres, postgres_url, delivered
):
    proxy = Proxy(postgres.port, [b"created.v1", b"submitted.v1"], delivered)
    async with (
        proxy.before(postgres_url) as url,
        Engine(url, worker=echo, memory_floor=0) as engine,
    ):
        mission = await engine.create("title", "the result")
        assert (await mission.wait()).result == "the result"
    assert proxy.markers == []
    rows = sql(postgres_url, "SELECT position, type FROM events ORDER BY position")
    assert [position for position, _ in rows] == list(range(1, len(rows) + 1))
    types = [type for _, type in rows]
    assert [types.count(each) for each in ("created", "dispatched", "submitted")] == [1, 1, 1]


END_THE_WRITER = """
    SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


async def test_an_idle_engine_that_loses_its_connection_takes_the_store_back(postgres_url):
    async with Engine(postgres_url) as engine:
        position = engine.runtime.world.position
        assert sql(postgres_url, END_THE_WRITER) == [(True,)]
        await engine.runtime.journal.wait_past(position)
        with refused("store-busy"):
            await Engine(postgres_url).__aenter__()


async def test_an_engine_that_was_replaced_stops_its_workers_and_writes_nothing(postgres_url):
    began, ended = asyncio.Event(), asyncio.Event()

    async def endless(task):
        began.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    async def take_over(id):
        sql(postgres_url, END_THE_WRITER)
        async with Engine(postgres_url, worker=echo, memory_floor=0) as new:
            return await new.wait(id)

    async with Engine(postgres_url, worker=endless, memory_floor=0) as old:
        mission = await old.create("title", "the result")
        await began.wait()
        # The old engine's loop stands still meanwhile, as in a process that was stopped.
        with ThreadPoolExecutor() as threads:
            assert threads.submit(asyncio.run, take_over(mission.id)).result().status == "done"
        history = sql(postgres_url, "SELECT type FROM events ORDER BY position")
        with refused("store-busy", "taken over"):
            await mission.wait()
        await ended.wait()
    assert sql(postgres_url, "SELECT type FROM events ORDER BY position") == history


async def test_every_connection_honours_the_urls_parameters(postgres_url):
    sql(postgres_url, "CREATE SCHEMA own")
    url = f"{postgres_url}?application_name=named&options=-csearch_path%3Down"
    async with Engine(url, worker=echo, memory_floor=0) as engine, Engine(postgres_url) as beside:
        mission = await engine.create("title", "work")
        await mission.wait()
        assert (len(await engine.events(mission.id)) > 2, await beside.missions()) == (True, [])
        names = sql(postgres_url, "SELECT application_name FROM pg_stat_activity")
    assert names.count(("named",)) >= 2
    assert sql(postgres_url, "SELECT id FROM own.missions") == [(mission.id,)]


async def refusal_of(url):
    with pytest.raises(Refusal) as raised:
        await Engine(url).__aenter__()
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    assert "\n" not in str(raised.value) and str(raised.value).endswith(".")
    return raised.value


async def test_a_demand_for_encryption_is_not_dropped(postgres_url):
    assert "SSL" in str(await refusal_of(f"{postgres_url}?sslmode=require"))


async def test_a_wrong_password_or_database_is_named_in_one_sentence(postgres):
    wrong = postgres.url().replace(urlsplit(postgres.url()).password, PASSWORD)
    assert "password authentication failed" in str(await refusal_of(wrong))
    assert '"absent" does not exist' in str(await refusal_of(postgres.url("absent")))


@pytest.fixture
def dead_port():
    """Bound by this test, and not listening."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://me:{password}@127.0.0.1:{port}/db", "store-unavailable"),
        ("postgres://127.0.0.1:{port}/db?password={password}", "store-unavailable"),
        ("host=127.0.0.1 port={port} password={password}", "store-unavailable"),
        ("postgresql://me:a@{password}@127.0.0.1:{port}/db", "bad-setting"),
        ("postgresql://127.0.0.1:{password}/x@127.0.0.1:{port}/db", "bad-setting"),
        ("postgresql://127.0.0.1:{port}/{password}@127.0.0.1:{port}/db", "bad-setting"),
        ("postgresql://me:{password}%zz@127.0.0.1:{port}/db", "bad-setting"),
        ("postgresql://me:{password}@127.0.0.1:{port}/db?colour=red", "bad-setting"),
        ("mysql://me:{password}@127.0.0.1:{port}/db", "bad-setting"),
    ],
)
async def test_a_bad_address_gets_one_sentence_without_the_password(dead_port, url, code):
    refusal = await refusal_of(url.format(password=PASSWORD, port=dead_port))
    assert refusal.code == code
    assert (f"127.0.0.1:{dead_port}" in str(refusal)) == (code == "store-unavailable")
