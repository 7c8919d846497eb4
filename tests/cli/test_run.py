import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agents import FakeAgent, submit
from tests.support.cli import eventually, is_gone

COUNTS = {"attempts", "failures", "stalls", "hangs", "spawn_failures"}
TIMES = {"queue_ms", "run_ms", "total_ms"}
NODE_FIELDS = {"id", "title", "status", "children", "troubled", "waiting_for"} | COUNTS | TIMES


def test_the_result_goes_to_standard_output_and_progress_to_standard_error(mission):
    done = mission("run", "Greet", "--command", "echo hello")
    assert done.stdout == "hello\n"
    assert "done" in done.stderr


def test_the_closing_line_has_the_cost_that_an_agent_reports_after_its_result(mission, tmp_path):
    fake = FakeAgent(tmp_path / "fake")
    fake.on("Greet", submit("hello"), ("sleep", 0.5), ("cost", 1.25))
    profile = (f"{key} = {json.dumps(value)}\n" for key, value in fake.profile().items())
    (mission.directory / "mission.toml").write_text("[agents.fake]\n" + "".join(profile))
    assert ", $1.25.\n" in mission("run", "Greet", "--agent", "fake").stderr


def test_a_failed_mission_exits_1_and_names_the_error(mission):
    done = mission("run", "Break", "--command", "echo 'error: no luck' >&2; exit 7", status=1)
    assert done.stdout == ""
    assert "exited with status 7" in done.stderr
    assert "no luck" in done.stderr


@pytest.mark.slow_after_first
def test_json_describes_the_whole_tree(mission, workers, on_each_store):
    (mission.directory / "go").touch()
    ran = mission.json("run", "root", "--worker", "workers:tree")
    assert (ran["status"], ran["result"], ran["troubled"]) == ("done", "a b slow1 slow2", False)
    assert all(node.keys() >= NODE_FIELDS for node in ran["nodes"])
    assert [node["attempts"] for node in ran["nodes"]] == [2, 1, 1, 1, 1]
    assert mission.json("show", ran["id"][:5])["nodes"] == ran["nodes"]
    [listed] = mission.json("list")
    assert "nodes" not in listed
    assert (listed["id"], listed["result"]) == (ran["id"], ran["result"])


@pytest.mark.parametrize(
    "saved", [b"Title\nmore\n", b"\xef\xbb\xbfTitle\r\nmore\r\n", b"\n\n  Title  \rmore"]
)
@pytest.mark.slow_after_first
def test_the_first_line_of_a_goal_file_is_the_title(mission, saved):
    (mission.directory / "my goal é.md").write_bytes(saved)
    assert mission.json("run", "--file", "my goal é.md", "--command", "echo ok")["title"] == "Title"


def test_a_goal_can_come_from_standard_input_in_the_c_locale(mission):
    ran = mission("run", "-", "--command", "grep -m1 -o 'caf.*'", input="Visit café", LC_ALL="C")
    assert ran.stdout == "café\n"


def test_a_command_worker_splits_and_submits_with_mission_task(mission):
    script = """
        if mission task show | grep -q '"depth": 2'; then mission task submit "leaf $MISSION_NODE"
        elif mission task show | grep -q '"result": "leaf'; then echo all | mission task submit -
        else mission task note "two parts" &&
            echo '[{"title": "x", "description": "1"}, {"title": "y", "description": "2"}]' |
            mission task decompose -
        fi"""
    ran = mission.json("run", "Split", "--command", script)
    assert ran["result"] == "all\n"
    assert [node["result"] for node in ran["nodes"][1:]] == [
        f"leaf {node['id']}" for node in ran["nodes"][1:]
    ]


def test_workers_get_the_environment_of_their_run_and_nothing_stores_it(mission):
    server = mission.serve()
    script = 'test "$COLOUR" = ultraviolet && echo "${MISSION_DATABASE_URL:-no url}"'
    url = f"sqlite:///{mission.home}/missions.sqlite3"
    assert (
        mission(
            "run", "x", "--command", script.replace("ultra", "ul''tra"), COLOUR="ultraviolet"
        ).stdout
        == "no url\n"
    )
    mission("stop")
    assert server.wait() == 0
    script = 'echo "${MISSION_DATABASE_URL:-no url}"'
    assert mission("run", "x", "--command", script, MISSION_DATABASE_URL=url).stdout == "no url\n"
    mission("stop", MISSION_DATABASE_URL=url)
    files = [path for path in mission.home.rglob("*") if path.is_file()]
    assert not [path for path in files if b"ultraviolet" in path.read_bytes()]


def test_state_files_are_private(mission):
    home = mission.directory / "new" / "home"
    mission("run", "x", "--command", "echo ok", MISSION_HOME=str(home))
    open_to_others = [p for p in (home, *home.rglob("*")) if stat.S_IMODE(p.stat().st_mode) & 0o077]
    mission("stop", MISSION_HOME=str(home))
    assert open_to_others == []


def test_a_long_result_is_cut_in_show_and_whole_in_result(mission):
    ran = mission.json("run", "Long", "--command", "seq 5000")
    whole = "\n".join(map(str, range(1, 5001)))
    assert ran["result"] == whole
    assert f"mission result {ran['id']}" in mission.json("show", ran["id"])["result"]
    assert mission("result", ran["id"]).stdout == whole + "\n"


@pytest.mark.slow
def test_the_background_engine_exits_when_it_has_nothing_to_do_and_reads_need_none(mission):
    id = mission.detach("x", "--command", "echo ok")
    pid = mission.address()["pid"]
    eventually(lambda: is_gone(pid))
    assert mission("wait", id).stdout == "ok\n"
    assert mission("result", id).stdout == "ok\n"
    assert id in mission("list").stdout
    assert "ok" in mission("transcript", id).stdout
    events = mission.events(id)
    assert {"created", "dispatched", "baseline-recorded", "submitted"} <= {
        e["type"] for e in events
    }
    assert all(event["at"].endswith("Z") for event in events)
    assert mission.address() is None


@pytest.mark.slow
def test_twenty_runs_at_once_on_an_empty_store_all_finish(mission, on_each_store):
    def run(number):
        return json.loads(
            mission("run", f"n{number}", "--command", f"echo {number}", "--json").stdout
        )

    with ThreadPoolExecutor(20) as threads:
        assert [ran["result"] for ran in threads.map(run, range(20))] == list(map(str, range(20)))
    assert len(mission.json("list")) == 20
