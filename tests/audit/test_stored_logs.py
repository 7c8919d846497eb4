"""What a release has stored must be read for ever."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from mission_es.audit.export import replay
from mission_es.audit.verify import verify
from mission_es.config import mission_settings
from mission_es.domain.events import BY_TOPIC
from mission_es.notify import webhooks
from mission_es.queries.mission import tree
from mission_es.store.connection import EMBEDDED_FILE
from tests.audit.stored import story
from tests.support import logs

STORED = Path(__file__).with_name("stored")
EXPORTED = {"v1": logs.MINE, "v2": story.LANDED}
"""The mission of each version's export."""
ADDED_SINCE_V2 = set()


def holds_the_stored_nodes(shown, version):
    stored = json.loads((STORED / f"{version}.nodes.json").read_text())
    pairs = zip(shown["nodes"], stored, strict=True)
    return [{name: node[name] for name in then} for node, then in pairs] == stored


def restore(version, url, home):
    if url:
        with psycopg.connect(url) as connection:
            connection.execute((STORED / f"{version}.postgres.sql").read_text())
    else:
        with closing(sqlite3.connect(home / EMBEDDED_FILE)) as connection:
            connection.executescript((STORED / f"{version}.sql").read_text())


@pytest.mark.parametrize("version", EXPORTED)
def test_the_stored_export_replays(version):
    assert holds_the_stored_nodes(replay.show(replay.load(STORED / f"{version}.jsonl")), version)


def test_the_first_store_verifies(mission_home):
    restore("v1", None, mission_home)
    with logs.store_of(None, mission_home) as queries:
        assert verify(queries.read_models)["ok"]
        assert holds_the_stored_nodes(tree(queries, None, logs.MINE), "v1")


def test_the_second_store_has_every_event_and_carries_on_with_its_state_directory(
    mission, database_url
):
    restore("v2", database_url, mission.home)
    kept = json.loads((STORED / "v2.home.json").read_text())
    for name, text in kept["files"].items():
        (mission.home / name).parent.mkdir(mode=0o700, exist_ok=True)
        (mission.home / name).write_text(text)
    mission.environment["MISSION_DATABASE_URL"] = database_url or ""
    owner = {"MISSION_SERVER": mission.serve().url, "MISSION_OWNER_TOKEN": kept["token"]}

    with logs.store_of(database_url, mission.home) as queries:
        topics = {record.event.topic for record in queries.log.read()}
        assert set(BY_TOPIC) - topics == ADDED_SINCE_V2
        assert holds_the_stored_nodes(tree(queries, None, story.LANDED), "v2")
    assert webhooks.kept_secret(mission.home) == kept["webhook_secret"]
    assert mission_settings.load(mission.home, story.PAUSED, None).pass_env == ("GREETING",)
    assert "Said before the pause." in mission("transcript", story.PAUSED, **owner).stdout
    assert mission.json("resume", story.PAUSED, "--wait", **owner)["result"] == "Hello again."
    mission("db", "verify")


@pytest.mark.parametrize("topic", BY_TOPIC)
def test_each_event_says_what_it_means(topic):
    """The classes are the reference to which docs/formats.md points."""
    assert BY_TOPIC[topic].__doc__
