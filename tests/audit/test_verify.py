from dataclasses import replace

import pytest

from mission_es import Engine
from mission_es.audit import verify as verifying
from mission_es.audit.verify import verify
from mission_es.domain import events as e
from mission_es.simulation.fuzz.run import simulate
from mission_es.testing import Script, steps
from tests.support import logs

LOG = logs.every_event()
RESULT = logs.position_of(LOG, e.GaveUp)


@pytest.fixture
def unguarded(database_url, mission_home):
    """A store whose administrator has dropped the triggers that keep the log append-only."""
    with logs.store_of(database_url, mission_home, LOG) as queries:
        on_postgres = ["append_only ON stored_events", "only_erasure ON stored_events"]
        triggers = on_postgres if database_url else ["no_update", "no_delete"]
        logs.execute(queries, *(f"DROP TRIGGER {trigger}" for trigger in triggers))
        yield queries


def problems(queries, statement, position):
    logs.execute(queries, f"{statement} WHERE {queries.database.position} = {position}")
    report = verify(queries.read_models)
    assert not report["ok"]
    return report["log"]


def test_an_edited_event_is_found(unguarded):
    assert verify(unguarded.read_models)["ok"]
    if unguarded.database.one_write_at_a_time:
        state = "CAST(replace(state, 'no compiler', 'all is fine') AS blob)"
    else:
        state = "convert_to(replace(convert_from(state, 'UTF8'), 'no comp', 'comp'), 'UTF8')"
    [found] = problems(unguarded, f"UPDATE stored_events SET state = {state}", RESULT)
    assert found.startswith(f"event {RESULT} ({logs.MINE}): it was edited")


@pytest.mark.parametrize(
    "change", ["state = 'junk'", "topic = 'asked.v1'", "topic = 'x'", "originator_id = 'other'"]
)
def test_an_event_that_is_damaged_in_any_column_is_found(unguarded, change):
    found = problems(unguarded, f"UPDATE stored_events SET {change}", RESULT)
    assert found[0].startswith(f"event {RESULT} ")


def test_a_removed_event_is_found(unguarded):
    found = problems(unguarded, "DELETE FROM stored_events", RESULT)
    assert found[0] == f"the log lacks the event at position {RESULT}"


def test_a_log_that_was_cut_short_is_found(unguarded):
    assert "removed from its end" in problems(unguarded, "DELETE FROM stored_events", len(LOG))[0]


def test_a_dispatch_that_no_engine_may_make_is_found(mission_home):
    early = e.Dispatched(node=logs.MINE, attempt=1, weight=1, load=1, capacity=4)
    count = logs.position_of(LOG, e.Reserved)
    log = [*LOG[: count - 1], replace(LOG[count - 1], event=early)]
    with logs.store_of(None, mission_home, log) as queries:
        found = verify(queries.read_models)["log"]
    assert "onto a busy unit" in found[0] and "overlapping units" in found[1]


async def test_an_import_onto_a_full_machine_is_no_violation():
    async with Engine(worker=Script(steps.silence()), capacity=1, memory_floor=0) as engine:
        await engine.create("Busy", "Work", unit="/srv")
        await engine.import_mission([record for record in LOG if record.stream == logs.MINE])
        assert (await engine.query(lambda queries: verify(queries.read_models)))["ok"]


@pytest.mark.parametrize("seed", range(8))
def test_a_stormy_log_verifies_with_nothing_settled_kept_in_memory(seed, mission_home, monkeypatch):
    monkeypatch.setattr(verifying, "MAX_CACHED_NODES", 0)
    log = simulate(seed).records
    with logs.store_of(None, mission_home, log) as queries:
        report = verify(queries.read_models)
    assert report == {
        "ok": True,
        "events": len(log),
        "log": [],
        "read_models": [],
        "projections": [],
        "behind": [],
    }
