"""What the command line says at the start and at the end, and `mission diff`."""

import json
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.agents import submit
from tests.support.cli import eventually
from tests.workspace.plays import play, split, touch, wait_for

ISOLATED = ("--set", "in_place=false")


def test_the_report_says_what_was_done_what_failed_and_how_to_review_it(mission, repo):
    repo.write({"shared.txt": "edited\n", "notes.txt": "mine\n"})
    command = play(
        root=[split("good", "bad"), "git mv lib/code.txt lib/moved.txt"],
        good="echo two >> shared.txt; printf 'caf\\351\\r\\n' > old.txt; printf '\\0' > a.bin",
        bad="echo half > half.txt; mission task give-up 'The schema is missing.'",
    )
    said = mission("run", "root", "--command", command, *ISOLATED).stderr
    [listed] = mission.json("list")
    id, good, bad = (node["id"] for node in mission.json("show", listed["id"])["nodes"])

    assert "won't see your uncommitted changes: shared.txt, notes.txt." in said
    for line in (
        f"Mission {id} is done, with 1 failed node: 3 nodes, ",
        f"done: {good} good: good",
        f"failed: {bad} bad: The schema is missing.",
        "lib/code.txt => lib/moved.txt  +0 -0",
        "4 files changed, +2 -0",
        f"To review it: mission diff {id}",
        f"To take it: mission land {id}",
        f"Not merged: {bad} bad, kept at refs/missions/{id}/nodes/{bad}",
    ):
        assert line in said
    mission("stop", status=None)
    assert f"To review it: mission diff {id}" in mission("wait", id).stderr

    def changed(*words):
        return [file["path"] for file in mission.json("diff", *words, "--stat")["files"]]

    assert changed(good) == ["a.bin", "old.txt", "shared.txt"]
    assert changed(bad) == ["half.txt"] and changed(id, "--own") == ["lib/moved.txt"]
    repo.git("restore", ".")
    patch = mission.start("diff", id).stdout
    subprocess.run(["git", "apply", "--index"], stdin=patch, check=True, capture_output=True)
    assert repo.git("write-tree") == repo.git("rev-parse", f"mission/{id}^{{tree}}")


def test_the_report_leads_with_changes_to_the_check_and_says_where_kept_files_are(mission, repo):
    repo.commit({"tests/test_a.py": "assert False\n"})
    command = """rm -f tests/test_a.py; mkdir -p .claude; touch .claude/settings.json
        echo found > report.log; echo 'test_a.py: because it is obsolete'"""
    said = mission("run", "root", "--command", command, *ISOLATED).stderr
    [listed] = mission.json("list")

    report = said[said.index(f"Mission {listed['id']} is done") :].split("\n")
    assert ", with 1 changed check file: " in report[0]
    assert report[1:5] == [
        "The work changed what checks it:",
        f"  tests/test_a.py (deleted). {listed['id']} says: test_a.py: because it is obsolete",
        "It changed settings that your own tools will obey after a merge:",
        "  .claude/settings.json",
    ]
    [kept] = [line for line in report if line.startswith("Not merged: report.log, which git")]
    assert Path(kept.partition(" kept at ")[2]).read_text() == "found\n"


def test_done_says_what_qualifies_it_in_the_report_the_list_and_the_notice(mission, receiver):
    ask = "mission task ask Which? --assume Either."
    command = play(root=[ask, split("bad"), "true"], bad="mission task give-up No.")
    options = ["--set", "answer_within=0.01", "--notify", receiver.url("/hook"), *ISOLATED]
    id = mission.detach("root", "--command", command, *options)
    eventually(lambda: mission.json("show", id)["status"] == "done")

    caveats = "no change, 1 failed node, 1 unanswered assumption"
    assert mission("wait", id).stderr.count(f"Mission {id} is done, with {caveats}: ") == 1
    assert f"[{caveats}]" in mission("list").stdout
    eventually(lambda: any(f"with {caveats}: " in str(each.body) for each in receiver.deliveries))


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("during", "rounds", "caveats"),
    [("work", 1, ["1 unread correction"]), ("check", 1, ["1 unread correction"]), ("work", 2, [])],
)
def test_done_says_that_a_correction_came_too_late(mission, tmp_path, during, rounds, caveats):
    hold = f"{touch(tmp_path / 'began')}; {wait_for(tmp_path / 'go')}"
    first = f"touch a; {hold if during == 'work' else 'true'}; test {rounds} = 1"
    check = f"test ! -e a || {{ {hold}; }}"
    words = ("--command", play(root=[first, "true"]), "--check", check, "--set", "cooldown=0")
    id = mission.detach("root", *words, *ISOLATED)
    eventually((tmp_path / "began").exists)
    mission("adjust", id, "Use tabs.")
    (tmp_path / "go").touch()

    assert mission.json("wait", id)["caveats"] == caveats


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("script", "options", "is_unchanged"),
    [
        ("git status", (), True),
        ("git status", ("--check", "touch built"), True),
        ("echo more >> lib/code.txt", (), False),
        ("rm lib/code.txt", (), False),
    ],
)
def test_an_agent_in_place_is_done_with_no_change_if_it_changed_no_file(
    mission, repo, fake, script, options, is_unchanged
):
    profile = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fake.profile().items())
    repo.write({"mission.toml": f"[agents.fake]\n{profile}"})
    fake.on("Go", ("run", script), submit("went"))

    assert ("with no change" in mission("run", "Go", "--in-place", *options).stderr) == is_unchanged


def test_the_report_names_the_work_of_a_root_that_gave_up_and_lingers(mission):
    command = "touch half.txt; mission task give-up No.; sleep 1"
    said = mission("run", "root", "--command", command, *ISOLATED, status=1).stderr

    assert "kept at refs/missions/" in said


def test_diff_says_when_the_branch_is_gone(mission, repo):
    id = mission.json("run", "root", "--command", "touch new.txt; echo ok", *ISOLATED)["id"]
    repo.git("branch", "--delete", "--force", f"mission/{id}")
    shown = mission("diff", id)
    assert "new.txt" in shown.stdout and f"The branch mission/{id} is gone" in shown.stderr

    repo.git("update-ref", "-d", f"refs/missions/{id}/latest")
    said = mission("diff", id, status=2).stderr
    assert (
        f"The branch mission/{id} is gone" in said and "No file" not in mission("wait", id).stderr
    )
    repo.git(*said.partition("To get it back: git ")[2].split())
    assert "new.txt" in mission("diff", id).stdout


def test_a_unit_of_several_paths_goes_from_the_command_line_to_the_children(mission):
    command = play(root=[split("a", "b", b={"unit": ["x", "y"]}), "true"], a="true", b="true")
    tree = mission.json("run", "root", "--command", command, "--unit", "lib", "--unit", "tests")

    assert [node["unit"] for node in tree["nodes"]] == [*[["lib", "tests"]] * 2, ["x", "y"]]


def test_the_report_warns_of_a_branch_whose_check_has_not_passed(mission):
    command = play(root=[split("a"), "true"], a="touch a.txt")
    options = ["--check", "false", "--set", "max_failures=1", *ISOLATED]
    said = mission("run", "root", "--command", command, *options, status=1).stderr

    assert "The check `false` has NOT passed on it." in said and "mission retry" in said


def test_the_diff_is_served_over_http_and_refused_for_work_in_place(mission, repo):
    server = mission.serve()
    ended = mission("run", "root", "--command", "echo two >> shared.txt; echo ok", *ISOLATED)
    [listed], token = mission.json("list"), mission.address()["token"]
    in_place = mission.json("run", "root", "--command", "echo ok")["id"]

    url = f"{server.url.rstrip('/')}/v1/missions/{listed['id']}/diff"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        assert answer.headers.get_content_type() == "text/x-diff"
        patch = answer.read().decode()
    remote = {"MISSION_SERVER": server.url, "MISSION_OWNER_TOKEN": token}
    assert patch.endswith(" one\n+two\n")
    assert mission("diff", listed["id"], **remote).stdout == patch
    assert "Warning" not in ended.stderr
    assert "has no branch" in mission("diff", in_place, status=2).stderr


def test_work_that_a_crash_cut_short_is_saved_and_carried_on(mission, repo, tmp_path):
    first = f"echo half > half.txt; {touch(tmp_path / 'began')}; {wait_for(tmp_path / 'never')}"
    id = mission.detach("root", "--command", play(root=[first, "cp half.txt all.txt"]), *ISOLATED)
    eventually((tmp_path / "began").exists)
    mission.kill_engine()
    mission("wait", id)

    saved = [event["merged"] for event in mission.events(id) if event["type"] == "work-saved"]
    assert saved[0] is False and saved[-1] is True
    assert repo.read(f"mission/{id}", "all.txt") == "half"


def test_a_receiver_that_is_down_and_a_killed_engine_give_one_notice_under_one_id(
    mission, receiver
):
    receiver.down = {"/hook"}
    id = mission.json("run", "root", "--command", "echo ok", "--notify", receiver.url("/hook"))[
        "id"
    ]
    eventually(lambda: receiver.got("/hook", 503))
    mission.kill_engine()
    receiver.down = set()

    mission.serve()
    [notified] = eventually(lambda: [e for e in mission.events(id) if e["type"] == "notified"])

    assert len(receiver.got("/hook")) == 1
    assert {each.headers["webhook-id"] for each in receiver.deliveries} == {notified["notice"]}
    assert mission("secret").stdout.strip() == (mission.home / "webhook-secret").read_text()


def test_a_directory_is_not_called_ignored_for_the_ignored_files_in_it(mission, repo):
    repo.commit({".gitignore": "*.o", "src/a.c": ""})
    command = "for n in $(seq 30); do touch src/$n.o; done; echo ok"
    ended = mission("run", "Build", "--set", "in_place=false", "--command", command)
    assert "Not merged: files in src/ that git ignores" in ended.stderr
