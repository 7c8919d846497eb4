"""The store and exports are read by one decoder, which lifts old events and refuses newer ones."""

import io
import json
from dataclasses import replace

import pytest

from mission_es import Engine
from mission_es.audit.export import incident
from mission_es.audit.verify import verify
from mission_es.domain import events as e
from mission_es.domain import values
from mission_es.domain.evolve import BrokenLog
from mission_es.domain.world import World
from mission_es.projections.read_models import ReadModels
from mission_es.store import upcasting
from mission_es.store.upcasting import decode_event
from tests.support import logs
from tests.support.story import refused

LOG = logs.every_event()


def as_another_release_wrote(record, topic, fields):
    """The record with an event that has this topic and exactly these fields."""

    class Foreign(e.Event, extra="allow"):
        pass

    Foreign.topic = topic
    return replace(record, event=Foreign(**fields))


def log_with(kind, topic, change):
    """`LOG` up to the first event of a kind, which has another topic and changed fields."""
    *before, last = LOG[: logs.position_of(LOG, kind)]
    fields = json.loads(last.event.model_dump_json(exclude_none=True))
    change(fields)
    return [*before, as_another_release_wrote(last, topic, fields)]


def read_export(log):
    return incident.read(io.BytesIO(logs.exported(log)))


def test_each_event_has_one_class_and_an_upcaster_for_every_older_version():
    latest = {kind.name: int(topic.rpartition(".v")[2]) for topic, kind in e.BY_TOPIC.items()}
    assert len(latest) == len(e.BY_TOPIC)
    older = {f"{name}.v{n}" for name, version in latest.items() for n in range(1, version)}
    assert set(upcasting.UPCASTERS) == older


def test_the_store_and_exports_lift_an_event_through_every_version(
    open_writer, open_log, monkeypatch
):
    def rename(old, new):
        return lambda fields: {new if name == old else name: fields[name] for name in fields}

    old = log_with(e.GaveUp, "gave-up.v1", lambda fields: fields.update(why=fields.pop("reason")))
    monkeypatch.delitem(e.BY_TOPIC, "gave-up.v1")
    monkeypatch.setitem(e.BY_TOPIC, "gave-up.v3", e.GaveUp)
    monkeypatch.setitem(upcasting.UPCASTERS, "gave-up.v1", rename("why", "because"))
    monkeypatch.setitem(upcasting.UPCASTERS, "gave-up.v2", rename("because", "reason"))
    open_writer().append(old)
    assert list(open_log().read()) == LOG[: len(old)]
    assert read_export(old).records[-1] == LOG[len(old) - 1]
    with pytest.raises(BrokenLog, match=r"gave-up\.v1"):
        decode_event("gave-up.v1", b"[1]")


def test_the_engine_s_last_start_is_found_under_any_version(open_writer, open_log, monkeypatch):
    open_writer().append(LOG)
    monkeypatch.setattr(e.EngineStarted, "topic", "engine-started.v2")
    assert open_log().engine_stream(len(LOG))[0] == LOG[0]


def test_stored_text_is_not_cut_to_a_limit_that_was_lowered_since(
    open_writer, open_log, monkeypatch
):
    open_writer().append(LOG)
    file = logs.exported(LOG)
    monkeypatch.setattr(values, "MAX_EVIDENCE", 8)
    assert values.Evidence(error="mine error").error != "mine error"
    assert list(open_log().read()) == LOG
    assert incident.read(io.BytesIO(file)).records == [r for r in LOG if r.stream == logs.MINE]


NEWER = {
    "name": (e.Reserved, "snoozed.v1", lambda _: None, "snoozed.v1"),
    "version": (e.Reserved, "reserved.v2", lambda _: None, "reserved.v2"),
    "field": (e.Reserved, "reserved.v1", lambda f: f.update(colour=1), "field 'colour'"),
    "nested field": (
        e.Decomposed,
        "decomposed.v1",
        lambda fields: fields["children"][1].update(colour=1),
        "field 'colour'",
    ),
    "choice": (e.Reclaimed, "reclaimed.v1", lambda f: f.update(cause="bored"), "cause 'bored'"),
}


@pytest.mark.parametrize("unknown", NEWER)
async def test_an_event_of_a_newer_release_is_refused_as_that(
    open_writer, open_log, database_url, unknown
):
    *how, words = NEWER[unknown]
    log, writer = log_with(*how), open_writer()
    writer.append(log)
    writer.close()
    with refused("store-too-new", f"Line .* of the export has .*{words}.*upgrade"):
        read_export(log)
    with refused("store-too-new", f"{words}.*upgrade"):
        verify(ReadModels(open_log()))
    with refused("store-too-new", f"{words}.*upgrade"):
        await Engine(database_url).__aenter__()
    assert open_log().head() == len(log)


def test_an_export_in_a_newer_format_is_refused_as_that():
    file = logs.exported(LOG).replace(b'export","version":1', b'export","version":2')
    with refused("store-too-new", "format version 2"):
        incident.read(io.BytesIO(file))


@pytest.mark.parametrize(
    ("topic", "body"),
    [
        ("notified.v1", b'{"notice":"x"'),
        ("notified.v1", b'{"notice":7}'),
        ("notified.v1", b'{"notise":"x"}'),
        ("notified", b'{"notice":"x"}'),
        ("decomposed.v1", b'{"node":"a","attempt":1,"children":[{"id":"b","title":"t"}]}'),
    ],
)
def test_damage_is_not_blamed_on_a_newer_release(topic, body):
    with pytest.raises(BrokenLog):
        decode_event(topic, body)


def with_deliveries(keep):
    """`LOG`'s first mission, with the `Notified` events that `keep` makes of the real ones."""
    world = World()
    delivered = [record.event.notice for record in LOG if type(record.event) is e.Notified]
    events = [r.event for r in LOG if r.stream == logs.MINE and type(r.event) is not e.Notified]
    for event in [*events, *(e.Notified(notice=id) for id in keep(delivered))]:
        world.apply(world.next_record(logs.MINE, event, 0))
    assert len(delivered) > 1
    return world.missions[logs.MINE]


def test_an_old_log_may_have_delivered_a_notice_that_no_rule_raises_today():
    assert with_deliveries(lambda ids: ["from-a-former-rule", *ids]).settled


def test_an_old_log_does_not_owe_the_notices_of_a_rule_that_came_later():
    assert with_deliveries(lambda ids: ids[-1:]).settled
    assert not with_deliveries(lambda ids: ids[:-1]).settled
