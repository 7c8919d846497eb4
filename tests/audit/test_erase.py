"""An erased mission's texts are in no dump and no file, and all else stays as it was."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from mission_es import Engine, Refusal
from mission_es.app.erasure import Eraser
from mission_es.audit.verify import verify
from mission_es.store import postgres_purge
from mission_es.store.connection import EMBEDDED_FILE
from tests.support import logs
from tests.support.agents import FakeAgent
from tests.support.story import refused
from tests.support.watching import first_event

WORD = "zanzibar"
EDIT_THE_ENGINES_EVENTS = "UPDATE stored_events SET topic = topic WHERE originator_id = 'engine'"
WORKER = f"""
grep -q '^## Your node: .*child' && {{ echo {WORD} error >&2; exit 3; }}
[ -e split ] && exec echo {WORD} result
touch split; mission task note '{WORD} note'
echo '[{{"title": "{WORD} child", "description": "{WORD}", "unit": "{WORD}"}}]' |
    mission task decompose -
"""


def files_with(word, home):
    files = (path for path in home.rglob("*") if path.is_file())
    return [path.name for path in files if word.encode() in path.read_bytes()]


def in_table_files(url):
    """Also puts samples of the rows into the planner's statistics, as autovacuum would."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("ANALYZE")
        connection.execute("CHECKPOINT")
        [(directory,)] = connection.execute(
            "SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database "
            "WHERE datname = current_database()"
        )
    return files_with(WORD, Path(directory))


def shape(view):
    kept = ("id", "status", "parents", "attempts", "failures", "queue_ms", "run_ms", "total_ms")
    return [[node[name] for name in kept] for node in view["nodes"]]


def test_no_text_is_left_in_a_dump_or_in_the_state_directory(mission, database_url, request):
    def dump():
        if not database_url:
            return b""
        program = request.getfixturevalue("postgres").programs / "pg_dump"
        return subprocess.run([program, database_url], capture_output=True, check=True).stdout

    mission.environment |= {"MISSION_DATABASE_URL": database_url or "", "NOTE": WORD}
    mission.environment["MISSION_LOG_LEVEL"] = "debug"
    id = mission.detach(f"{WORD} goal", "--command", WORKER, "--set", "max_failures=1")
    mission("wait", id)
    del mission.environment["NOTE"]
    other = mission.json("run", "bystander", "--command", "echo untouched")["id"]
    before, others = mission.json("show", id), mission.events(other)
    assert files_with(WORD, mission.home)
    assert not database_url or WORD.encode().hex().encode() in dump()

    asked = mission("erase", id, status=2).stderr
    assert "--yes" in asked and "backups" in asked and mission.json("show", id) == before
    assert not database_url or in_table_files(database_url)
    mission("erase", id, "--yes")

    assert not database_url or in_table_files(database_url) == []
    assert files_with(WORD, mission.home) == []
    assert WORD.encode() not in (dumped := dump()) and WORD.encode().hex().encode() not in dumped
    after = mission.json("show", id)
    assert shape(after) == shape(before) and WORD not in str(after)
    assert mission.events(id)[-1]["type"] == "erased" and mission.events(other) == others
    assert "erased" in mission("retry", after["nodes"][1]["id"], status=2).stderr
    assert "was erased" in mission("land", id, status=2).stderr
    assert "was erased" in mission("diff", id, status=2).stderr
    assert "was erased" in mission("run", "more", "--from", id, status=2).stderr
    mission("db", "verify")


async def test_a_mission_of_the_first_release_is_erased_and_keeps_its_cost(mission_home):
    with closing(sqlite3.connect(mission_home / EMBEDDED_FILE)) as connection:
        connection.executescript((Path(__file__).parent / "stored/v1.sql").read_text())
    async with Engine() as engine:
        before = await engine.stats(until="2026-06-01")
        await engine.erase(logs.MINE)
        await engine.erase(logs.MINE)
        assert (await engine.stats(until="2026-06-01"))["totals"] == before["totals"]
        assert (await engine.query(lambda queries: verify(queries.read_models)))["ok"]
        assert (await engine.why(logs.MINE))["status"] == "done"
    for text in (
        "mine result",
        "mine analysis",
        "mine error",
        "mine-src",
        "mine: use",
        "mine-check",
        "mine 429",
    ):
        assert files_with(text, mission_home) == []
    assert files_with("theirs result", mission_home)


async def test_the_next_engine_finishes_an_erasure_and_the_log_is_closed_again(
    database_url, monkeypatch
):
    async def dies(self, id):
        raise Refusal("closed", "The engine was killed.")

    def edit(queries):
        with queries.database.writing() as connection:
            connection.execute(
                sa.text("UPDATE stored_events SET topic = topic WHERE originator_id = :id"),
                {"id": id},
            )

    async with Engine(database_url, worker=lambda task: WORD, memory_floor=0) as engine:
        id = (await engine.create(WORD, WORD)).id
        await engine.wait(id)
        with refused("store-unavailable", "append-only"):
            await engine.query(edit)
        with monkeypatch.context() as patch, refused("closed"):
            patch.setattr(Eraser, "finish", dies)
            await engine.erase(id)
    async with Engine(database_url) as engine:
        assert WORD not in f"{await engine.events(id)} {await engine.missions()}"
        assert (await engine.query(lambda queries: verify(queries.read_models)))["ok"]
        with refused("store-unavailable", "append-only"):
            await engine.query(edit)


@pytest.mark.slow
async def test_a_providers_error_is_erased_from_the_engines_events_and_no_other_is(
    database_url, mission_home, tmp_path
):
    def start():
        return Engine(database_url, agents=agents, agent="one", memory_floor=0, in_place=True)

    async def held_up(engine, goal, **options):
        id = (await engine.create(goal, goal, directory=tmp_path, **options)).id
        await first_event(engine, id, "outage-reported")
        return id

    fake = FakeAgent(tmp_path / "agent")
    fake.on("First", ("fail", 402, f"Credit balance is too low for {WORD}, try again in 2 hours"))
    fake.on("Other", ("fail", 402, "Credit balance is too low for others, try again in 2 hours"))
    agents = {name: fake.profile() for name in ("one", "two")}
    async with start() as engine:
        id = await held_up(engine, "First")
        await held_up(engine, "Waits for the same provider")
        await held_up(engine, "Other", agent="two")
        await engine.cancel(id)
    async with start() as engine:
        await engine.erase(id)
        assert WORD not in str(await engine.load())
    async with start() as engine:
        log = str(await engine.query(lambda queries: list(queries.log.read())))
        assert WORD not in log and "for others" in log
        assert len((await engine.load())["outages"]) == 2
        assert (await engine.query(lambda queries: verify(queries.read_models)))["ok"]
        with refused("store-unavailable", "append-only"):
            await engine.query(lambda q: logs.execute(q, EDIT_THE_ENGINES_EVENTS))
    assert files_with(WORD, mission_home) == []


async def test_a_transaction_that_holds_on_to_old_rows_is_named(postgres, monkeypatch):
    url = postgres.create_database()
    async with Engine(url, worker=lambda task: WORD, memory_floor=0) as engine:
        id = (await engine.create(WORD, WORD)).id
        await engine.wait(id)
        with psycopg.connect(url) as backup, monkeypatch.context() as patch:
            patch.setattr(postgres_purge, "READER_WAIT_S", 0.2)
            backup.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            backup.execute("SELECT 1")
            with refused("store-unavailable", "is erased, but.*holds on to old rows"):
                await engine.erase(id)
        assert in_table_files(url)
        await engine.erase(id)
        assert in_table_files(url) == []


async def test_only_an_ended_mission_is_erased_and_only_by_its_owner():
    async with Engine(capacity=1, memory_floor="1000GB", worker=str) as engine:
        id = (await engine.create(WORD, WORD, owner="alice")).id
        with pytest.raises(Refusal, match="cancel it first"):
            await engine.erase(id)
        await engine.cancel(id)
        with refused("no-authority"):
            await engine.erase(id, owner="bob")
        await engine.delete(id)
        await engine.erase(id, owner="alice")
        assert WORD not in str(await engine.events(id, owner="alice"))


async def test_a_notice_that_is_still_being_tried_is_withdrawn():
    def listener(notice):
        raise ConnectionError

    async with Engine(worker=lambda task: WORD, listeners=[listener], memory_floor=0) as engine:
        id = (await engine.create(WORD, WORD)).id
        await engine.wait(id)
        await engine.erase(id)
        assert engine.runtime.idle and (await engine.events(id))[-1]["type"] == "erased"
