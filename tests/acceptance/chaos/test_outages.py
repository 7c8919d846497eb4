"""A full disk, and a database that stays away."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from mission_es import Refusal
from mission_es.store.connection import connect
from tests.acceptance.chaos.disk import Disk
from tests.support import cli
from tests.support.cli import eventually

# Its result is too long for whatever room is left in a page of the store.
HELD = "touch began; until [ -e go ]; do sleep 0.1; echo >&2; done; seq 20000"
ECHO = ("goal", "--command", "echo hello")


@pytest.fixture
def disk(mission, tmp_path, monkeypatch):
    """It has the state directory."""
    with closing(Disk(tmp_path / "disk", tmp_path / "mission")) as disk:
        monkeypatch.setattr(cli, "PROGRAM", str(tmp_path / "mission"))
        mission.environment["MISSION_HOME"] = str(tmp_path / "disk" / "home")
        yield disk


def refusal(mission, *words):
    (sentence,) = mission(*words, status=2).stderr.splitlines()
    return sentence


def finish_during(mission, server, outage):
    """A mission whose worker has its result while the store is away."""
    id = mission.detach("held", "--command", HELD)
    eventually((mission.directory / "began").exists)
    outage()
    (mission.directory / "go").touch()
    eventually(lambda: "Work is held until it is back" in server.log.read_text())
    return id


def assert_carries_on(mission, server, id):
    eventually(lambda: "The store is back" in server.log.read_text())
    (node,) = mission.json("wait", id)["nodes"]
    assert (node["status"], node["attempts"]) == ("done", 1)
    assert mission("run", *ECHO).stdout == "hello\n"
    assert len(mission.json("list")) == 2
    assert mission.json("db", "verify")["ok"]
    assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
def test_a_full_disk_holds_work_until_there_is_room(mission, disk):
    server = mission.serve()
    id = finish_during(mission, server, disk.fill)
    assert refusal(mission, "run", *ECHO).endswith("disk is full.")
    assert refusal(mission, "panel").endswith("No space left on device.")
    disk.free()
    assert_carries_on(mission, server, id)


def test_an_engine_that_cannot_write_its_address_says_so(mission, disk, postgres_url):
    mission.environment["MISSION_DATABASE_URL"] = postgres_url
    disk.fill()
    assert refusal(mission, "run", *ECHO).endswith(".json: No space left on device.")


@pytest.mark.slow
def test_a_database_that_stays_away_holds_work_until_it_returns(mission, own_postgres):
    mission.environment["MISSION_DATABASE_URL"] = own_postgres.create_database()
    server = mission.serve()
    id = finish_during(mission, server, own_postgres.kill)
    for command in (("run", *ECHO), ("list",), ("serve", "--port", "0")):
        assert f"127.0.0.1:{own_postgres.port} can't be used" in refusal(mission, *command)
    own_postgres.start()
    assert_carries_on(mission, server, id)


def test_a_connection_lost_while_the_log_is_read_leaves_no_traceback(
    postgres_url, mission_home, caplog
):
    with closing(connect(postgres_url, mission_home)) as database:
        terminate = sa.select(sa.func.pg_terminate_backend(sa.func.pg_backend_pid()))
        with pytest.raises(Refusal, match="terminating connection"):
            database.fetch(terminate)
    assert caplog.records == []
