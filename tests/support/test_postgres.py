import psycopg
import pytest

from tests.support.postgres import Postgres


def test_each_test_gets_an_empty_durable_database(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        tables = connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'")
        assert tables.fetchall() == []
        assert connection.execute("SHOW fsync").fetchone() == ("on",)


def test_a_killed_server_comes_back_with_what_it_committed():
    with Postgres() as server:
        url = server.create_database()
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 42 AS answer")
        server.kill()
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url)
        server.start()
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT answer FROM kept").fetchone() == (42,)
    assert not server.directory.exists()
