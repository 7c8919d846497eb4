"""What the log promises, on either database."""

import asyncio
import types
import typing

import pytest
import sqlalchemy as sa
from pydantic import BaseModel

from mission_es import Engine, Refusal
from mission_es.domain import events as e
from mission_es.engine.sql_store import SqlStore
from mission_es.store import codec, event_store
from tests.support.story import Story, refused

# Stored logs hold these names. Add to the list; never change or remove a name.
TOPICS = """
    abandoned.v1 answered.v1 archived.v1 asked.v1
    attached.v1 baseline-recorded.v1 cleaned.v1 connection-lost.v1
    corrected.v1 corrections-read.v1 created.v1 decomposed.v1 deleted.v1 denied.v1 detached.v1
    dispatched.v1 engine-started.v1 engine-stopped.v1
    erased.v1 erasing.v1 failed.v1 gap-observed.v1 gate-closed.v1
    gate-opened.v1 gave-up.v1 imported.v1 landed.v1 measured.v1 narrowed.v1 noted.v1 notified.v1
    outage-reported.v1 paused.v1 plan-approved.v1 progressed.v1 proposed.v1 provider-paused.v1
    provider-recovered.v1 pushed.v1 reclaimed.v1 reconfigured.v1 released.v1 reserved.v1 resized.v1
    result-read.v1 resumed.v1 retried.v1 review-requested.v1 started.v1 submitted.v1 trial-ended.v1
    undelivered.v1 used.v1 work-saved.v1
"""
AWKWARD = "tab\t line\n\r quote\" ' back\\slash %s \u2028 é 😀"


def examples(kind):
    """Values of a type: between them, they take each branch of a union."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return [value for part in parts for value in examples(part)]
    if origin is typing.Literal:
        return list(parts)
    if origin is typing.Annotated:
        return examples(parts[0])
    if origin is tuple:
        return [tuple(examples(parts[0])) if parts[-1] is ... else (1, 2)]
    if origin is dict:
        return [{AWKWARD: examples(parts[1])[0]}]
    if issubclass(kind, BaseModel):
        fields = {name: examples(field.annotation) for name, field in kind.model_fields.items()}
        return [kind(**{name: values[i] for name, values in fields.items()}) for i in (0, -1)]
    return {str: [AWKWARD], int: [2**53 + 1, 0], float: [0.1], bool: [True, False]}.get(
        kind, [None]
    )


def record(position, stream="a", version=None, text="note"):
    return e.Record(position, stream, version or position, 1_000, e.Notified(notice=text))


def test_events_keep_their_stored_names():
    assert sorted(e.BY_TOPIC) == TOPICS.split()


def test_every_kind_of_event_is_read_back_as_it_was_appended(open_writer, open_log):
    events = [event for kind in e.BY_TOPIC.values() for event in examples(kind)]
    records = [e.Record(n, "a", n, n - 2, event) for n, event in enumerate(events, 1)]
    open_writer().append(records)
    reader = open_log()
    assert list(reader.read()) == reader.stream("a") == records
    assert list(reader.streams(["a"], reader.head())) == records


def test_the_log_is_read_by_position_and_by_stream(open_writer, open_log, monkeypatch):
    monkeypatch.setattr(event_store, "PAGE", 2)
    records = [record(n + 1, "ab"[n % 2], n // 2 + 1) for n in range(7)]
    open_writer().append(records)
    reader = open_log()
    assert list(reader.read(1, until=6)) == records[1:6]
    assert reader.stream("b", after_version=1, limit=1) == [records[3]]
    assert list(reader.streams(["b"], until=4)) == records[1:4:2]
    assert (reader.missions_changed(6, 7), reader.head()) == ({"a"}, 7)


def test_a_mission_is_the_fold_of_its_stream(open_writer, open_log):
    story = Story()
    root = story.mission()
    story.submit(story.split(root, "a", "b")[0])
    open_writer().append(story.records)
    reader = open_log()
    statuses = [node.status for node in reader.mission(root.id).nodes.values()]
    assert statuses == ["blocked", "done", "ready"]
    with refused("not-found"):
        reader.mission("ffffffff")


def test_each_stream_is_a_hash_chain_across_commits_and_writers(open_writer, open_log):
    for position in (1, 3):
        writer = open_writer()
        writer.append([record(position)])
        writer.append([record(position + 1)])
        writer.close()
    stored = list(open_log().stored())
    before = [b"", *(codec.hash_of(each.state) for each in stored[:-1])]
    assert list(map(codec.follows, stored, before)) == [True] * 4
    assert not codec.follows(stored[2], before[1])


def test_a_commit_is_all_or_nothing(open_writer, open_log):
    with pytest.raises(Refusal):
        open_writer().append([record(1), record(2, version=1)])
    assert open_log().head() == 0


def test_the_database_itself_refuses_to_change_the_log(open_writer, open_log, database_url):
    open_writer().append([record(1)])
    reader = open_log()
    own = "TRUNCATE stored_events"
    if database_url is None:  # SQLite truncates by DELETE, and has a way of its own to overwrite
        own = "INSERT OR REPLACE INTO stored_events SELECT * FROM stored_events"
    for statement in ("UPDATE stored_events SET topic = 'x'", "DELETE FROM stored_events", own):
        with pytest.raises(Refusal, match="append-only"), reader.database.writing() as connection:
            connection.execute(sa.text(statement))
    assert list(reader.read()) == [record(1)]


async def test_missions_share_their_commits(database_url, monkeypatch):
    commits, append = [], SqlStore.append

    async def counted(store, records):
        commits.append(sum(isinstance(record.event, e.Submitted) for record in records))
        await append(store, records)

    together = asyncio.Barrier(50)

    async def worker(task):
        await together.wait()
        return "done"

    monkeypatch.setattr(SqlStore, "append", counted)
    async with Engine(database_url, worker=worker, capacity=64, memory_floor=0) as engine:
        missions = await asyncio.gather(*(engine.create("title", "work") for _ in range(50)))
        outcomes = await asyncio.gather(*(mission.wait() for mission in missions))
    assert {outcome.status for outcome in outcomes} == {"done"}
    assert len([results for results in commits if results]) <= 2


async def test_a_second_engine_is_refused_until_the_first_has_stopped(database_url):
    async with Engine(database_url, worker=str) as first:
        with refused("store-busy", "mission stop"):
            await Engine(database_url).__aenter__()
        mission = await first.create("title", "work")
    async with Engine(database_url) as second:
        assert (await second.show(mission.id))["title"] == "title"


@pytest.mark.parametrize(("stream", "version"), [("a", 2), ("new", 1), (e.ENGINE, 1)])
def test_a_writer_that_was_replaced_is_fenced_on_every_stream(
    open_writer, open_log, stream, version
):
    old = open_writer()
    old.append([record(1)])
    old.close()
    open_writer().append([record(2, "b", 1)])
    late = [record(2, stream, version), record(3, "other", 1)]
    with pytest.raises(Refusal):
        old.append(late)
    with refused("store-busy", "taken over"):
        old.append(late)
    assert list(open_log().read()) == [record(1), record(2, "b", 1)]


@pytest.mark.parametrize("landed", [True, False])
def test_a_commit_without_an_answer_is_stored_once_when_tried_again(
    open_writer, open_log, monkeypatch, landed
):
    writer, batch = open_writer(), [record(1), record(2)]
    insert = writer.recorder.lease.insert

    def unanswered(*arguments):
        if landed:
            insert(*arguments)
        raise OSError("The answer was lost.")

    with monkeypatch.context() as patch, refused("store-unavailable"):
        patch.setattr(writer.recorder.lease, "insert", unanswered)
        writer.append(batch)
    writer.append(batch)
    writer.append([record(3)])
    assert list(open_log().read()) == [*batch, record(3)]
