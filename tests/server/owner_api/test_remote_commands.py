"""The real command, with a state directory of its own, against a real `mission serve`."""

import re

import httpx2
import pytest

from tests.support.cli import Mission, eventually


@pytest.fixture
def served(mission):
    return mission.serve()


@pytest.fixture
def remote(mission, served, tmp_path_factory):
    remote = Mission(tmp_path_factory.mktemp("laptop"), tmp_path_factory.mktemp("desk"))
    token = mission("owners", "add", "alice").stdout.strip()
    remote.environment |= {"MISSION_SERVER": served.url, "MISSION_OWNER_TOKEN": token}
    yield remote
    remote.close()
    assert list(remote.home.iterdir()) == []


def test_an_owner_runs_a_mission_and_looks_into_it(remote):
    mission = remote.json("run", "a goal", "--command", "echo", "--check", "passes")
    id = mission["id"]
    assert (mission["result"], mission["owner"]) == ("done", "alice")
    assert [each["id"] for each in remote.json("list")] == [id]
    assert remote.json("show", id[:5])["status"] == remote.json("why", id)["status"] == "done"
    assert remote("result", id).stdout == "done\n"
    assert "done" in remote("transcript", id).stdout
    assert remote.events(id)[0]["type"] == "created"
    assert remote.json("stats")
    (remote.directory / "night.jsonl").write_text(remote("export", id).stdout)
    assert remote.json("replay", "night.jsonl")["result"] == "done"
    assert remote.json("doctor")["ok"]
    remote("finish", id)
    assert remote.json("list") == []


@pytest.mark.slow
def test_an_owner_steers_a_mission(remote):
    id = remote.detach("a goal", "--command", "hold")
    remote("adjust", id, "like so")
    for action in ("pause", "resume", "cancel", "retry", "cancel"):
        remote(action, id)
    remote("wait", id, status=1)
    remote("delete", id)
    types = {event["type"] for event in remote.events(id)}
    assert types >= {"corrected", "paused", "resumed", "failed", "retried", "deleted"}


def test_what_an_owner_may_not_do_is_refused_in_a_sentence(remote):
    for words, environment, sentence in (
        (["run", "x", "--command", "touch owned"], {}, "choose from echo, fail, hold"),
        (["stop"], {}, "Only the operator"),
        (["owners", "add", "eve"], {}, "on the server"),
        (["db", "verify"], {}, "MISSION_SERVER"),
        (["list"], {"MISSION_OWNER_TOKEN": ""}, "Set MISSION_OWNER_TOKEN"),
        (["list"], {"MISSION_OWNER_TOKEN": "two wörds"}, "must be a token"),
        (["list"], {"MISSION_SERVER": "localhost"}, "must be like https://"),
    ):
        assert sentence in remote(*words, status=2, **environment).stderr


def test_revoking_and_removing_count_at_once(mission, remote):
    id = remote.detach("a goal", "--command", "hold")
    second = mission.json("owners", "add", "alice", "--read-only")
    reader = {"MISSION_OWNER_TOKEN": second["token"]}
    first = mission.json("owners", "list")[0]
    mission("owners", "revoke", first["id"])
    assert "revoked" in remote("list", status=2).stderr
    assert remote.json("list", **reader)[0]["status"] == "running"
    assert mission.json("owners", "remove", "alice")["deleted"] == [id]
    remote("list", status=2, **reader)
    assert mission.json("owners", "list") == mission.json("list") == []


def test_the_printed_links_log_in_as_whoever_asked(served, remote):
    printed = eventually(lambda: re.search(r"Panel: (\S+)", served.log.read_text()))[1]
    for link, name in ((printed, "local"), (remote("panel").stdout.strip(), "alice")):
        url, _, code = link.partition("/#login=")
        with httpx2.Client(base_url=url, trust_env=False) as browser:
            browser.post("/v1/login", headers={"Authorization": f"Bearer {code}"})
            assert browser.get("/v1/me").json()["name"] == name


def test_a_public_server_prints_no_link_into_a_file(mission):
    served = mission.serve("--set", "public_urls=https://missions.example")
    assert "login=" not in eventually(lambda: re.search("Panel: .*", served.log.read_text()))[0]
