import csv
import io
import json
import stat
import subprocess

import pytest

from tests.support import logs
from tests.support.cli import eventually

FAILING = "echo run >> runs; printf 'error: \\033]0;title\\007 =1+1\\n' >&2; exit 3"


@pytest.mark.slow
def test_a_failure_is_explained_exported_and_moved_to_postgresql(mission, postgres_url):
    order = ["=cmd()", "--command", FAILING, "--set", "max_failures=2"]
    id = mission.json("run", *order, status=1)["id"]
    mission("stop")

    told = mission("why", id[:5]).stdout
    assert "exited with status 3" in told.split("\n\n")[0] and f"mission retry {id}" in told
    assert "failure 2 of 2" in told and "\x1b" not in told
    dispatch = next(event for event in mission.events(id) if event["type"] == "dispatched")
    assert mission.json("show", id, "--at", dispatch["position"])["status"] == "running"
    assert mission.json("why", id, "--at", "0s ago")["status"] == "failed"
    assert "How the last attempt ended" in mission("show", id, "--prompt").stdout
    assert "How the last attempt ended" not in mission("show", id, "--prompt", 1).stdout

    mission("export", id, "-o", "night.jsonl")
    file = mission.directory / "night.jsonl"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert file.read_text() == mission("export", id).stdout
    assert "exit 3" not in mission("export", id, "--redact").stdout
    here = mission.json("show", id)
    assert not mission.address()

    mission.environment["MISSION_DATABASE_URL"] = postgres_url
    assert FAILING in mission("import", "-", input=file.read_text()).stderr
    assert mission.json("show", id)["nodes"] == here["nodes"]
    assert "already" in mission("import", file, status=2).stderr
    assert mission.json("db", "verify")["ok"]
    assert (mission.directory / "runs").read_text() == "run\nrun\n"

    [row] = csv.DictReader(io.StringIO(mission("stats", "missions", "--csv").stdout))
    assert (row["title"], row["status"]) == ("'=cmd()", "failed")
    assert mission.json("stats", "--since", "1d")["failure_causes"] == [
        {"cause": "vanished", "attempts": 2}
    ]
    assert "0 done, 1 failed" in mission("stats").stdout
    mission.close()


@pytest.mark.slow
def test_a_running_mission_is_imported_paused_and_carries_on_when_asked(mission, tmp_path):
    id = mission.detach("Wait", "--command", "echo run >> runs; test -e go && echo ok || sleep 600")
    eventually((mission.directory / "runs").exists)
    mission("export", id, "-o", "live.jsonl")
    mission.kill_engine()
    assert "ended without a word" in mission.json("why", id)["summary"]

    mission.environment["MISSION_DATABASE_URL"] = f"sqlite:///{tmp_path}/other.sqlite3"
    done = mission("import", "live.jsonl", "--json")
    assert json.loads(done.stdout)["paused"] and f"`mission resume {id}` would run" in done.stderr
    assert (mission.directory / "runs").read_text() == "run\n"
    (mission.directory / "go").touch()
    assert mission("resume", id, "--wait").stdout == "ok\n"
    assert mission.json("db", "verify")["ok"]


def test_a_cut_file_imports_nothing_and_starts_no_engine(mission):
    lines = logs.exported(logs.every_event()).decode().splitlines(keepends=True)
    assert "line 21" in mission("import", "-", input="".join(lines[:20]), status=2).stderr
    assert not mission.address() and mission.json("list", "--all") == []


@pytest.mark.slow
def test_a_remote_server_gives_the_same_answers(mission):
    with logs.store_of(None, mission.home, logs.every_event()):
        pass
    commands = [("why", logs.BUILD, "--json"), ("export", logs.MINE), ("stats", "waits", "--csv")]
    local = [mission(*command).stdout for command in commands]
    server = mission.serve()
    remote = {"MISSION_SERVER": server.url, "MISSION_OWNER_TOKEN": mission.address()["token"]}
    for command, answer in zip(commands, local, strict=True):
        assert mission(*command, **remote).stdout == answer
    assert "store itself" in mission("db", "verify", status=2, **remote).stderr


def test_verify_tells_what_rebuild_mends(mission):
    assert "schema of this release" in mission("db", "upgrade").stderr
    with logs.store_of(None, mission.home, logs.every_event()) as queries:
        logs.execute(queries, "UPDATE node_rows SET status = 'failed'")
    report = mission("db", "verify", status=1).stdout
    assert "mission db rebuild" in report and "the log says 'done'" in report
    mission("db", "rebuild")
    assert "All is well" in mission("db", "verify").stdout


def test_creating_landing_and_cleaning_record_their_interface(mission):
    mission.environment |= {f"GIT_{who}_NAME": "Owner" for who in ("AUTHOR", "COMMITTER")}
    mission.environment |= {f"GIT_{who}_EMAIL": "o@example.com" for who in ("AUTHOR", "COMMITTER")}
    setup = "git init -q && git commit -q --allow-empty -m Begin"
    subprocess.run(setup, shell=True, check=True, cwd=mission.directory, env=mission.environment)
    id = mission.json("run", "Add", "--command", "touch a; echo ok", "--set", "in_place=false")[
        "id"
    ]
    mission("land", id)
    mission("clean", id)
    via = {event["type"]: event.get("via") for event in mission.events(id)}
    assert (via["created"], via["landed"], via["cleaned"]) == ("cli", "cli", "cli")
