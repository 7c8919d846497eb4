"""Missions whose check passes on the starting commit, and the installs that work calls for."""

import os
import subprocess
from types import SimpleNamespace

from mission_es.workspace.dependencies.installs import Installs
from mission_es.workspace.dependencies.inventory import Dependencies
from mission_es.workspace.git import Git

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


def commands_after(repo, tmp_path, files, work, environments=(".venv",)):
    """The installs for a copy in which the shell command `work` has run."""
    repo.commit({".gitignore": ".venv*\n.tox", **files})
    places = [repo.path / each for each in environments]
    installed = [
        "pyvenv.cfg",
        *(f"lib/3/site-packages/{n}-1.dist-info/RECORD" for n in ("old", "kept")),
    ]
    repo.write({place / path: "" for place in places for path in installed})
    repo.git("worktree", "add", "--quiet", "--detach", copy := tmp_path / "copy")
    subprocess.run(f"{work} && git add -A", shell=True, check=True, cwd=copy)
    dependencies = Dependencies(Git(repo.path), "HEAD", repo.path, {"PATH": "/nowhere"})
    interpreters = dict(zip(places, environments, strict=True))
    tree = SimpleNamespace(path=copy, tree=Git(copy)("write-tree"))
    return Installs(dependencies, tree).commands(lambda _: environments[0], interpreters, True)


def put_on_path(mission, directory, name, script):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)
    mission.environment["PATH"] = f"{directory}:{(os.environ | mission.environment)['PATH']}"
