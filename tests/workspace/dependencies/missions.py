"""Missions whose check passes on the starting commit."""

import os

CONFINED = ("--set", "in_place=false", "--set", "sandbox=true")


def accepts(mission, check, command, *words):
    """Whether the command's work passes the check."""
    words += ("--set", "max_failures=1", "--check", check, "--command", f"{command} && echo ok")
    ended = mission.json("run", "Change it", *CONFINED, *words, status=None)
    assert ended["trial"] == {"outcome": "passed", "error": None}
    causes = [each["cause"] for each in mission.events(ended["id"]) if each["type"] == "reclaimed"]
    assert causes in ([], ["check-failed"])
    return ended["status"] == "done"


def sends_back_then_accepts(mission, check, broken, good, *words):
    """The good work begins from the starting commit again."""
    again = f"git rm -rqf .; git checkout main -- .; {good}"
    command = f"if grep -q 'failed its check'; then {again}; else {broken}; fi; echo ok"
    done = mission.json(
        "run", "Change it", *CONFINED, *words, "--check", check, "--command", command
    )
    causes = [each["cause"] for each in mission.events(done["id"]) if each["type"] == "reclaimed"]
    return (done["trial"]["outcome"], causes) == ("passed", ["check-failed"])


def put_on_path(mission, directory, name, script):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)
    mission.environment["PATH"] = f"{directory}:{(os.environ | mission.environment)['PATH']}"
