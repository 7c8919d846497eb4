import signal

import psutil
import pytest

from tests.support.cli import eventually, is_gone


def both_slow_leaves(calls, times=1):
    slow = [pid for title, pid in calls() if title.startswith("slow")]
    return slow if len(slow) == 2 * times else None


def halfway(mission, workers):
    id = mission.detach("root", "--worker", "workers:tree")
    pids = eventually(lambda: both_slow_leaves(workers))
    eventually(lambda: mission.json("show", id)["unfinished"] == 3)
    return id, pids


def test_after_kill_9_wait_carries_on_at_no_charge(mission, workers, on_each_store):
    id, old_workers = halfway(mission, workers)
    mission.kill_engine()
    assert mission.json("show", id)["unfinished"] == 3

    waiting = mission.start("wait", id)
    eventually(lambda: both_slow_leaves(workers, times=2))
    assert all(is_gone(pid) for pid in old_workers)
    (mission.directory / "go").touch()
    result, progress = waiting.communicate()

    assert (waiting.returncode, result) == (0, "a b slow1 slow2\n")
    assert f"carries on with what was unfinished: {id}" in progress
    titles = [title for title, _ in workers()]
    assert (titles.count("a"), titles.count("b")) == (1, 1)
    for node in mission.json("show", id)["nodes"]:
        assert node["failures"] == node["stalls"] == node["hangs"] == node["spawn_failures"] == 0


def test_a_run_that_is_following_replaces_a_killed_engine(mission, workers):
    running = mission.start("run", "root", "--worker", "workers:tree")
    eventually(lambda: both_slow_leaves(workers))
    mission.kill_engine()
    (mission.directory / "go").touch()
    assert running.communicate()[0] == "a b slow1 slow2\n"


def test_stop_ends_the_workers_and_loses_nothing(mission, workers):
    id, pids = halfway(mission, workers)
    waiting = mission.start("wait", id)
    waiting.stderr.readline()
    mission("stop")
    assert all(is_gone(pid) for pid in pids)
    assert f"mission wait {id}" in waiting.communicate()[1]
    assert waiting.returncode == 3
    assert mission.address() is None
    (mission.directory / "go").touch()
    assert mission("wait", id).stdout == "a b slow1 slow2\n"


def test_a_closed_terminal_stops_no_mission(mission, workers):
    running = mission.start("run", "root", "--worker", "workers:tree")
    eventually(lambda: both_slow_leaves(workers))
    running.send_signal(signal.SIGHUP)
    running.wait()
    (mission.directory / "go").touch()
    eventually(lambda: mission.json("list")[0]["status"] == "done")
    assert both_slow_leaves(workers)


def test_ctrl_c_pauses_that_one_mission_and_says_how_to_carry_on(mission, workers):
    other = mission.detach("other", "--command", "sleep 600")
    running = mission.start("run", "root", "--worker", "workers:tree")
    pids = eventually(lambda: both_slow_leaves(workers))
    running.send_signal(signal.SIGINT)
    command = running.communicate()[1].rpartition("To carry on: mission ")[2].split()
    assert running.returncode == 3
    eventually(lambda: all(is_gone(pid) for pid in pids))
    assert mission.json("show", other)["status"] == "running"
    (mission.directory / "go").touch()
    assert mission(*command).stdout == "a b slow1 slow2\n"


@pytest.mark.slow
def test_ctrl_c_while_the_engine_starts_leaves_no_mission(mission, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\nif '-c' in sys.orig_argv: os.kill(os.getpid(), signal.SIGSTOP)"
    )
    mission.environment["PYTHONPATH"] = str(tmp_path)
    running = mission.start("run", "x", "--command", "true")
    [engine] = eventually(psutil.Process(running.pid).children)
    eventually(lambda: engine.status() == psutil.STATUS_STOPPED)
    eventually(lambda: list(mission.home.glob("engines/*.log")))  # it is handing over the request
    eventually(lambda: psutil.Process(running.pid).status() == psutil.STATUS_SLEEPING)
    running.send_signal(signal.SIGINT)
    running.wait()
    engine.resume()
    eventually(lambda: is_gone(engine.pid))
    del mission.environment["PYTHONPATH"]
    assert mission.json("list", "--all") == []


@pytest.mark.slow_after_first
@pytest.mark.slow
def test_with_no_engine_alive_nothing_is_said_to_be_running(mission, on_each_store):
    id = mission.detach("Wait", "--command", "touch began; sleep 600")
    eventually((mission.directory / "began").exists)
    assert mission.json("list")[0]["state"] == "running"
    mission.kill_engine()
    eventually(lambda: mission.json("list")[0]["state"] == "stopped")
    for words in (["list"], ["show", id], ["why", id]):
        said = mission(*words)
        told = said.stdout + said.stderr
        assert f"mission wait {id}" in told and " since " in told
        assert not [claim for claim in ("is running:", "running for", "running  ") if claim in told]
    assert mission.json("stats", "missions")[0]["state"] == "stopped"


def test_with_no_engine_alive_result_says_what_to_type(mission, workers):
    id, _ = halfway(mission, workers)
    mission.kill_engine()
    refused = mission("result", id, status=2).stderr
    assert "no engine is alive" in refused and f"mission wait {id}" in refused
