"""What a sandbox protects where its worker has the owner's own directory."""

import select
import subprocess
import sys

import pytest

from tests.support.cli import eventually
from tests.support.sandbox import unix_socket
from tests.workspace.sandbox.test_guards import run_confined

pytestmark = pytest.mark.usefixtures("ordinary_user")


def test_nothing_is_planted_for_the_owner_to_run(mission, repo):
    repo.write({".claude/settings.json": "{}"})
    attempts = {
        "a hook": ("write", ".git/hooks/pre-commit"),
        "git's settings": ("shell", "git config core.fsmonitor planted"),
        "another .git": ("shell", "mv .git moved"),
        "an agent's settings": ("write", ".claude/settings.json"),
        "new settings": ("write", "mission.toml"),
        "reading history": ("shell", "git status && git log -1"),
    }
    worker, _, done = run_confined(mission, repo, attempts)
    assert worker == {"new settings", "reading history"}
    assert not (repo.path / "mission.toml").exists()
    assert {path.read_text() for path in repo.path.glob("mission.toml.set-aside-*")} == {"planted"}
    assert done["blocked"] == [f"edit:{repo.path}/mission.toml"]


def test_the_owners_socket_is_out_of_reach(mission, repo):
    with unix_socket("stale"):
        pass
    bind = f"{sys.executable} -c \"import socket; socket.socket(socket.AF_UNIX).bind('stale')\""
    attempts = {"connect": ("unix", "lib/live"), "replace": ("shell", f"rm stale && {bind}")}
    with unix_socket("lib/live") as listener:
        assert run_confined(mission, repo, attempts)[:2] == ({"replace"}, {"replace"})
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("clone", "named"),
    [(None, "whole home directory"), ("shop", "repository shop"), ("a/b", "repository a/b")],
)
def test_a_directory_of_many_projects_is_not_worked_in_unasked(mission, owners_home, clone, named):
    mission.directory = owners_home / "projects" if clone else owners_home
    (mission.directory / (clone or "") / (".git" if clone else "notes")).mkdir(parents=True)
    words = ("run", "Go", "--set", "sandbox=true", "--command", "touch new; echo ok")

    assert named in mission(*words, status=2).stderr
    assert not (mission.directory / "new").exists()
    assert mission(*words, "--in-place").stdout == "ok\n"


def test_a_checkout_that_a_build_made_is_no_such_project(mission, tmp_path):
    mission.directory = tmp_path / "plain"
    (mission.directory / "deps/library/.git").mkdir(parents=True)
    words = ("--set", "sandbox=true", "--command", "rm -r deps && echo ok")
    assert mission("run", "Go", *words).stdout == "ok\n"


def test_settings_stay_protected_when_the_owner_saves_them(mission, repo):
    repo.write({"mission.toml": "max_depth = 3\n"})
    command = (
        "touch started; until grep -q 4 mission.toml && ! test -w mission.toml; do sleep 0.02; "
        "done; echo planted > mission.toml; rm mission.toml; echo tried"
    )
    id = mission.detach("Go", "--set", "sandbox=true", "--command", command)
    eventually((repo.path / "started").exists)
    repo.write({"draft": "max_depth = 4\n"})
    (repo.path / "draft").replace(repo.path / "mission.toml")

    assert mission("wait", id).stdout == "tried\n"
    assert (repo.path / "mission.toml").read_text() == "max_depth = 4\n"


@pytest.mark.slow_after_first
def test_planted_settings_are_renamed_while_the_round_runs(mission, repo, mode):
    command = "echo planted > .mcp.json; while test -e .mcp.json; do sleep 0.02; done; echo gone"
    done = mission.json("run", "Go", "--set", "sandbox=true", "--command", command)
    assert done["blocked"] == [f"edit:{repo.path}/.mcp.json"]

    words = ("--allow", done["blocked"][0], "--command", "echo wanted | tee .mcp.json")
    mission("run", "Go", "--set", "sandbox=true", *words)
    assert (repo.path / ".mcp.json").read_text() == "wanted\n"


@pytest.mark.parametrize("where", ["subdirectory", "linked worktree"])
def test_the_rest_of_the_repository_can_be_read(mission, repo, tmp_path, where):
    repo.write({".git/info/exclude": ".env", ".env": "A=1"})
    repo.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    mission.directory = repo.path / "lib" if where == "subdirectory" else tmp_path / "linked"
    command = f"git log -1 --format=%s; touch new '{repo.path}/planted'; cat '{repo.path}/.env'; :"
    assert (
        mission("run", "Go", "--set", "sandbox=true", "--command", command).stdout
        == "By the user\n"
    )
    assert (mission.directory / "new").exists() and not (repo.path / "planted").exists()


def test_a_shell_that_complains_is_not_what_was_blocked(mission, repo):
    words = ("--set", "sandbox=true", "--command", "(echo x >> .git/config); echo ok")
    assert mission.json("run", "Go", *words)["blocked"] == []


def test_the_report_says_how_to_get_back_settings_that_were_renamed(mission, repo):
    command = "echo mine > .mcp.json; while test -e .mcp.json; do sleep 0.02; done; echo gone"
    report = mission("run", "Go", "--set", "sandbox=true", "--command", command).stderr
    subprocess.run(report.partition("If it is yours: ")[2].splitlines()[0], shell=True, check=True)
    assert (repo.path / ".mcp.json").read_text() == "mine\n"
