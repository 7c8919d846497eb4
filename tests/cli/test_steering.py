import pytest

from tests.support.cli import eventually


def test_a_correction_is_in_the_next_prompt(mission):
    script = "grep -o 'use tabs' || sleep 600"
    id = mission.detach("Indent", "--command", script)
    mission("adjust", id, "-", input="Please use tabs.")
    mission("pause", id)
    assert mission.json("wait", id, status=3)["nodes"][0]["waiting_for"]["reason"] == "paused"
    assert mission("resume", id, "--wait").stdout == "use tabs\n"


def test_cancelling_below_wakes_the_parent_with_what_was_done(mission, workers):
    id = mission.detach("root", "--worker", "workers:tree")
    eventually(lambda: mission.json("show", id)["unfinished"] == 3)
    mission("cancel", id, "--below")
    assert mission("wait", id).stdout.startswith("a b Cancelled by the owner.")


def test_cancel_fails_the_mission(mission):
    id = mission.detach("x", "--command", "sleep 600")
    assert mission.json("cancel", id)["status"] == "failed"
    assert "Cancelled by the owner" in mission("wait", id, status=1).stderr


def test_retry_runs_a_failed_mission_again(mission, workers):
    id = mission.json("run", "x", "--worker", "workers:picky", status=1)["id"]
    (mission.directory / "go").touch()
    assert mission("retry", id, "--wait").stdout == "mended\n"


@pytest.mark.slow
def test_finish_prints_an_unread_result_once_and_leaves_the_list(mission):
    id = mission.detach("x", "--command", "echo forty-two")
    eventually(lambda: mission.json("show", id)["status"] == "done")
    assert mission("finish", id).stdout == "forty-two\n"
    assert mission("finish", id).stdout == ""
    assert mission.json("list") == []
    assert [each["id"] for each in mission.json("list", "--all")] == [id]
    assert mission("result", id).stdout == "forty-two\n"


@pytest.mark.slow
def test_delete_hides_a_mission_and_says_that_the_log_keeps_it(mission):
    id = mission.detach("x", "--command", "sleep 600")
    assert mission.json("delete", id, status=2)["code"] == "not-deletable"
    mission("cancel", id)
    assert "log keeps its history" in mission("delete", id).stderr
    assert mission.json("list", "--all") == []
    assert "was deleted" in mission("show", id, status=2).stderr
    assert "deleted" in [event["type"] for event in mission.events(id)]


def test_a_question_with_no_terminal_exits_3_and_is_answered_by_command(mission):
    script = "grep -o 'answered: .*' || mission task ask 'Which colour?' --assume red"
    asked = mission("run", "Paint", "--command", script, status=3).stderr
    assert "Which colour?" in asked
    node = asked.rpartition("mission answer ")[2].split()[0]
    assert mission("answer", node, "blue", "--wait").stdout == "answered: blue\n"
    [answered] = [event for event in mission.events(node) if event["type"] == "answered"]
    assert (answered["by"], answered["via"]) == ("local", "cli")


def test_log_filters_and_follows_to_the_end(mission, workers):
    id = mission.detach("root", "--worker", "workers:tree")
    following = mission.start("log", id, "--follow", "--type", "submitted")
    following.stdout.readline()
    (mission.directory / "go").touch()
    assert len(following.stdout.readlines()) == 4
    assert following.wait() == 0
    leaf = mission.json("show", id)["nodes"][1]["id"]
    assert {event.get("node") for event in mission.events(leaf)} == {id, leaf}
    assert mission.events("engine")[0]["type"] == "engine-started"


def test_transcript_follows_until_the_node_ends(mission):
    id = mission.detach(
        "x", "--command", "echo first; until [ -e go ]; do sleep 0.05; done; echo second"
    )
    following = mission.start("transcript", id, "--follow", "--json")
    eventually(lambda: '"first\\n"' in following.stdout.readline())
    (mission.directory / "go").touch()
    rest = following.stdout.read()
    assert (rest.count('"second\\n"'), rest.count('"first\\n"')) == (1, 0)
