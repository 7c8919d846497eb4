"""A mission's workers get the environment that it was created in, and never another's."""

import os
import stat

import pytest

from tests.support.cli import eventually

REPORT = 'echo "$TARGET $(umask) ${OTHER_TOKEN:-none} $A_TOKEN"'


def started_and_stopped(mission, tmp_path):
    command = f"touch in; until [ -e go ]; do sleep 0.02; done; {REPORT}"
    mission.wrapper = ["sh", "-c", 'umask 027; exec "$@"', "sh"]
    id = mission.detach("Deploy", "--command", command, TARGET="staging", A_TOKEN="aaaa-1111-aaaa")
    mission.wrapper = []
    eventually((tmp_path / "in").exists)
    mission("stop")
    (tmp_path / "go").touch()
    return id, mission.home / "missions" / f"{id}.environment.json"


def test_another_project_restarts_the_engine(mission, tmp_path):
    id, kept = started_and_stopped(mission, tmp_path)
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    other = {"TARGET": "production", "OTHER_TOKEN": "bbbb-2222-bbbb"}
    mission("run", "Other", "--command", "echo hi", **other)
    assert mission("wait", id, **other).stdout == "staging 0027 none [secret]\n"
    assert "aaaa-1111" not in mission("export", id).stdout
    eventually(lambda: not kept.exists())


def test_with_none_kept_it_waits_for_a_command_on_it(mission, tmp_path):
    id, kept = started_and_stopped(mission, tmp_path)
    kept.unlink()
    mission("run", "Other", "--command", "echo hi", TARGET="production")
    shown = eventually(lambda: (shown := mission.json("show", id))["paused"] and shown)
    assert f"mission wait {id}" in shown["paused"] and shown["nodes"][0]["failures"] == 0
    assert mission("wait", id[:6], TARGET="mine").stdout.startswith("mine ")


@pytest.mark.slow
def test_the_owner_can_replace_it(mission, tmp_path):
    id, _ = started_and_stopped(mission, tmp_path)
    assert mission("wait", id, "--new-environment", TARGET="new").stdout.startswith("new ")


def test_a_failed_mission_keeps_it_until_it_is_finished(mission, tmp_path):
    words = ("--command", f"test -e go && {REPORT}", "--set", "max_failures=1")
    ids = [mission.json("run", n, *words, status=1, TARGET="first")["id"] for n in "ab"]
    (tmp_path / "go").touch()
    assert mission("retry", ids[0], "--wait", TARGET="second").stdout.startswith("first ")
    mission("finish", ids[1])
    eventually(lambda: not list((mission.home / "missions").iterdir()))


def test_nothing_waits_for_an_editor_a_pager_or_a_password(mission, tmp_path):
    (prompt := tmp_path / "prompt").write_text(f"#!/bin/sh\ntouch {tmp_path}/opened\n")
    prompt.chmod(0o755)
    settings = [f"-c core.{name}={prompt}" for name in ("editor", "pager", "askPass")]
    git = " ".join(["git -c user.name=a -c user.email=a@example.invalid", *settings])
    command = (
        f"git init -q; {git} commit -q --allow-empty -m a; {git} commit -q --allow-empty --amend; "
        f"{git} --paginate log; echo url=https://example.invalid | {git} credential fill; $EDITOR; "
        "echo done"
    )
    names = ("EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_ASKPASS", "SSH_ASKPASS")
    variables = dict.fromkeys(names, str(prompt)) | {"GIT_CONFIG_GLOBAL": os.devnull}
    assert mission("run", "Commit", "--command", command, **variables).stdout.endswith("done\n")
    assert not (tmp_path / "opened").exists()
