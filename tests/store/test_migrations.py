"""Writing a migration with Alembic's command line, and upgrading what 0.1.0 stored."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from mission_es import Engine
from mission_es.audit.verify import verify
from mission_es.projections.read_models import ReadModels
from mission_es.store import ddl, schema
from mission_es.store.connection import EMBEDDED_FILE, connect
from mission_es.store.event_store import EventStore
from mission_es.store.writer import Writer
from tests.support import logs
from tests.support.story import refused

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/audit/stored/v1.sql"
LOG = logs.every_event()


@pytest.mark.slow_after_first
def test_a_generated_revision_upgrades_a_store_in_use(tmp_path, database_url, mission_home):
    for folder in ("src", "alembic", "projections"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=ignore)
    shutil.copy(ROOT / "alembic.ini", tmp_path)

    def run(*arguments):
        given = {"PYTHONPATH": str(tmp_path / "src"), "MISSION_DATABASE_URL": database_url or ""}
        return subprocess.run(
            [sys.executable, "-m", *arguments],
            cwd=tmp_path,
            env=os.environ | given,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    tables = tmp_path / "projections/tables.py"
    index = 'sa.Index("nodes_by_mission", "mission"),'
    tables.write_text(
        tables.read_text().replace(index, f'{index} sa.Index("nodes_by_unit", "unit"),')
    )
    first, second = (f"{int(schema.HEAD) + step:04}" for step in (1, 2))
    with logs.store_of(database_url, mission_home, LOG) as queries:
        run("alembic", "revision", "--autogenerate", "-m", "Index nodes by unit")
        run("alembic", "revision", "-m", "Nothing yet")
        assert (tmp_path / f"alembic/versions/{first}_index_nodes_by_unit.py").exists()
        assert schema.revision(queries.database) == schema.HEAD
        run("mission_es", "db", "upgrade")
        assert second in run("alembic", "current")
        assert "All is well" in run("mission_es", "db", "verify")
        with queries.database.reading() as connection:
            assert "nodes_by_unit" in ddl.existing_names(connection)


@pytest.fixture
def first_schema(database_url, mission_home):
    """A store at revision 0001, which holds `LOG` up to an unfinished mission."""
    with closing(connect(database_url, mission_home)) as database:
        with database.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(ddl.MIGRATIONS))
            command.upgrade(config, "0001")
        with closing(Writer(EventStore(database))) as writer:
            writer.take()
            writer.append(LOG[:30])
        yield database


@pytest.mark.parametrize("drop", [False, True], ids=["rows lost", "table dropped"])
async def test_an_upgrade_makes_good_what_the_read_models_had_lost(
    first_schema, database_url, drop
):
    with first_schema.writing() as connection:
        connection.execute(sa.text("UPDATE projection_positions SET position = 30"))
        if drop:
            connection.execute(sa.text(f"DROP TABLE mission_rows {'CASCADE' * bool(database_url)}"))
    async with Engine(database_url) as engine:
        assert logs.MINE in engine.runtime.world.missions
    assert verify(ReadModels(EventStore(first_schema)))["ok"]


def test_a_reader_does_not_upgrade_a_store_that_an_older_engine_may_use(first_schema):
    with closing(Writer(EventStore(first_schema))) as engine:
        engine.take()
        with refused("store-unavailable", "mission db upgrade"):
            schema.prepare(first_schema, upgrade=False)
    assert schema.revision(first_schema) == "0001"


def test_the_state_directory_of_the_first_release_opens_with_its_log_unchanged(mission_home):
    """A mission is settled only if it owes no notice, so this also guards the rules for those."""
    whole_log = "SELECT rowid, * FROM stored_events"
    missions = "SELECT id, status, settled FROM mission_rows ORDER BY id"
    with closing(sqlite3.connect(mission_home / EMBEDDED_FILE)) as connection:
        connection.executescript(STORED.read_text())
        before = [connection.execute(query).fetchall() for query in (whole_log, missions)]
    with logs.store_of(None, mission_home) as queries:
        assert schema.revision(queries.database) == schema.HEAD
        assert [logs.select(queries, query) for query in (whole_log, missions)] == before
