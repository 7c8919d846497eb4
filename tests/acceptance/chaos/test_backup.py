"""The commands of docs/production.md for backing up, restoring and moving a store."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from mission_es.http_client import Client
from tests.support.cli import eventually

MANUAL = Path(__file__).parents[3] / "docs" / "production.md"
HELD = "touch began; until [ -e go ]; do sleep 0.1; echo >&2; done; echo carried on"


def follow(step, mission, postgres):
    """Run the manual's commands that begin with this comment."""
    (commands,) = re.findall(rf"```sh\n# {step}\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    programs = [str(postgres.programs), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = os.environ | mission.environment | {"PATH": os.pathsep.join(programs)}
    subprocess.run(["sh", "-ec", commands], cwd=mission.directory, env=environment, check=True)


@pytest.mark.slow_after_first
def test_a_backup_of_a_running_engine_carries_on_elsewhere(
    mission, database_url, postgres, tmp_path
):
    store = "PostgreSQL" if database_url else "the embedded store"
    mission.environment |= {"MISSION_DATABASE_URL": database_url} if database_url else {}
    server = mission.serve()
    token = re.search(r"mes_\w+", mission("owners", "add", "all", "--sees-all").stdout)[0]
    done = mission.json("run", "first", "--command", "echo kept")["id"]
    running = mission.detach("second", "--command", HELD)
    eventually((tmp_path / "began").exists)

    follow(f"Back up {store}", mission, postgres)
    follow("Back up the state directory", mission, postgres)
    server.kill()
    server.wait()
    shutil.rmtree(mission.home)
    if database_url:
        mission.environment["MISSION_DATABASE_URL"] = postgres.create_database()
    follow("Restore the state directory", mission, postgres)
    follow(f"Restore {store}", mission, postgres)

    server = mission.serve()
    (tmp_path / "go").touch()
    assert Client(server.url, token).call("GET", f"/v1/missions/{done}")["result"] == "kept"
    assert "kept" in mission("transcript", done).stdout
    (node,) = mission.json("wait", running)["nodes"]
    assert (node["result"], node["attempts"], node["failures"]) == ("carried on", 2, 0)
    assert mission.json("db", "verify")["ok"]
    files = [path for path in mission.home.rglob("*") if path.suffix != ".log"]
    assert [path for path in files if path.stat().st_mode & 0o077] == []


@pytest.mark.slow
def test_every_mission_moves_to_a_schema_of_a_role_with_few_privileges(mission, own_postgres):
    with psycopg.connect(own_postgres.url()) as connection:
        connection.execute("CREATE ROLE modest LOGIN PASSWORD 'secret'; CREATE SCHEMA own")
        connection.execute("GRANT USAGE, CREATE ON SCHEMA own TO modest")
    place = own_postgres.url().partition("@")[2]
    url = f"postgresql://modest:secret@{place}?options=-csearch_path%3Down"
    done = mission.json("run", "first", "--command", "echo kept")["id"]
    running = mission.detach("second", "--command", HELD)

    mission.environment["NEW_URL"] = url
    follow("Move every mission", mission, own_postgres)

    mission.environment["MISSION_DATABASE_URL"] = url
    moved = {each["id"]: (each["result"], bool(each["paused"])) for each in mission.json("list")}
    assert moved == {done: ("kept", False), running: (None, True)}
