"""`mission run` has an engine load before it knows that it needs one."""

import subprocess

import psutil

from tests.support.cli import eventually, is_gone


def loading_engine(mission, *words):
    """A `run` that waits for its goal, and the process that it has started."""
    run = mission.start("run", "-", *words, stdin=subprocess.PIPE)
    [engine] = eventually(psutil.Process(run.pid).children)
    return run, engine.pid


def test_it_is_ended_when_the_store_has_an_engine(mission):
    server = mission.serve()
    run, engine = loading_engine(mission, "--command", "echo ok")
    assert "ok" in run.communicate("Say it")[0]
    assert is_gone(engine)
    assert mission.address()["pid"] == server.pid


def test_it_exits_and_touches_no_store_when_the_command_is_killed(mission):
    run, engine = loading_engine(mission, "--command", "echo ok")
    run.kill()
    eventually(lambda: is_gone(engine))
    assert list(mission.home.glob("*")) == []


def test_why_it_could_not_load_is_in_its_log(mission, tmp_path):
    (tmp_path / "uvloop.py").write_text("raise ImportError('a broken install')")
    refused = mission("run", "x", "--command", "true", status=2, PYTHONPATH=str(tmp_path))
    [log] = mission.home.glob("engines/*.log")
    assert str(log) in refused.stderr
    assert "a broken install" in log.read_text()
