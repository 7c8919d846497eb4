"""`mission replay`, on the exports of real runs too."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import eventually
from tests.workspace.repository import Repository

NIGHT = Path(__file__).with_name("logs") / "seven_hours.jsonl"

WORKER = """
import json, os, sys, time, urllib.request

def call(path, body=None):
    url, token = os.environ["MISSION_URL"] + "/v1/task" + path, os.environ["MISSION_TOKEN"]
    headers = {"Authorization": "Bearer " + token, "Content-Type": "application/json"}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))

task = call("")
title, first = task["title"], task["attempt"] == 1
if title == "root" and not task["children"]:
    parts = [{"title": t, "description": t} for t in ("silent", "noisy", "crash", "heavy")]
    parts[-1].update(weight=2, after=["crash"])
    call("/note", {"analysis": "in parts"})
    call("/decompose", {"children": parts})
elif title == "silent" and first:
    time.sleep(600)
elif title == "crash" and first:
    sys.exit("no such module")
elif title == "noisy" and first:
    while True:
        print("retrying", file=sys.stderr, flush=True)
        time.sleep(0.2)
else:
    while title == "neighbour" and not os.path.exists("go"):
        print("working", flush=True)
        time.sleep(0.2)
    print("done")
"""


def run_pytest(directory, *words):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *words]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_real_run_beside_another_mission_is_reproduced(mission, database_url):
    (mission.directory / "worker.py").write_text(WORKER)
    mission.environment |= {"MISSION_CAPACITY": "3", "MISSION_DATABASE_URL": database_url or ""}
    command = f"exec {shlex.quote(sys.executable)} -IS worker.py"
    mission.detach("neighbour", "--command", command, "--weight", "2")
    id = mission.detach("root", "--command", command, "--stale-after", "4s")
    eventually(lambda: any(event["type"] == "reclaimed" for event in mission.events(id)))
    mission("adjust", id, "Keep it short.")
    (mission.directory / "go").touch()
    mission("wait", id)
    mission("export", id, "-o", "run.jsonl")
    assert any("capacity" in event.get("waited", ()) for event in mission.events(id))

    verified = mission.json("replay", "run.jsonl", "--verify")
    assert (verified["unreproduced"], verified["runs_out"]) == (None, None)
    assert verified["decisions"] >= 18
    assert verified["replayed"]["status"] == "done"
    stricter = mission.json("replay", "run.jsonl", "--set", "max_failures=1")
    assert stricter["difference"]["replayed"]["event"]["type"] == "failed"
    assert mission.json("replay", "run.jsonl")["nodes"] == mission.json("show", id)["nodes"]


def test_what_if_shows_the_first_difference_and_both_courses_without_a_store(mission):
    said = mission("replay", "-", "--set", "stale_after=10m", input=NIGHT.read_text()).stdout
    lines = [" ".join(line.split()) for line in said.splitlines()]
    assert lines[0] == "With the recorded settings, all 23 decisions are made again."
    assert any(line.startswith("replayed after 10 min, attempt 1") for line in lines)
    assert "Told of trouble after 1 h 30 min 30 min" in lines
    assert not list(mission.home.iterdir())


def test_what_if_says_where_the_recording_runs_out(mission):
    said = mission("replay", NIGHT, "--set", "stale_after=45m").stdout
    assert "The recording runs out after 30 min. It has only the first 30 min" in said


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["missing.jsonl"], "can't be read"),
        ([NIGHT, "--set", "stale_after"], "KEY=VALUE"),
        ([NIGHT, "--set", "capacity=2", "--at", "5"], "no --at"),
        ([NIGHT, "--test", "notes.txt"], "no name for a test"),
    ],
)
def test_wrong_usage_gets_one_sentence(mission, words, complaint):
    (sentence,) = mission("replay", *words, status=2).stderr.splitlines()
    assert complaint in sentence


def test_a_generated_test_fails_on_a_commands_bug_and_passes_on_its_fix(mission):
    """The root gets done either way, and only the child's first attempt has the bug."""
    worker = mission.directory / "worker.py"
    buggy = WORKER.replace('("silent", "noisy", "crash", "heavy")', '("crash", "heavy")')
    worker.write_text(buggy)
    id = mission.json("run", "root", "--command", f"{shlex.quote(sys.executable)} -IS worker.py")[
        "id"
    ]
    mission("export", id, "-o", "run.jsonl")
    mission("replay", "run.jsonl", "--test", "tests/test_run.py")
    said = run_pytest(mission.directory).stdout
    assert "1 failed, 2 passed" in said and "exited with status 1: no such module" in said
    worker.write_text(buggy.replace('sys.exit("no such module")', 'print("mended")'))
    assert "3 passed" in run_pytest(mission.directory).stdout

    assert "placeholders" in mission("export", id, "--redact", "-o", "run.jsonl").stderr
    assert "placeholders" in mission("replay", "run.jsonl", "--test", "test_redacted.py").stderr


STEPS = """
case $(grep '^## Your node') in
*second*) cat made tools/built && git commit -qm mine --allow-empty && test -e fixed;;
*first*) echo made > made;;
esac && echo done
"""


@pytest.mark.slow
def test_a_generated_test_of_isolated_work_has_its_set_up_and_earlier_files(mission, tmp_path):
    """It runs in a linked worktree's subdirectory, and its worker commits."""
    main, checkout = Repository(tmp_path / "main"), tmp_path / "linked"
    main.commit({"steps.sh": STEPS, ".gitignore": "tools/\n", "app/README": ""})
    main.git("config", "user.name", "Tester")
    main.git("config", "user.email", "tester@example.invalid")
    main.git("worktree", "add", "--quiet", "-b", "mine", checkout)
    steps = [{"title": title, "description": "d"} for title in ("first", "second")]
    steps[1]["after"] = ["first"]
    (plan := tmp_path / "plan.json").write_text(json.dumps(steps))
    settings = ("in_place=false", "max_failures=1", "setup=mkdir tools; touch tools/built")
    id = mission.detach(
        *("root", "--command", "sh ../steps.sh", "--directory", checkout / "app"),
        *("--plan", plan, "--approve-plan", *(f"--set={each}" for each in settings)),
    )
    mission("approve", id, "--wait")
    mission("export", id, "-o", "run.jsonl")
    mission("replay", "run.jsonl", "--test", checkout / "app/test_run.py")
    assert "1 failed, 2 passed" in run_pytest(checkout / "app").stdout
    (checkout / "app/fixed").touch()
    assert "3 passed" in run_pytest(checkout / "app").stdout
    assert main.git("rev-parse", "mine") == main.git("rev-parse", "main")


@pytest.mark.slow
def test_a_generated_test_fails_while_the_work_would_be_refused(mission, tmp_path):
    """The worker ends well, and only merging finds its fault."""
    project = Repository(tmp_path / "project")
    project.commit({"work.sh": "echo changed > frozen; echo done", "frozen": ""})
    settings = ("in_place=false", "max_failures=1", "protect=frozen")
    id = mission.detach(
        *("root", "--command", "sh work.sh", "--directory", tmp_path / "project"),
        *(f"--set={each}" for each in settings),
    )
    mission("wait", id, status=1)
    mission("export", id, "-o", "run.jsonl")
    mission("replay", "run.jsonl", "--test", tmp_path / "project/test_run.py")
    refs = project.git("for-each-ref")
    said = run_pytest(tmp_path / "project", "-k", "fixed").stdout
    assert "1 failed" in said and "frozen" in said
    (tmp_path / "project/work.sh").write_text("echo changed > other; echo done")
    assert "1 passed" in run_pytest(tmp_path / "project", "-k", "fixed").stdout
    assert project.git("for-each-ref") == refs


@pytest.mark.slow
def test_a_generated_test_fails_on_its_stub_and_is_never_overwritten(mission):
    mission("replay", NIGHT, "--test", "tests/test_night.py")
    said = run_pytest(mission.directory).stdout
    assert "1 failed, 2 passed" in said and "Import your own worker" in said
    again = mission("replay", NIGHT, "--test", "tests/test_night.py", status=2)
    assert "exists already" in again.stderr


def test_the_plugin_costs_other_projects_no_import_and_shows_a_failed_scenarios_log(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import sys\n"
        "def test_unrelated():\n"
        "    assert 'mission_es.testing.plugin' in sys.modules\n"
        "    assert 'mission_es.domain.events' not in sys.modules\n"
        "def test_failing(mission_scenario):\n"
        "    scenario = mission_scenario(lambda task: 'forty-two')\n"
        "    scenario.create()\n"
        "    assert scenario.wait().status == 'failed'\n"
    )
    said = run_pytest(tmp_path).stdout
    assert "1 failed, 1 passed" in said
    assert "The scenario's log" in said
    assert '"result":"forty-two"' in said
