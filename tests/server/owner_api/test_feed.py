import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest

from mission_es.server.owner_api import feed
from tests.support.processes import until


@asynccontextmanager
async def following(caller, path="/v1/feed", headers=None, **query):
    """The messages of a feed that has begun, each as a dict of its fields."""

    async def messages(answer):
        fields = {}
        async for line in answer.aiter_lines():
            if line:
                name, _, value = line.partition(": ")
                fields[name] = value
            else:
                yield fields
                fields = {}

    async with caller.stream("GET", path, params=query, headers=headers) as answer:
        assert answer.headers["content-type"] == "text/event-stream"
        stream = messages(answer)
        assert "retry" in await anext(stream)
        yield stream
        await stream.aclose()


async def take(stream, count):
    events = []
    async with asyncio.timeout(60):
        while len(events) < count:
            if "data" in (message := await anext(stream)):
                events.append(json.loads(message["data"]))
                assert message["id"] == str(events[-1]["position"])
    return events


async def test_an_owners_feed_is_the_log_of_their_missions(database_url, unstarted):
    server = await unstarted.start(database_url=database_url)
    alice, bob = server.owner("alice"), server.owner("bob")
    await server.ended(await alice.start())  # before the feed begins
    async with following(alice) as stream:
        await server.ended(await bob.start())
        await server.ended(id := await alice.start(title="two\nlines\n\ndata: forged\u2028"))
        log = await server.engine.events(id)
        assert await take(stream, len(log)) == log


async def test_a_missions_feed_has_only_that_mission(server, alice):
    id = await alice.start("hold")
    await server.worker_token(id)
    async with following(alice, f"/v1/missions/{id[:6]}/feed", after=0) as stream:
        await alice.start()
        await alice.post(f"/v1/missions/{id}/adjust", json={"text": "so"})
        log = await server.engine.events(id)
        assert await take(stream, len(log)) == log


async def test_reconnecting_amid_changes_and_a_restart_leaves_no_gap_or_repeat(server, alice):
    observer, id = server.owner("grafana", "observer"), await alice.start("hold")
    positions = []
    for round in range(8):
        changes = asyncio.gather(
            *(server.engine.adjust(id, f"{round}.{number}") for number in range(10))
        )
        resume = {"Last-Event-ID": str(positions[-1])} if positions else {}
        async with following(observer, headers=resume, after=0) as stream:
            positions += [event["position"] for event in await take(stream, 9)]
        await changes
        if round == 4:
            await server.restart()
    assert positions == list(range(1, 73))


async def test_nothing_is_sent_before_it_is_committed(server, alice, monkeypatch):
    monkeypatch.setattr(feed, "HEARTBEAT_S", 0.05)
    await server.worker_token(id := await alice.start("hold"))
    store, go_on = server.engine.runtime.store, asyncio.Event()
    append = store.append

    async def held(records):
        await go_on.wait()
        await append(records)

    async with following(alice) as stream:
        monkeypatch.setattr(store, "append", held)
        change = asyncio.create_task(server.engine.adjust(id, "so"))
        for _ in range(3):
            assert await anext(stream) == {"": "nothing new"}
        go_on.set()
        await change
        while (await take(stream, 1))[0]["type"] != "corrected":
            pass


async def test_a_reader_that_stops_holds_up_nothing_and_is_read_for_no_further(
    server, alice, monkeypatch
):
    pages, read = [], feed.Feed._read_page
    monkeypatch.setattr(
        feed.Feed, "_read_page", lambda *given: pages.append(read(*given)) or pages[-1]
    )
    await server.worker_token(await alice.start("hold"))
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        stuck.connect(("127.0.0.1", server.port))
        request = f"GET /v1/feed HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {alice.token}"
        stuck.sendall(f"{request}\r\n\r\n".encode())
        await until(lambda: feed._open_feeds["alice"])
        for _ in range(30):
            await alice.start(description="x" * 900_000)
        assert 0 < sum(map(len, pages)) < 15_000_000
    await until(lambda: not feed._open_feeds["alice"])


async def test_a_feed_ends_cleanly_at_shutdown(server, alice):
    async with following(alice) as stream:
        await server.stop()
        assert [message async for message in stream] == []


async def test_a_feed_ends_when_its_token_is_revoked(server, alice):
    async with following(alice) as stream:
        server.keys.revoke(alice.key)
        await server.owner("alice").start()
        assert [message async for message in stream] == []


@pytest.mark.parametrize("after", [-1, 10**30, "soon"])
async def test_a_position_that_the_log_lacks_is_refused(alice, after):
    assert (await alice.get("/v1/feed", params={"after": after})).status_code == 422


async def test_an_owner_has_a_bounded_number_of_feeds(alice, bob, monkeypatch):
    monkeypatch.setattr(feed, "MAX_FEEDS_EACH", 1)
    async with following(alice), following(bob):
        assert (await alice.get("/v1/feed")).json()["code"] == "capacity-busy"
