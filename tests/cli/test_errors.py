import subprocess
import sys

import pytest

from mission_es import Engine

ECHO = ("--command", "echo ok")


@pytest.mark.parametrize(
    ("words", "environment", "named"),
    [
        (["list"], {"MISSION_STALE_AFTER": "soon"}, "MISSION_STALE_AFTER"),
        (["run", "x", *ECHO, "--capacity", "-1"], {}, "capacity"),
        (["run", "x", *ECHO, "--set", "max_nods=3"], {}, "did you mean max_nodes"),
        (["run", "x", *ECHO, "--round-limit", "long"], {}, "round limit"),
        (["run", "x", *ECHO, "--deadline", "later"], {}, "deadline"),
        (["run", "x", *ECHO, "--directory", "nowhere"], {}, "nowhere"),
        (["run", " ", *ECHO], {}, "blank"),
        (["run", *ECHO], {}, "Say what to do"),
        (["run", "--file", "absent.md", *ECHO], {}, "absent.md"),
        (["run", "x", "--worker", "absent:work"], {}, "absent"),
        (["run", "x", "--worker", "json:absent"], {}, "absent"),
        (["run", "x", "--agent", "nobody"], {}, "nobody"),
        (["show", "abcd1234"], {}, "abcd1234"),
        (["wait", "abcd1234"], {}, "abcd1234"),
        (["cancel", "abcd1234"], {}, "abcd1234"),
        (["shwo"], {}, "mission show"),
        (["task", "show"], {}, "Only a running worker"),
        (
            ["list"],
            {"MISSION_DATABASE_URL": "postgresql://me:hunter2@127.0.0.1:1/x"},
            "127.0.0.1:1",
        ),
        (
            ["run", "x", *ECHO],
            {"MISSION_DATABASE_URL": "postgres://:hunter2@127.0.0.1:1"},
            "refused",
        ),
        (["list"], {"MISSION_DATABASE_URL": "mysql://me:hunter2@127.0.0.1/x"}, "URL is not valid"),
    ],
)
def test_a_mistake_gets_one_sentence_that_names_it(mission, words, environment, named):
    done = mission(*words, status=2, **environment)
    [sentence] = done.stderr.splitlines()
    assert named in sentence
    assert "hunter2" not in sentence
    assert done.stdout == ""


def test_a_goal_file_that_is_not_utf_8_is_refused_by_name(mission):
    (mission.directory / "goal.txt").write_bytes("Port it".encode("utf-16"))
    assert "goal.txt is not UTF-8" in mission("run", "--file", "goal.txt", *ECHO, status=2).stderr


@pytest.mark.slow
def test_a_second_serve_on_the_embedded_store_is_refused(mission):
    mission.serve()
    said = " ".join(mission("serve", "--port", "0", status=2).stderr.split())
    assert "`mission panel`" in said and "`mission stop`" in said


def test_serve_waits_for_the_engine_that_the_last_command_started(mission):
    mission("run", "Go", *ECHO)
    assert mission.serve().pid == mission.address()["pid"]


async def test_wait_says_when_only_another_program_has_the_worker(mission):
    async with Engine(worker=lambda task: "unused") as engine:
        handle = await engine.create("x", "y")
        await engine.pause(handle.id)
    mission("resume", handle.id)
    assert "run the program that created it" in mission("wait", handle.id, status=2).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, mission_es.cli as c; c.main(['--help']); print('pydantic' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.endswith("False\n")


def test_doctor_names_the_capacity_s_source_and_an_agent_that_does_not_start(mission):
    (mission.directory / "mission.toml").write_text(
        'capacity = 3\n[agents.broken]\ncommand = "false"\n'
    )
    report = mission.json("doctor", status=1, PATH="/usr/bin:/bin")
    checks = {each["check"]: each for each in report["checks"]}
    assert checks["store"]["state"] == checks["migrations"]["state"] == "ok"
    assert checks["capacity"]["detail"].startswith("3 (from the setting")
    assert checks["broken"]["state"] == "problem"
    assert "does not start" in checks["broken"]["detail"]
