import asyncio
import threading

import pytest
import sqlalchemy as sa

from mission_es import Engine, Refusal
from mission_es.audit.verify import verify
from mission_es.domain import events as e
from mission_es.projections import follower
from mission_es.projections.own import OwnProjectionRunner, Projection, ProjectionFailed, failures
from tests.support import logs

LOG = logs.every_event()
seen = sa.Table(
    "seen",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("position", sa.Integer, index=True),
)


class Seen(Projection):
    tables = (seen,)

    def apply(self, record):
        yield seen.insert().values(position=record.position)


class Faulty(Seen):
    broken = True

    def apply(self, record):
        yield from super().apply(record)
        if self.broken and isinstance(record.event, e.Submitted):
            yield sa.text("SELECT no_such_column FROM seen")


def positions(queries):
    return [
        position for (position,) in logs.select(queries, "SELECT position FROM seen ORDER BY id")
    ]


async def a_mission(url, *projections):
    async with Engine(
        url, worker=lambda _: "ok", projections=projections, memory_floor=0
    ) as engine:
        assert (await (await engine.create("One", "Work")).wait()).status == "done"


async def test_each_event_is_applied_once_across_restarts(database_url, mission_home):
    await a_mission(database_url)
    await a_mission(database_url, Seen)
    await a_mission(database_url, Seen(), Seen())
    with logs.store_of(database_url, mission_home) as queries:
        found = positions(queries)
        assert found == list(range(1, len(found) + 1))
        assert len(found) >= logs.position_of(list(queries.log.read()), e.Submitted, 3)


async def test_one_that_fails_is_reported_and_goes_on_from_there_once_mended(
    database_url, mission_home, monkeypatch, caplog
):
    await a_mission(database_url, Faulty, "no_such_module:Missing")
    with logs.store_of(database_url, mission_home) as queries:
        stuck = logs.position_of(list(queries.log.read()), e.Submitted)
        assert positions(queries) == list(range(1, stuck))
        reported = sorted(failures(queries.read_models).values(), key=lambda text: "Faulty" in text)
        assert "No module named 'no_such_module'" in reported[0]
        assert f"at event {stuck}" in reported[1] and "no_such_column" in reported[1]
        assert all(caplog.text.count(f"{text} The engine goes on") == 1 for text in reported)

        monkeypatch.setattr(Faulty, "broken", False)
        await a_mission(database_url, Faulty)
        assert positions(queries)[: stuck + 1] == list(range(1, stuck + 2))
        assert list(failures(queries.read_models)) == ["no_such_module:Missing"]


async def test_one_that_never_returns_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(follower, "SHUTDOWN_GRACE_S", 0.1)
    entered, release = threading.Event(), threading.Event()

    class Stuck(Projection):
        def apply(self, record):
            entered.set()
            release.wait()

    try:
        async with Engine(worker=lambda _: "ok", projections=[Stuck], memory_floor=0) as engine:
            await asyncio.to_thread(entered.wait)
            assert (await (await engine.create("One", "Work")).wait()).status == "done"
    finally:
        release.set()


def test_readers_see_the_old_rows_until_a_rebuild_is_whole(database_url, mission_home):
    with logs.store_of(database_url, mission_home, LOG[:-1]) as queries:
        runner, views = OwnProjectionRunner(queries.read_models, Seen), set()
        runner.advance()
        logs.execute(queries, "DELETE FROM seen WHERE position > 3")
        runner.rebuild(lambda _: views.add(tuple(positions(queries))))
        assert views == {(1, 2, 3)}
        logs.append(queries, LOG[-1:])
        runner.advance()
        assert positions(queries) == [record.position for record in LOG]

        with pytest.raises(ProjectionFailed, match="no_such_column"):
            OwnProjectionRunner(queries.read_models, Faulty).rebuild()
        assert len(positions(queries)) == len(LOG)


@pytest.mark.parametrize("old", ["old integer", "id integer primary key, position text"])
def test_a_rebuild_gives_a_table_its_new_columns(database_url, mission_home, old):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        logs.execute(queries, f"CREATE TABLE seen ({old})")
        OwnProjectionRunner(queries.read_models, Seen).rebuild()
        assert positions(queries) == [record.position for record in LOG]
        logs.execute(queries, "CREATE VIEW mine AS SELECT * FROM seen")  # which forbids a drop
        OwnProjectionRunner(queries.read_models, Seen).rebuild()


titles = sa.Table("Titles", sa.MetaData(), sa.Column("title", sa.Text))


class Titles(Projection):
    tables = (titles,)

    def apply(self, record):
        if isinstance(record.event, e.Created):
            yield titles.insert().values(title=record.event.root.title)


async def test_an_erased_missions_texts_go_from_a_projection_too(database_url, mission_home):
    await a_mission(database_url, Titles)
    with logs.store_of(database_url, mission_home) as queries:
        [(id,)] = logs.select(queries, "SELECT id FROM missions")
        assert logs.select(queries, 'SELECT title FROM "Titles"') == [("One",)]
        async with Engine(database_url, projections=["no_such_module:Missing", Titles]) as engine:
            with pytest.raises(Refusal, match=r"may still have its texts.*no_such_module"):
                await engine.erase(id)
        assert logs.select(queries, 'SELECT title FROM "Titles"') == [("erased-1",)]


@pytest.mark.parametrize("loss", ["DROP TABLE seen", "DELETE FROM projection_positions"])
def test_a_lost_table_or_position_neither_skips_nor_repeats_events(
    database_url, mission_home, loss
):
    with logs.store_of(database_url, mission_home, LOG[:-1]) as queries:
        OwnProjectionRunner(queries.read_models, Seen).advance()
        logs.append(queries, LOG[-1:])
        logs.execute(queries, loss)
        assert OwnProjectionRunner(queries.read_models, Seen).advance() == len(LOG)
        assert positions(queries) == [record.position for record in LOG]


def test_a_changed_table_keeps_its_grants(postgres_url, mission_home):
    with logs.store_of(postgres_url, mission_home, LOG) as queries:
        with queries.database.writing() as connection:
            connection.exec_driver_sql(
                "CREATE TABLE seen (id integer, old integer); GRANT SELECT ON seen TO pg_monitor; "
                "GRANT UPDATE (id, old) ON seen TO PUBLIC"
            )
        OwnProjectionRunner(queries.read_models, Seen).rebuild()
        may = "has_table_privilege('pg_monitor', 'seen', 'SELECT')"
        for column in ("id", "position"):
            may += f", has_column_privilege('pg_monitor', 'seen', '{column}', 'UPDATE')"
        assert logs.select(queries, f"SELECT {may}") == [(True, True, False)]


def test_verify_names_a_projection_that_is_behind(mission_home):
    with logs.store_of(None, mission_home, LOG[:10]) as queries:
        OwnProjectionRunner(queries.read_models, Seen).advance()
        assert verify(queries.read_models)["behind"] == []
        logs.append(queries, LOG[10:12])
        seen, never_run = verify(queries.read_models, projections=["~new:One"])["behind"]
        assert seen.endswith("Seen is at event 10 of 12.") and "~new:One" in never_run
