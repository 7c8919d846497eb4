"""Logs that this format version has written must be read for ever."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mission_es.audit.export import replay
from mission_es.audit.verify import verify
from mission_es.domain.events import BY_TOPIC
from mission_es.queries.mission import tree
from mission_es.store.connection import EMBEDDED_FILE
from tests.support import logs

STORED = Path(__file__).with_name("stored")
DOCS = Path(__file__).parents[2] / "docs"
ADDED_SINCE = {
    "attached.v1",
    "reconfigured.v1",
    "plan-approved.v1",
    "landed.v1",
    "pushed.v1",
    "cleaned.v1",
    "review-requested.v1",
    "outage-reported.v1",
    "erasing.v1",
    "erased.v1",
    "undelivered.v1",
    "trial-ended.v1",
}


def holds_the_stored_nodes(shown):
    stored = json.loads((STORED / "v1.nodes.json").read_text())
    pairs = zip(shown["nodes"], stored, strict=True)
    return [{name: node[name] for name in then} for node, then in pairs] == stored


def test_the_stored_export_replays():
    assert holds_the_stored_nodes(replay.show(replay.load(STORED / "v1.jsonl")))


def test_the_stored_store_has_every_event_and_verifies(mission_home):
    with closing(sqlite3.connect(mission_home / EMBEDDED_FILE)) as connection:
        connection.executescript((STORED / "v1.sql").read_text())
    with logs.store_of(None, mission_home) as queries:
        assert set(BY_TOPIC) - {record.event.topic for record in queries.log.read()} == ADDED_SINCE
        assert verify(queries.read_models)["ok"]
        assert holds_the_stored_nodes(tree(queries, None, logs.MINE))


@pytest.mark.parametrize("topic", BY_TOPIC)
def test_the_reference_lists_each_event_with_its_fields(topic):
    kind, page = BY_TOPIC[topic], (DOCS / "events.md").read_text()
    row = re.search(rf"^\| `{kind.name}` \|(.*?)\|", page, re.MULTILINE)
    assert row, f"docs/events.md lacks {kind.name}"
    listed = set(re.findall(r"`(\w+)`", row[1]))
    listed |= {"node", "attempt"} if "attempt" in row[1].split(",")[0] else set()
    listed |= {"node", "attempt", "worker_ended", "clocks"} if "*ending*" in row[1] else set()
    assert listed == set(kind.model_fields)
