import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from mission_es import Engine
from mission_es.projections import tables
from mission_es.store import ddl, schema
from tests.support.story import refused


def test_the_head_that_the_file_names_give_is_the_latest_migration():
    assert ScriptDirectory(ddl.MIGRATIONS).get_heads() == [schema.HEAD]


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
def test_the_migrations_give_exactly_the_declared_tables(open_log):
    database = open_log().database
    options = {
        "version_table": schema.VERSION_TABLE,
        "include_name": lambda name, *_: tables.is_declared(name),
    }
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
        inspector = sa.inspect(connection)
        for table in (*tables.metadata.tables.values(), schema.stored_events):
            columns = [column["name"] for column in inspector.get_columns(table.name)]
            assert [c for c in columns if c != "notification_id"] == table.columns.keys()
        assert set(inspector.get_view_names()) == set(tables.VIEWS)
    assert schema.revision(database) == schema.HEAD


def test_several_callers_may_prepare_an_empty_database_at_once(open_log):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: open_log().head(), range(3))) == [0, 0, 0]


async def test_a_newer_schema_is_refused_untouched(open_log, database_url):
    log = open_log()
    with log.database.writing() as connection:
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with refused("store-too-new", "upgrade mission-es"):
        await Engine(database_url).__aenter__()
    assert (schema.revision(log.database), log.head()) == ("9999", 0)


async def test_the_embedded_store_is_private_to_the_user(tmp_path):
    home = tmp_path / "a home?#%20"
    async with Engine(home=home, worker=str) as engine:
        await engine.create("title", "work")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())}
    assert len(modes) > 1 and not {name for name, mode in modes.items() if mode & 0o077}


async def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("Not a database.\n" * 100)
    with refused("store-unavailable", "notes.txt can't be used: file is not a database"):
        await Engine(f"sqlite:///{path}").__aenter__()
    assert path.read_text() == "Not a database.\n" * 100
