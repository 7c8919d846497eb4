"""The store as the eventsourcing library sees it, from other processes too."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from subprocess import PIPE
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa
from eventsourcing.application import AggregateNotFoundError, Application
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore

from mission_es import Engine, MissionApplication
from mission_es.domain import events as e
from mission_es.store import postgres, recorder
from tests.support import logs
from tests.support.story import refused

LOG = logs.every_event()


@pytest.fixture
def application(open_writer, database_url):
    open_writer().append(LOG)
    with MissionApplication({"MISSION_DATABASE_URL": database_url}) as application:
        yield application


@asynccontextmanager
async def follower(url, *topics):
    """Gives a function that reads the other process's lines, up to one of a type."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, Path(__file__).with_name("follower.py"), *topics),
        env=os.environ | {"MISSION_DATABASE_URL": url or ""},
        stdin=PIPE,
        stdout=PIPE,
    )

    async def read_until(type):
        seen = []
        while not seen or seen[-1]["type"] != type:
            seen.append(json.loads(await process.stdout.readline()))
        return seen

    try:
        yield read_until
    finally:
        await process.communicate(b"")
    assert process.returncode == 0


async def test_another_process_follows_the_log_live_and_gets_missions(database_url):
    async with follower(database_url) as read_until:
        seen = []
        for result in ("first", "second"):  # the follower outlives an engine
            async with Engine(database_url, worker=lambda t: t.title, memory_floor=0) as engine:
                seen += await read_until("engine-started")
                await engine.create(result, "work")
                seen += await read_until("submitted")
                assert (seen[-1]["status"], seen[-1]["result"]) == ("done", result)
    assert [each["position"] for each in seen] == list(range(1, len(seen) + 1))
    assert [each["status"] for each in seen if each["type"] == "created"] == ["ready", "ready"]


async def test_a_follower_may_choose_its_topics(database_url, open_writer):
    writer = open_writer()
    writer.append(LOG[:-5])
    async with follower(database_url, e.GaveUp.topic, e.Deleted.topic) as read_until:
        assert len(await read_until("gave-up")) == 1
        writer.append(LOG[-5:])
        assert len(await read_until("deleted")) == 1


def test_the_repository_gives_missions_and_nothing_else(application):
    mission = application.repository.get(logs.MINE)
    assert (mission.id, mission.root.status, len(mission.nodes)) == (logs.MINE, "done", 4)
    assert application.repository.get(logs.MINE, version=1).root.status == "ready"
    for id in ("ffffffff", logs.BUILD, e.ENGINE):
        with pytest.raises(AggregateNotFoundError):
            application.repository.get(id)


def test_the_library_reads_by_stream_and_by_position(application, monkeypatch):
    own = [record for record in LOG if record.stream == logs.MINE]
    found = application.events.get(logs.MINE, gt=2, lte=6, desc=True, limit=3)
    assert list(found) == [own[5], own[4], own[3]]
    section = application.notification_log.select(3, 10, stop=5)
    assert list(map(application.mapper.to_domain_event, section)) == LOG[2:5]
    monkeypatch.setattr(recorder, "SUBSCRIPTION_PAGE", 7)
    with application.recorder.subscribe(gt=3) as subscription:
        assert [each.id for each in islice(subscription, len(LOG) - 3)] == [
            record.position for record in LOG[3:]
        ]


def test_an_outsider_cannot_append(application):
    with refused("no-authority", "Only the engine"):
        application.save(e.Record(len(LOG) + 1, "new", 1, 0, e.Deleted(by="me")))
    assert application.recorder.max_notification_id() == len(LOG)


async def test_the_engine_appends_every_event_through_save(monkeypatch):
    saved, save = [], Application.save

    def counted(application, pending):
        saved.extend(pending.collect_events())
        return save(application, pending)

    monkeypatch.setattr(Application, "save", counted)
    async with Engine(worker=str, memory_floor=0) as engine:
        await (await engine.create("title", "work")).wait()
    with MissionApplication() as application:
        assert len(saved) == application.recorder.max_notification_id() > 4


def test_a_follower_whose_connection_is_lost_is_told(postgres_url):
    with MissionApplication({"MISSION_DATABASE_URL": postgres_url}) as application:
        terminate = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE query LIKE 'LISTEN%' AND datname = current_database()"""
        with application.recorder.subscribe() as subscription, refused("store-unavailable"):
            application.recorder.database.fetch(sa.text(terminate))
            next(subscription)


def test_the_library_s_own_recorder_reads_the_table_and_knows_the_channel(
    postgres_url, mission_home
):
    url = urlsplit(postgres_url)
    address = (url.path[1:], url.hostname, url.port, url.username, url.password)
    with (
        logs.store_of(postgres_url, mission_home, LOG),
        PostgresDatastore(*address, originator_id_type="text") as datastore,
    ):
        theirs = PostgresApplicationRecorder(datastore)
        assert len(theirs.select_notifications(1, 1_000)) == len(LOG)
        assert theirs.channel_name == postgres.COMMIT_CHANNEL
